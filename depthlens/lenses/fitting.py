"""`lens fit`: from a source of code to a lens folder."""

from pathlib import Path
from typing import Any

from depthlens.errors import Error
from depthlens.instruments import Reading, model_spec
from depthlens.lenses.excerpts import ExcerptChooser, Excerpts
from depthlens.progress import Progress
from depthlens.sources import open_code
from depthlens.study import Study
from inference.lens.fit import fit_lens
from inference.lens.folder import save_lens
from inference.model.traced import TracedModel
from ingest.languages import choose_languages
from warehouse.layout import Warehouse
from warehouse.staging import publish_folder, scratch_folder, sweep


def fit_on_source(
    study: Study,
    languages: list[str],
    tokens: int,
    steps: int,
    destination: Path | Warehouse,
    device: str | None,
    progress: Progress,
) -> Path:
    """In a warehouse, the folder is named after the model and source."""
    settings, chosen = study.settings, choose_languages(languages)
    source = open_code("sample:train" if study.source == "sample" else study.source, settings)
    if isinstance(destination, Warehouse):
        name = f"{Path(settings.model).name}-{Path(source.name).name.replace(':', '-')}"
        destination = destination.root / "lenses" / name
    folder = destination.expanduser().absolute()
    sweep(folder.parent)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise Error(f"{folder} exists, and runs may depend on it. Give another --out DIR.")

    reading = Reading.load(study.settings, study.bos)
    chooser = ExcerptChooser(reading.tokenizer, settings, progress)
    train, heldout = chooser.for_fitting(source, chosen, tokens, all_required=bool(languages))
    model = TracedModel.load(model_spec(settings, None, device))
    origin = {"source": source.name, "seed": settings.seed}
    if not fit_into(folder, model, reading.start_token, train, heldout, steps, origin, progress):
        raise Error(f"Another job has written {folder} in the meantime. Give another --out DIR.")
    return folder


def fit_into(
    folder: Path,
    model: TracedModel,
    start_token: int | None,
    train: Excerpts,
    heldout: Excerpts,
    steps: int,
    origin: dict[str, Any],
    progress: Progress,
) -> bool:
    """The folder appears whole or not at all. False if it was taken."""
    # Made first, so that a folder that cannot be written fails now and not after the fit.
    with scratch_folder(folder.parent) as staged:
        with progress.bar("Fitting", "steps", len(train) + steps) as advance:
            lens = fit_lens(
                model, [*train.values()], [*heldout.values()], steps, advance, start_token
            )
        record = origin | {
            "tokens": sum(map(len, train.values())),
            "steps": steps,
            "precision": model.precision,
            "start_token": start_token,
            "file_ids": [*train, *heldout],
        }
        save_lens(lens, model, record, staged)
        return publish_folder(staged, folder)
