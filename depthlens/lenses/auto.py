"""`--lens auto`: a closed-form fit, made once for each model and precision, and then cached."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, zip_longest
from pathlib import Path

from depthlens.instruments import Reading
from depthlens.lenses.excerpts import ExcerptChooser, Excerpts
from depthlens.lenses.fitting import fit_into
from depthlens.progress import Progress
from inference import InferenceError
from inference.lens.folder import LensFolder
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from ingest.languages import Language, choose_languages
from ingest.selection import Pool
from ingest.sources import Source, open_source
from ingest.tokens import Tokenizer
from warehouse.checksums import cache_folder
from warehouse.locks import locked

# Raise this when the closed-form fit changes, so that cached lenses are fitted again.
FIT_VERSION = 1
SAMPLE = "sample:train"
# From each file of the sample, so that all languages weigh the same.
TOKENS_PER_FILE = 2048
# For each unit of a model's width. With fewer, the fit begins to learn its text by heart.
TOKENS_PER_FEATURE = 16


@dataclass(frozen=True)
class MoreText:
    """What a wide model's lens gets beyond the sample."""

    source: str | None = None
    excerpts: Excerpts = field(default_factory=dict)


@lru_cache(maxsize=1)
def sample_files(tokenizer: Tokenizer) -> Excerpts:
    files: Excerpts = {}
    for language in choose_languages(None):
        with Pool(open_source(SAMPLE), language, seed=0) as pool:
            files |= {file.file_id: file.token_ids for file in pool.spare(tokenizer, ())}
    return files


def more_text(
    width: int, source: Source, languages: list[Language], chooser: ExcerptChooser
) -> MoreText:
    """In the sample's languages as well as these, so that jobs for one language each agree."""
    sample = sample_files(chooser.tokenizer)
    lacking = TOKENS_PER_FEATURE * width - _count(sample.values())
    if lacking <= 0 or source.name.partition(":")[0] == "sample":  # It has no files to spare.
        return MoreText()
    found = [
        chooser.for_topping_up(source, language, sample, lacking).items()
        for language in dict.fromkeys([*choose_languages(None), *languages])
    ]
    excerpts: Excerpts = {}
    for file_id, ids in filter(None, chain.from_iterable(zip_longest(*found))):  # By turns.
        if _count(excerpts.values()) < lacking:
            excerpts[file_id] = ids
    return MoreText(source.name, excerpts) if excerpts else MoreText()


def auto_lens(
    model: TracedModel, reading: Reading, more: MoreText, progress: Progress
) -> tuple[Lens, Path]:
    train = _training_text(reading.tokenizer, model.width) | more.excerpts
    path = _cache() / f"{model.fingerprint}-{_recipe(model, reading, train)}"
    folder = LensFolder(str(path), path)

    def wait() -> None:
        progress.say("Waiting for another job to fit the lens.")

    with locked(path.with_suffix(".lock"), wait):  # Jobs that start together share one lens.
        with suppress(InferenceError, OSError):  # It is not there, or it is damaged.
            if folder.has_checksum:
                return folder.load(model), path
        shutil.rmtree(path, ignore_errors=True)
        _announce_fit(model, train, more, progress)
        origin = {"source": " and ".join(filter(None, [SAMPLE, more.source]))}
        fit_into(path, model, reading.start_token, train, {}, 0, origin, progress)
    return folder.load(model), path


def cached_lenses(model: TracedModel) -> Iterator[tuple[Lens, Path]]:
    """Every sound one that was fitted for this model, in any precision and on any text."""
    for path in filter(Path.is_dir, sorted(_cache().glob(f"{model.fingerprint}-*"))):
        with suppress(InferenceError, OSError):
            yield LensFolder(str(path), path).load(model), path


def _training_text(tokenizer: Tokenizer, width: int) -> Excerpts:
    whole = sample_files(tokenizer)
    cut = {file_id: ids[:TOKENS_PER_FILE] for file_id, ids in whole.items()}
    return cut if _count(cut.values()) >= TOKENS_PER_FEATURE * width else whole


def _recipe(model: TracedModel, reading: Reading, train: Excerpts) -> str:
    """fp32 goes unnamed, as it was once the only precision."""
    recipe = hashlib.sha256(repr((FIT_VERSION, reading.start_token, sorted(train))).encode())
    for file_id in sorted(train):  # One model may be given several tokenizers.
        recipe.update(train[file_id].tobytes())
    return recipe.hexdigest()[:8] + ("" if model.precision == "fp32" else f"-{model.precision}")


def _announce_fit(model: TracedModel, train: Excerpts, more: MoreText, progress: Progress) -> None:
    also = f" and {len(more.excerpts)} files of {more.source}" if more.source else ""
    progress.say(f"Fitting a lens for {model.name} on the bundled sample{also}. This happens once.")
    if (tokens := _count(train.values())) < (wanted := TOKENS_PER_FEATURE * model.width):
        progress.say(
            f"That is {tokens:,} tokens, and so wide a model should have {wanted:,}. "
            "For a better lens, run `depthlens lens fit` on a larger --source."
        )


def _count(texts: Iterable[Sized]) -> int:
    return sum(map(len, texts))


def _cache() -> Path:
    return cache_folder() / "lenses"
