"""Array types, and operations on ragged rows that are stored flat beside their row numbers."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from inference import InferenceError

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Ids = Sequence[int] | NDArray[np.integer]


def join(parts: Iterable[Ids]) -> Ints:
    """Concatenate any number of integer sequences, none included."""
    return np.concatenate([np.empty(0, np.int64), *(np.asarray(p, np.int64) for p in parts)])


def check_ids(token_ids: Ints, vocabulary_size: int) -> None:
    outside = token_ids[(token_ids < 0) | (token_ids >= vocabulary_size)]
    if len(outside):
        raise InferenceError(
            f"Token id {outside[0]} is outside the vocabulary of {vocabulary_size:,}: "
            "use one tokenizer for counting and scoring."
        )


def ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Row numbers and values of `range(start, start + length)`, for every row."""
    rows = np.repeat(np.arange(len(starts)), lengths)
    values = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    values += np.arange(len(values))
    return rows, values


def firsts(rows: Ints) -> Ints:
    """Where each row begins, given ascending row numbers."""
    return np.flatnonzero(np.diff(rows, prepend=-1))


def ranking(rows: Ints, tokens: Ints, scores: Floats) -> Ints:
    """The permutation that sorts by row, then by falling score, with ties to the lowest id."""
    return np.lexsort((tokens, -scores, rows))
