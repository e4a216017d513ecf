"""The model and lens of a run, exactly as the run first had them."""

import shutil

from depthlens import UsageError
from depthlens.lenses import find_lens
from depthlens.stored import study_of, tokenizer_of
from depthlens.study import Study
from inference.lens.folder import LensFolder
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from ingest.tokens import Tokenizer
from warehouse.runs import Run
from warehouse.store import LENSES

KEPT = "translators"


def load_run(run: Run, device: str | None = None) -> tuple[TracedModel, Lens]:
    return load_model_and_lens(run, study_of(run), tokenizer_of(run), device)


def load_model_and_lens(
    run: Run | None, study: Study, tokenizer: Tokenizer, device: str | None
) -> tuple[TracedModel, Lens]:
    stored = run.settings() if run and run.exists() else {}

    def require_unchanged(what: str, fingerprint: str) -> None:
        if run and stored and stored[f"{what}_fingerprint"] != fingerprint:
            raise UsageError(
                f"The {what} {stored[what]} no longer has the weights that run {run.name!r} was "
                "made with. Restore them, or start another run with --run NAME."
            )

    model = TracedModel.load(study.model, stored.get("model_revision"), study.precision, device)
    require_unchanged("model", model.fingerprint)
    kept = _kept_lens(run, stored["lens_fingerprint"]) if run and stored else None
    folder = kept or find_lens(study.lens, model, tokenizer)
    lens = folder.load(model) if folder else Lens()
    require_unchanged("lens", lens.fingerprint)
    # Fitting again elsewhere would round differently, so the warehouse keeps its own copy.
    if run and folder and study.lens == "auto" and not _kept_lens(run, lens.fingerprint):
        with run.warehouse.stage(KEPT) as part:
            shutil.copytree(folder.path, part.folder, dirs_exist_ok=True)
            part.publish(run.warehouse.folder(LENSES, KEPT, lens.fingerprint))
    return model, lens


def _kept_lens(run: Run, fingerprint: str) -> LensFolder | None:
    path = run.warehouse.folder(LENSES, KEPT, fingerprint)
    return LensFolder(str(path), path) if path.exists() else None
