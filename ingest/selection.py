"""Seeded draws of files, and of a slice within a file."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ingest import IngestError
from ingest.files import CleanFile, prepare
from ingest.languages import Language
from ingest.sources.base import Skipped, Source, seeded_hash
from ingest.spill import Entry, Spill
from ingest.summary import summarise
from ingest.tokens import Tokenizer

__all__ = ["NOT_SPELT", "CodeFile", "Pool", "Skipped", "cleaned_ids", "slice_start"]

# Enough text to keep the tokenizer's threads busy, little enough to waste at the end of a draw.
_BATCH_BYTES = 200_000
NOT_SPELT = "tokens do not join back to the text"


@dataclass(frozen=True, eq=False)
class CodeFile:
    file_id: str
    path: str
    repository: str | None
    content: str
    token_ids: np.ndarray
    tags: tuple[str, ...] = ()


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
        keep_comments: bool = False,
    ) -> None:
        self._spill = Spill()
        self._unusable: list[Skipped] = []
        self._reasons: dict[str, str | None] = {}  # of the latest draw; None for a file drawn
        self._earlier: set[str] = set()
        try:
            for count, file in enumerate(source.read(language, seed), start=1):
                self._add(prepare(file, language, keep_comments))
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
        min_context: int,
        exclude: Mapping[str, str] = {},
        earlier: Iterable[tuple[str, str]] = (),
    ) -> Iterator[CodeFile]:
        """The next `files` files with more than `min_context` tokens.

        `exclude` gives the reason to pass over a file id. `earlier` is the (file_id, path) of each
        file that the run already has.
        """
        earlier = list(earlier)
        self._earlier = {file_id for file_id, _ in earlier} & self._spill.entries.keys()
        self._reasons = reasons = dict.fromkeys(self._earlier)
        edited = self._edited_paths(earlier)
        too_short = f"too short: at most {min_context} tokens"
        for entry in self._ranking:
            if entry.file_id in self._earlier:
                continue
            if excluded_id := entry.known_in(exclude):
                reasons[entry.file_id] = exclude[excluded_id]
            elif any(path in edited for path, _ in entry.copies):
                reasons[entry.file_id] = "an earlier version is in the run"
            elif entry.size < min_context:  # at most a token per byte, and a dummy prefix
                reasons[entry.file_id] = too_short
        candidates = [entry for entry in self._ranking if entry.file_id not in reasons]
        tokenised = self._tokenise(candidates, tokenizer)
        while files > 0 and (file := next(tokenised, None)):
            if len(file.token_ids) <= min_context:
                reasons[file.file_id] = too_short
            elif not tokenizer.spells(file.content, file.token_ids):
                reasons[file.file_id] = NOT_SPELT
            else:
                reasons[file.file_id] = None
                files -= 1
                yield file

    def skipped(self) -> list[Skipped]:
        """Every file that neither the latest draw nor an earlier one took, by path."""
        left_out = list(self._unusable)
        for entry in self._ranking:
            if (reason := self._reasons.get(entry.file_id, "not drawn")) is not None:
                left_out.append(Skipped(entry.path, reason))
            kept, *others = sorted(path for path, _ in entry.copies)
            left_out += [Skipped(path, f"duplicate of {kept}") for path in others]
        return sorted(left_out)

    def summary(self) -> str:
        """One sentence on how many files the latest draw saw, took and left out, and why."""
        taken = sum(reason is None for reason in self._reasons.values())
        return summarise(taken - len(self._earlier), len(self._earlier), self.skipped())

    def spare(self, tokenizer: Tokenizer, exclude: Container[str]) -> Iterator[CodeFile]:
        """Files of any length, starting with those that a draw would reach last."""
        entries = (entry for entry in reversed(self._ranking) if not entry.known_in(exclude))
        for file in self._tokenise(entries, tokenizer):
            if tokenizer.spells(file.content, file.token_ids):
                yield file

    def _add(self, file: CleanFile | Skipped) -> None:
        if isinstance(file, Skipped):
            self._unusable.append(file)
        else:
            self._spill.add(file)

    def _edited_paths(self, earlier: list[tuple[str, str]]) -> set[str]:
        """Paths that no longer hold the text drawn from them. In a table, a path may hold many."""
        entries = (self._spill.entries[file_id] for file_id in self._earlier)
        unchanged = {(entry.file_id, path) for entry in entries for path, _ in entry.copies}
        return {path for file_id, path in earlier if (file_id, path) not in unchanged}

    def _tokenise(self, entries: Iterable[Entry], tokenizer: Tokenizer) -> Iterator[CodeFile]:
        for batch in _batches(entries):
            texts = [self._spill.text(entry) for entry in batch]
            for entry, text, ids in zip(batch, texts, tokenizer.encode(texts), strict=True):
                yield CodeFile(entry.file_id, entry.path, entry.repository, text, ids, entry.tags)


def cleaned_ids(source: Source, language: Language) -> set[str]:
    """The id of every file that a source has in a language, for keeping them out of a draw."""
    ids = set()
    for raw in source.read_all(language):
        file = prepare(raw, language, keep_comments=False)
        if isinstance(file, CleanFile):
            ids.add(file.file_id)
        elif file.reason.startswith("unreadable"):
            raise IngestError(
                f"Cannot exclude all of {source.name}, because {file.path} is {file.reason}. "
                "Repair or remove it."
            )
    return ids


def slice_start(file: CodeFile, seed: int, min_context: int, predictions: int) -> int:
    """The first token of the file's slice of `min_context + predictions` tokens."""
    slack = max(len(file.token_ids) - min_context - predictions, 0)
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
