"""Where the contexts of many targets lie in the counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inference.ngram.arrays import Ints, check_ids, join
from inference.ngram.counts import Counts
from inference.ngram.targets import NOTHING, Targets


@dataclass(frozen=True)
class Contexts:
    rows: Ints  # [order, targets]: at [m], the context made of the last m tokens, or NOTHING
    levels: Ints  # [targets]: the longest context that the order and the target's reach allow

    @classmethod
    def of(cls, files: Sequence[Targets], counts: Counts, order: int) -> Contexts:
        for file in files:
            check_ids(file.token_ids, counts.vocabulary_size)
        levels = np.minimum(join(file.context_lengths for file in files), order - 1)
        history = [join(file.before(distance) for file in files) for distance in range(1, order)]
        rows = np.zeros((order, len(levels)), np.int64)
        for length in range(1, order):
            first, *rest = reversed(history[:length])
            rows[length] = first  # a unigram's row is its id
            for table, tokens in zip(counts.tables[1:], rest, strict=False):
                rows[length] = np.where(first == NOTHING, NOTHING, table.find(rows[length], tokens))
        return cls(rows, levels)

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, targets: Ints | slice) -> Contexts:
        return Contexts(self.rows[:, targets], self.levels[targets])

    def shortened(self, level: int) -> Contexts:
        """The same contexts, cut to their last `level` tokens."""
        return Contexts(self.rows[: level + 1], np.minimum(self.levels, level))
