"""What `--lens` means."""

from dataclasses import dataclass
from pathlib import Path

from depthlens.instruments import Reading
from depthlens.lenses.auto import MoreText, auto_lens, cached_lenses, sample_files
from depthlens.lenses.keeping import kept_lens
from depthlens.progress import Progress
from depthlens.record import RunRecord
from inference.lens.folder import LensFolder
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from ingest.tokens import Tokenizer
from warehouse.layout import Warehouse


@dataclass(frozen=True)
class ChosenLens:
    translators: Lens
    folder: Path | None  # None for the logit lens.

    @property
    def fingerprint(self) -> str:
        return self.translators.fingerprint


def choose_lens(
    name: str,
    model: TracedModel,
    reading: Reading,
    progress: Progress,
    more: MoreText | None = None,
) -> ChosenLens:
    if name == "logit":
        return ChosenLens(Lens(), None)
    if name == "auto":
        return ChosenLens(*auto_lens(model, reading, more or MoreText(), progress))
    return _load(LensFolder.find(name), model)


def lens_of_run(
    warehouse: Warehouse,
    record: RunRecord,
    name: str,
    model: TracedModel,
    reading: Reading,
    progress: Progress,
) -> ChosenLens:
    """The warehouse's own copy, unless the lens is a folder here, which may have changed."""
    is_here = Path(name).is_absolute() and Path(name).exists()
    if not is_here and (kept := kept_lens(warehouse, record.lens_fingerprint)):
        return _load(LensFolder(str(kept), kept), model)
    if name == "auto":  # The run's may be from other text or another precision than a new one.
        for lens, folder in cached_lenses(model):
            if lens.fingerprint == record.lens_fingerprint:
                return ChosenLens(lens, folder)
    return choose_lens(name, model, reading, progress)


def fitted_files(name: str, tokenizer: Tokenizer) -> list[str]:
    """The ids of the files that a lens has seen, as far as they are known."""
    if name == "logit":
        return []
    if name == "auto":
        return list(sample_files(tokenizer))
    return LensFolder.find(name).fitted_files()


def _load(folder: LensFolder, model: TracedModel) -> ChosenLens:
    return ChosenLens(folder.load(model), folder.path)
