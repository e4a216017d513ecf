"""The model and lens of a run, exactly as the run first had them."""

import shutil
from dataclasses import fields

from depthlens import UsageError
from depthlens.lenses import find_lens
from depthlens.study import Study
from inference.lens.folder import LensFolder
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from ingest.tokens import Tokenizer
from warehouse.runs import Run
from warehouse.store import LENSES

KEPT = "translators"


def load_run(run: Run, device: str | None = None) -> tuple[TracedModel, Lens]:
    return load_model_and_lens(
        run, study_of(run), Tokenizer.from_json(run.tokenizer_json()), device
    )


def study_of(run: Run) -> Study:
    settings = run.settings() | {"source": "", "files": 1}
    return Study(**{field.name: settings[field.name] for field in fields(Study)})


def load_model_and_lens(
    run: Run, study: Study, tokenizer: Tokenizer, device: str | None
) -> tuple[TracedModel, Lens]:
    stored = run.settings() if run.exists() else {}
    model = TracedModel.load(study.model, stored.get("model_revision"), study.precision, device)
    _require_unchanged(run, "model", study.model, model.fingerprint)
    auto = study.lens == "auto"
    kept = run.warehouse.parts(KEPT, LENSES, stored["lens_fingerprint"]) if stored and auto else []
    folder = LensFolder(study.lens, kept[0]) if kept else find_lens(study.lens, model, tokenizer)
    lens = folder.load(model) if folder else Lens()
    _require_unchanged(run, "lens", study.lens, lens.fingerprint)
    # Fitting again elsewhere would round differently, so the warehouse keeps its own copy.
    if folder and auto and not run.warehouse.parts(KEPT, LENSES, lens.fingerprint):
        with run.warehouse.stage(KEPT) as part:
            shutil.copytree(folder.path, part.folder, dirs_exist_ok=True)
            part.publish(run.warehouse.folder(LENSES, KEPT, lens.fingerprint))
    return model, lens


def _require_unchanged(run: Run, what: str, name: str, fingerprint: str) -> None:
    if run.exists() and run.settings()[f"{what}_fingerprint"] != fingerprint:
        raise UsageError(
            f"The {what} {name} no longer has the weights that run {run.name!r} was made with. "
            "Restore them, or start another run with --run NAME."
        )
