"""Seeded draws of files, and of a slice within a file."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ingest.cleaning import clean
from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, Source, seeded_hash
from ingest.spill import Entry, Spill
from ingest.tokens import Tokenizer

__all__ = ["CodeFile", "Pool", "Skipped", "slice_start"]

# Enough text to keep the tokenizer's threads busy, little enough to waste at the end of a draw.
_BATCH_BYTES = 200_000


@dataclass(frozen=True, eq=False)
class CodeFile:
    file_id: str
    path: str
    repository: str | None
    content: str
    token_ids: np.ndarray


class Pool:
    """The distinct cleaned files of one language in a source, ranked by seed.

    `progress` is called with the number of files read so far.
    """

    def __init__(
        self,
        source: Source,
        language: Language,
        seed: int,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        self._spill = Spill()
        self._unusable: list[Skipped] = []
        self._reasons: dict[str, str | None] = {}  # of the latest draw; None for a file drawn
        try:
            for count, file in enumerate(source.read(language, seed), start=1):
                self._add(file, language)
                if progress:
                    progress(count)
        except BaseException:
            self._spill.close()
            raise
        entries = self._spill.entries.values()
        self._ranking = sorted(entries, key=lambda entry: seeded_hash(seed, "rank", entry.file_id))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._spill.close()

    def __len__(self) -> int:
        return len(self._ranking)

    def draw(
        self,
        tokenizer: Tokenizer,
        files: int,
        context: int,
        exclude: Mapping[str, str] = {},
        exclude_paths: Mapping[str, str] = {},
    ) -> Iterator[CodeFile]:
        """The first `files` files with more than `context` tokens.

        The mappings give the reason to pass over a file id, or a path of any of its copies.
        """
        reasons = self._reasons
        reasons.clear()
        too_short = f"too short: at most {context} tokens"
        for entry in self._ranking:
            paths = [path for path, _ in entry.copies if path in exclude_paths]
            if entry.file_id in exclude:
                reasons[entry.file_id] = exclude[entry.file_id]
            elif paths:
                reasons[entry.file_id] = exclude_paths[min(paths)]
            elif entry.size < context:  # at most a token per byte, and a dummy prefix
                reasons[entry.file_id] = too_short
        candidates = [entry for entry in self._ranking if entry.file_id not in reasons]
        tokenised = self._tokenise(candidates, tokenizer)
        while files > 0 and (file := next(tokenised, None)):
            if len(file.token_ids) <= context:
                reasons[file.file_id] = too_short
            elif not tokenizer.spells(file.content, file.token_ids):
                reasons[file.file_id] = "tokens do not join back to the text"
            else:
                reasons[file.file_id] = None
                files -= 1
                yield file

    def skipped(self) -> list[Skipped]:
        """Every file that the latest draw did not yield, by path."""
        left_out = list(self._unusable)
        for entry in self._ranking:
            if (reason := self._reasons.get(entry.file_id, "not drawn")) is not None:
                left_out.append(Skipped(entry.path, reason))
            kept, *others = sorted(path for path, _ in entry.copies)
            left_out += [Skipped(path, f"duplicate of {kept}") for path in others]
        return sorted(left_out)

    def spare(self, tokenizer: Tokenizer, exclude: Container[str]) -> Iterator[CodeFile]:
        """Files of any length, starting with those that a draw would reach last."""
        entries = (entry for entry in reversed(self._ranking) if entry.file_id not in exclude)
        for file in self._tokenise(entries, tokenizer):
            if tokenizer.spells(file.content, file.token_ids):
                yield file

    def _add(self, file: RawFile | Skipped, language: Language) -> None:
        if isinstance(file, Skipped):
            self._unusable.append(file)
        elif (text := clean(file.text, language)).strip():
            self._spill.add(text, file.path, file.repository)
        else:
            self._unusable.append(Skipped(file.path, "empty: no code"))

    def _tokenise(self, entries: Iterable[Entry], tokenizer: Tokenizer) -> Iterator[CodeFile]:
        for batch in _batches(entries):
            texts = [self._spill.text(entry) for entry in batch]
            for entry, text, ids in zip(batch, texts, tokenizer.encode(texts), strict=True):
                yield CodeFile(entry.file_id, entry.path, entry.repository, text, ids)


def slice_start(file: CodeFile, seed: int, context: int, predictions: int) -> int:
    """The first token of the file's slice of `context + predictions` tokens."""
    slack = max(len(file.token_ids) - context - predictions, 0)
    return seeded_hash(seed, "slice", file.file_id) % (slack + 1)


def _batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += entry.size
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
