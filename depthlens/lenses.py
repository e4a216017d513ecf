"""What `--lens` means. `auto` is fitted once per model, on the sample's training files."""

import hashlib
import os
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from depthlens import UsageError
from depthlens.cli.terminal import say
from depthlens.fitting import fit
from inference import InferenceError
from inference.lens.folder import LensFolder, save_lens
from inference.model.traced import TracedModel
from ingest.languages import choose_languages
from ingest.selection import Pool
from ingest.sources import open_source
from ingest.tokens import Tokenizer

# Raise this when the closed-form fit changes, so that cached lenses are fitted again.
FIT_VERSION = 1
# From each file, so that all languages weigh the same.
AUTO_TOKENS = 2048


def find_lens(name: str, model: TracedModel, tokenizer: Tokenizer) -> LensFolder | None:
    """None for the logit lens."""
    if name == "logit":
        return None
    return _auto_lens(model, tokenizer) if name == "auto" else LensFolder.find(name)


def fitted_files(name: str, tokenizer: Tokenizer) -> list[str]:
    if name == "logit":
        return []
    if name == "auto":
        return list(_training_tokens(tokenizer))
    return LensFolder.find(name).fitted_files()


def _training_tokens(tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    files: dict[str, np.ndarray] = {}
    for language in choose_languages(None):
        with Pool(open_source("sample:train"), language, seed=0) as pool:
            files |= {file.file_id: file.token_ids for file in pool.spare(tokenizer, ())}
    return files


def _auto_lens(model: TracedModel, tokenizer: Tokenizer) -> LensFolder:
    files = _training_tokens(tokenizer)
    recipe = hashlib.sha256(repr((FIT_VERSION, sorted(files))).encode()).hexdigest()[:8]
    cache = Path(os.environ.get("DEPTHLENS_CACHE") or user_cache_path("depthlens")) / "lenses"
    folder = cache / f"{model.fingerprint}-{recipe}"
    with FileLock(f"{folder}.lock"):  # Jobs that start together must end up with one lens.
        if not folder.exists():
            say(f"Fitting a lens for {model.name} on the bundled sample. This happens once.")
            train = {file_id: ids[:AUTO_TOKENS] for file_id, ids in files.items()}
            lens, record = fit(_in_fp32(model), train, heldout={}, steps=0)
            save_lens(lens, model, {"source": "sample:train", **record}, folder)
    return LensFolder(str(folder), folder)


def _in_fp32(model: TracedModel) -> TracedModel:
    """Runs of every precision share the lens, so it must not depend on which came first."""
    if model.precision == "fp32":
        return model
    try:
        return TracedModel.load(model.name, model.revision, "fp32", str(model.device))
    except InferenceError as error:
        raise UsageError(
            f"--lens auto is fitted in fp32, which fails for {model.name} on {model.device}. Run "
            f"`depthlens lens fit --precision {model.precision}`, and give its folder as --lens."
        ) from error
