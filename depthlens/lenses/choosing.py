"""What `--lens` means. `auto` is fitted once per model, on the sample's training files."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depthlens.errors import Error
from depthlens.instruments import Reading
from depthlens.lenses.fitting import fit_into
from depthlens.lenses.keeping import kept_lens
from depthlens.progress import Progress
from depthlens.record import RunRecord
from inference import InferenceError
from inference.checkpoint import ModelSpec
from inference.lens.folder import LensFolder
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from ingest.languages import choose_languages
from ingest.selection import Pool
from ingest.sources import open_source
from ingest.tokens import Tokenizer
from warehouse.checksums import cache_folder
from warehouse.layout import Warehouse
from warehouse.locks import locked

# Raise this when the closed-form fit changes, so that cached lenses are fitted again.
FIT_VERSION = 1
# From each file, so that all languages weigh the same.
AUTO_TOKENS = 2048


@dataclass(frozen=True)
class ChosenLens:
    translators: Lens
    folder: Path | None  # None for the logit lens.

    @property
    def fingerprint(self) -> str:
        return self.translators.fingerprint


def choose_lens(name: str, model: TracedModel, reading: Reading, progress: Progress) -> ChosenLens:
    if name == "logit":
        return ChosenLens(Lens(), None)
    if name == "auto":
        return _auto_lens(model, reading, progress)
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
    return choose_lens(name, model, reading, progress)


def fitted_files(name: str, tokenizer: Tokenizer) -> list[str]:
    """The ids of the files that a lens has seen, as far as they are known."""
    if name == "logit":
        return []
    if name == "auto":
        return list(_training_tokens(tokenizer))
    return LensFolder.find(name).fitted_files()


def _load(folder: LensFolder, model: TracedModel) -> ChosenLens:
    return ChosenLens(folder.load(model), folder.path)


def _training_tokens(tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    files: dict[str, np.ndarray] = {}
    for language in choose_languages(None):
        with Pool(open_source("sample:train"), language, seed=0) as pool:
            files |= {file.file_id: file.token_ids for file in pool.spare(tokenizer, ())}
    return files


def _auto_lens(model: TracedModel, reading: Reading, progress: Progress) -> ChosenLens:
    files = _training_tokens(reading.tokenizer)
    train = {file_id: ids[:AUTO_TOKENS] for file_id, ids in files.items()}
    recipe = hashlib.sha256(repr((FIT_VERSION, reading.start_token, sorted(files))).encode())
    for file_id in sorted(train):  # One model may be given several tokenizers.
        recipe.update(train[file_id].tobytes())
    path = cache_folder() / "lenses" / f"{model.fingerprint}-{recipe.hexdigest()[:8]}"
    folder = LensFolder(str(path), path)

    def wait() -> None:
        progress.say("Waiting for another job to fit the lens.")

    with locked(path.with_suffix(".lock"), wait):  # Jobs that start together share one lens.
        with suppress(InferenceError, OSError):  # It is not there, or it is damaged.
            if folder.has_checksum:
                return _load(folder, model)
        shutil.rmtree(path, ignore_errors=True)
        progress.say(f"Fitting a lens for {model.name} on the bundled sample. This happens once.")
        origin = {"source": "sample:train"}
        fit_into(path, _in_fp32(model), reading.start_token, train, {}, 0, origin, progress)
    return _load(folder, model)


def _in_fp32(model: TracedModel) -> TracedModel:
    """Runs of every precision share the lens, so it must not depend on which came first."""
    if model.precision == "fp32":
        return model
    try:
        return TracedModel.load(ModelSpec(model.name, model.revision, "fp32", str(model.device)))
    except InferenceError as error:
        raise Error(
            f"--lens auto is fitted in fp32, which fails for {model.name} on {model.device}. Run "
            f"`depthlens lens fit --precision {model.precision}`, and give its folder as --lens."
        ) from error
