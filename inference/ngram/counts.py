"""N-gram counts of every order up to n, as a trie of sorted arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile

import numpy as np

from inference import InferenceError
from inference.ngram.arrays import Floats, Ids, Ints, check_ids, join, ranges
from inference.ngram.settings import check_order
from inference.ngram.targets import NOTHING

STORED = ("keys", "counts", "continuations")


@dataclass(frozen=True, eq=False)
class OrderCounts:
    """The distinct n-grams of one order. An n-gram's *context* is the row of its first n - 1
    tokens in the table below; unigrams have context 0, and one row per token id, seen or not."""

    vocabulary_size: int
    contexts: int  # rows in the table below
    keys: Ints  # context * vocabulary_size + last token, ascending
    counts: Ints
    continuations: Ints  # distinct tokens seen just before; empty at the highest order

    def find(self, contexts: Ints, tokens: Ints) -> Ints:
        """The row of each n-gram, or NOTHING."""
        if not len(self.keys):
            return np.full(len(tokens), NOTHING)
        keys = contexts * self.vocabulary_size + tokens
        rows = np.searchsorted(self.keys, keys)
        return np.where(self.keys.take(rows, mode="clip") == keys, rows, NOTHING)

    def followers(self, contexts: Ints) -> tuple[Ints, Ints]:
        """Every token seen after each context, as (index into `contexts`, token)."""
        starts = np.searchsorted(self.keys, contexts * self.vocabulary_size)
        ends = np.searchsorted(self.keys, (contexts + 1) * self.vocabulary_size)
        owners, rows = ranges(starts, ends - starts)
        return owners, self.keys[rows] % self.vocabulary_size

    def sum_by_context(self, values: Ints | Floats) -> Floats:
        sums = np.bincount(self.keys // self.vocabulary_size, values, self.contexts)
        return sums.astype(np.float64, copy=False)

    @cached_property
    def totals(self) -> Floats:
        """How often each context is followed by a token."""
        return self.sum_by_context(self.counts)


def lookup(values: Ints | Floats, rows: Ints) -> Floats:
    """`values[rows]`, with 0 for NOTHING."""
    return np.where(rows == NOTHING, 0.0, values[rows]) if len(values) else np.zeros(len(rows))


class Counts:
    """`tables[m]` holds the n-grams with m tokens of context. N-grams never cross files."""

    def __init__(self, levels: Iterable[Iterable[Ints]]) -> None:
        self.tables: list[OrderCounts] = []
        for keys, counts, continuations in levels:
            vocabulary_size = self.vocabulary_size if self.tables else len(keys)
            contexts = len(self.tables[-1].keys) if self.tables else 1
            self.tables.append(OrderCounts(vocabulary_size, contexts, keys, counts, continuations))

    @classmethod
    def of(cls, files: Iterable[Ids], vocabulary_size: int, order: int) -> Counts:
        """Count with one sort per order."""
        check_order(order)
        files = list(files)
        tokens, lengths = join(files), np.array([len(file) for file in files], np.int64)
        if not len(tokens):
            raise InferenceError("There are no tokens to count: give at least one file with code.")
        check_ids(tokens, vocabulary_size)
        starts_file = np.zeros(len(tokens), bool)
        starts_file[(np.cumsum(lengths) - lengths)[lengths > 0]] = True

        keys, counts = np.arange(vocabulary_size), np.bincount(tokens, minlength=vocabulary_size)
        rows = tokens.copy()  # row of the n-gram that ends at each position
        levels = []
        for _ in range(1, order):
            ends = np.flatnonzero((rows[:-1] != NOTHING) & ~starts_file[1:]) + 1
            longer_keys, longer_rows, longer_counts = np.unique(
                rows[ends - 1] * vocabulary_size + tokens[ends],
                return_inverse=True,
                return_counts=True,
            )
            suffixes = np.empty(len(longer_keys), np.int64)
            suffixes[longer_rows] = rows[ends]
            levels.append((keys, counts, np.bincount(suffixes, minlength=len(keys))))
            keys, counts = longer_keys, longer_counts
            rows.fill(NOTHING)
            rows[ends] = longer_rows
        return cls([*levels, (keys, counts, np.empty(0, np.int64))])

    @property
    def order(self) -> int:
        return len(self.tables)

    @property
    def vocabulary_size(self) -> int:
        return self.tables[0].vocabulary_size

    @property
    def unigrams(self) -> Ints:
        """How often each token id occurs."""
        return self.tables[0].counts

    def save(self, file: BinaryIO) -> None:
        """Write an .npz archive of plain integer arrays, each as narrow as its values allow."""
        arrays = {
            f"{name}{level}": values.astype(np.min_scalar_type(values.max(initial=0)))
            for level, table in enumerate(self.tables)
            for name in STORED
            for values in [getattr(table, name)]
        }
        np.savez(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> Counts:
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                order = max(1, len(archive) // len(STORED))
                return cls(
                    [archive[f"{name}{level}"].astype(np.int64) for name in STORED]
                    for level in range(order)
                )
        except (OSError, ValueError, KeyError, BadZipFile) as error:
            raise InferenceError(
                f"Cannot read n-gram counts from {path} ({error}): fit the model again."
            ) from error
