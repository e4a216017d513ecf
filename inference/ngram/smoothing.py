"""Each smoothing's formula, from the scores of the order below to those of this one.

Below the unigrams lies the uniform distribution. A smoother must not reorder the tokens that its
context was never followed by: the argmax search relies on that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inference.ngram.arrays import Floats, Ints
from inference.ngram.counts import OrderCounts, lookup

# (contexts, rows of the n-grams, scores one order below) -> scores
type Smoother = Callable[[Ints, Ints, Floats], Floats]

BACKOFF = 0.4  # Brants et al., 2007
SMALL_CORPUS_DISCOUNTS = (0.5, 1.0, 1.5)


def share(part: Floats, total: Floats) -> Floats:
    """`part / total`, and 0 where there is no total."""
    return np.divide(part, total, out=np.zeros_like(part), where=total > 0)


def frequency(table: OrderCounts, contexts: Ints, rows: Ints) -> Floats:
    return share(lookup(table.counts, rows), lookup(table.totals, contexts))


@dataclass(frozen=True)
class AddK:
    """Maximum likelihood at k = 0, Laplace at k = 1. Lower orders play no part."""

    table: OrderCounts
    k: float

    def __call__(self, contexts: Ints, rows: Ints, lower: Floats) -> Floats:
        total = lookup(self.table.totals, contexts) + self.k * self.table.vocabulary_size
        return share(lookup(self.table.counts, rows) + self.k, total)


@dataclass(frozen=True)
class Interpolation:
    """A seen context takes `weight` of the mass, and leaves the rest to the lower orders."""

    table: OrderCounts
    weight: float

    def __call__(self, contexts: Ints, rows: Ints, lower: Floats) -> Floats:
        weight = self.weight * (lookup(self.table.totals, contexts) > 0)
        return weight * frequency(self.table, contexts, rows) + (1 - weight) * lower


@dataclass(frozen=True)
class StupidBackoff:
    """Scores, not probabilities."""

    table: OrderCounts

    def __call__(self, contexts: Ints, rows: Ints, lower: Floats) -> Floats:
        # Every token has a unigram row, so the recursion ends there.
        return np.where(rows >= 0, frequency(self.table, contexts, rows), BACKOFF * lower)


class KneserNey:
    """Interpolated, with separate discounts for counts of 1, 2, and 3 or more.

    `counts` are occurrences at the model's order, and continuation counts below it.
    """

    def __init__(self, table: OrderCounts, counts: Ints, discounts: tuple[float, ...]) -> None:
        taken = np.array([0, *discounts])[np.minimum(counts, 3)]
        self._kept = counts - taken
        self._freed = table.sum_by_context(taken)
        self._totals = table.sum_by_context(counts)

    def __call__(self, contexts: Ints, rows: Ints, lower: Floats) -> Floats:
        total = lookup(self._totals, contexts)
        mass = lookup(self._kept, rows) + lookup(self._freed, contexts) * lower
        return np.where(total > 0, share(mass, total), lower)


def discounts(counts: Ints) -> tuple[float, ...]:
    """Chen and Goodman's estimates, or fixed ones where they are undefined or not positive."""
    n = np.bincount(np.minimum(counts, 5), minlength=5).tolist()  # n[c] n-grams have count c
    if not all(n[1:5]):
        return SMALL_CORPUS_DISCOUNTS
    y = n[1] / (n[1] + 2 * n[2])
    estimates = tuple(c - (c + 1) * y * n[c + 1] / n[c] for c in (1, 2, 3))
    return estimates if min(estimates) > 0 else SMALL_CORPUS_DISCOUNTS
