"""Which window scores which targets, and which windows run together. No tensors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inference.scoring.task import ScoringTask
from inference.tasks import Slice

# Decoding reads the whole unembedding, so it waits for at least this many rows.
FEWEST_TARGETS = 16
# Opening windows wait for this many rows, at which a CPU's products reach their full rate.
OPENING_ROWS = 1024


class Window(NamedTuple):
    """`length` rows, of which the last `targets` predict the slice's tokens up to `last`."""

    last: int
    length: int
    targets: int
    opening: bool = False  # It begins where the slice does, and is as long as it needs to be.

    @property
    def first(self) -> int:
        return self.last - self.targets + 1

    @property
    def predicting_rows(self) -> range:
        return range(self.length - self.targets, self.length)


class Placed(NamedTuple):
    """A window, and the slice that it looks at."""

    number: int  # Of the slice in its stream.
    piece: Slice
    window: Window


@dataclass(frozen=True)
class Step:
    """Windows that are decoded together. Shorter ones are padded on the right, unseen."""

    windows: list[Placed]
    length: int

    @property
    def opening(self) -> bool:
        return self.windows[0].window.opening

    @property
    def kept_rows(self) -> int:
        """How many last rows it takes to hold every window's predicting ones."""
        return self.length - min(placed.window.predicting_rows[0] for placed in self.windows)

    def halves(self) -> tuple[Step, Step]:
        half = len(self.windows) // 2
        return Step(self.windows[:half], self.length), Step(self.windows[half:], self.length)

    def tokens(self, start_token: int | None) -> np.ndarray:
        """[B, length + 1]: each window's rows, and then its last target."""
        tokens = np.zeros((len(self.windows), self.length + 1), dtype=np.int64)
        for row, (_, piece, window) in zip(tokens, self.windows, strict=True):
            row[: window.length + 1] = window_tokens(piece, window, start_token)
        return tokens

    def predicting_rows(self) -> np.ndarray:
        """[2, N]: for each target in turn, the index of its window, and its row in that."""
        rows = [placed.window.predicting_rows for placed in self.windows]
        windows = np.repeat(np.arange(len(rows)), [len(own) for own in rows])
        return np.stack([windows, np.concatenate([np.arange(r.start, r.stop) for r in rows])])


def plan_windows(piece: Slice, task: ScoringTask) -> Iterator[Window]:
    """Each target once. Those before index `context` share one window, and see all before them."""
    tokens = len(piece.tokens)
    if piece.first_target < task.context:
        last = min(task.context, tokens) - 1
        length = last + (task.start_token is not None)
        yield Window(last, length, targets=last - piece.first_target + 1, opening=True)
    for first in range(max(piece.first_target, task.context), tokens, task.stride):
        last = min(first + task.stride, tokens) - 1
        yield Window(last, task.context, targets=last - first + 1)


def window_tokens(piece: Slice, window: Window, start_token: int | None) -> np.ndarray:
    """The window's rows, and then its last target."""
    before = window.last - window.length
    first = piece.tokens[before] if start_token is None else start_token
    return np.concatenate([[first], piece.tokens[before + 1 : window.last + 1]])


def padded_length(length: int, context: int) -> int:
    """One of eight lengths per doubling, so that like windows meet and little is wasted."""
    unit = max(4, 2 ** (length.bit_length() - 4))
    return min(context, -(-length // unit) * unit)


class Planner:
    """Gathers the windows of a stream of slices into steps."""

    def __init__(self, task: ScoringTask, batch_size: int) -> None:
        self._task = task
        self.batch_size = batch_size  # Full windows in a forward pass. It may be lowered any time.

    def steps(self, slices: Iterable[Slice]) -> Iterator[Step]:
        context = self._task.context
        full: list[Placed] = []
        openings: dict[int, list[Placed]] = defaultdict(list)
        for number, piece in enumerate(slices):
            for window in plan_windows(piece, self._task):
                if window.opening:
                    length = padded_length(window.length, context)
                    openings[length].append(Placed(number, piece, window))
                    if self._enough_openings(len(openings[length]), length):
                        yield Step(openings.pop(length), length)
                else:
                    full.append(Placed(number, piece, window))
                    if self._enough_full_windows(len(full)):
                        yield Step(full, context)
                        full = []
            # Without batching, the rounding of a file's full windows owes nothing to other files.
            if full and self.batch_size == 1:
                yield Step(full, context)
                full = []
        if full:
            yield Step(full, context)
        for length, waiting in openings.items():
            yield Step(waiting, length)

    def _enough_full_windows(self, count: int) -> bool:
        return count % self.batch_size == 0 and count * self._task.stride >= FEWEST_TARGETS

    def _enough_openings(self, count: int, length: int) -> bool:
        """All their rows predict, so they get as many rows as a full batch has targets."""
        room = max(OPENING_ROWS, self.batch_size * self._task.stride)
        return (count + 1) * length > room
