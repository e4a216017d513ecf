"""The tokens to predict in one file, and how far back each prediction may look."""

import numpy as np

from inference import InferenceError
from inference.ngram.arrays import Ids, Ints

NOTHING = -1  # in place of a token or an n-gram: out of reach, or never seen


class Targets:
    """Target i is `token_ids[positions[i]]`, and sees the `context_lengths[i]` tokens before it."""

    def __init__(self, token_ids: Ids, positions: Ids, context_lengths: Ids) -> None:
        self.token_ids = np.asarray(token_ids, np.int64)
        self.positions = np.asarray(positions, np.int64)
        self.context_lengths = np.asarray(context_lengths, np.int64)
        if len(self.positions) != len(self.context_lengths):
            raise InferenceError("Give one context length for each target position.")
        starts = self.positions - self.context_lengths
        if np.any((starts < 0) | (starts > self.positions) | (self.positions >= len(token_ids))):
            raise InferenceError("A target and its context must lie inside their file.")

    @classmethod
    def whole(cls, token_ids: Ids, context: int) -> Targets:
        """Every token of a file, each seeing up to `context` tokens."""
        positions = np.arange(len(token_ids))
        return cls(token_ids, positions, np.minimum(positions, context))

    @classmethod
    def after(cls, context: Ids) -> Targets:
        """The one token that follows `context`; 0 holds its place."""
        return cls(np.array([*context, 0]), [len(context)], [len(context)])

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice) -> Targets:
        return Targets(self.token_ids, self.positions[rows], self.context_lengths[rows])

    @property
    def ids(self) -> Ints:
        return self.token_ids[self.positions]

    def before(self, distance: int) -> Ints:
        """The token `distance` places before each target, or NOTHING outside its context."""
        tokens = self.token_ids.take(self.positions - distance, mode="clip")
        return np.where(distance <= self.context_lengths, tokens, NOTHING)
