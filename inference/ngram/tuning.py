"""From counts to a model: tune its settings on held-out files, then build it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inference import InferenceError
from inference.ngram.arrays import join
from inference.ngram.cache import CacheModel, fit_cache_weights
from inference.ngram.contexts import Contexts
from inference.ngram.corpus_model import CorpusModel
from inference.ngram.counts import Counts, OrderCounts, lookup
from inference.ngram.mixture import fit_weights
from inference.ngram.model import Model
from inference.ngram.settings import NgramSettings
from inference.ngram.smoothing import (
    AddK,
    Interpolation,
    KneserNey,
    StupidBackoff,
    discounts,
    frequency,
)
from inference.ngram.targets import Targets

K_RANGE = (1e-8, 1e2)


def tune(
    counts: Counts,
    smoothing: str,
    order: int,
    heldout: Sequence[Targets] = (),
    k: float | None = None,
) -> NgramSettings:
    """Choose what the smoothing leaves open, so that the held-out targets are most likely."""
    settings = NgramSettings(smoothing, order, k)
    if not settings.needs_tuning:
        return settings
    if not any(len(file) for file in heldout):
        raise InferenceError(
            f"{smoothing} is tuned on held-out files, and there are none: "
            "give it more files, or choose kneser-ney."
        )
    tables = _tables(counts, order)
    if smoothing == "cache":
        return replace(settings, weights=fit_cache_weights(_kneser_ney(counts, tables), heldout))
    contexts = Contexts.of(heldout, counts, order)
    targets = join(file.ids for file in heldout)
    rows = [table.find(contexts.rows[level], targets) for level, table in enumerate(tables)]
    uniform = np.full(len(targets), 1 / counts.vocabulary_size)
    levels = list(zip(tables, contexts.rows, rows, strict=True))
    if smoothing == "interpolation":
        frequencies = np.array([frequency(*level) for level in levels])
        seen = np.array([lookup(table.totals, context) > 0 for table, context, _ in levels])
        return replace(settings, weights=fit_weights(uniform, frequencies, seen))

    def likelihood(k: float) -> float:
        return sum(
            np.log(AddK(table, k)(context[last], row[last], uniform[last])).sum()
            for level, (table, context, row) in enumerate(levels)
            for last in [contexts.levels == level]
        )

    low, high = K_RANGE
    for _ in range(4):  # each grid spans the neighbours of the last one's best point
        grid = np.geomspace(low, high, 17)
        best = int(np.argmax([likelihood(k) for k in grid]))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return replace(settings, k=float(grid[best]))


def build(counts: Counts, settings: NgramSettings) -> Model:
    """The model with these settings. Counts serve their own order and every lower one."""
    tables = _tables(counts, settings.order)
    weighted = len(settings.weights) == settings.order
    match settings.smoothing:
        case "mle":
            return CorpusModel(counts, [AddK(table, 0) for table in tables])
        case "laplace":
            return CorpusModel(counts, [AddK(table, 1) for table in tables])
        case "add-k" if settings.k is not None:
            return CorpusModel(counts, [AddK(table, settings.k) for table in tables])
        case "interpolation" if weighted:
            return CorpusModel(
                counts, list(map(Interpolation, tables, settings.weights, strict=True))
            )
        case "stupid-backoff":
            return CorpusModel(counts, list(map(StupidBackoff, tables)), normalised=False)
        case "kneser-ney":
            return _kneser_ney(counts, tables)
        case "cache" if weighted:
            return CacheModel(_kneser_ney(counts, tables), np.array(settings.weights))
    raise InferenceError(f"These {settings.smoothing} settings are incomplete: tune them first.")


def _kneser_ney(counts: Counts, tables: list[OrderCounts]) -> CorpusModel:
    adjusted = [table.continuations for table in tables[:-1]] + [tables[-1].counts]
    smoothers = [KneserNey(t, c, discounts(c)) for t, c in zip(tables, adjusted, strict=True)]
    return CorpusModel(counts, smoothers)


def _tables(counts: Counts, order: int) -> list[OrderCounts]:
    if order > counts.order:
        raise InferenceError(
            f"The counts stop at order {counts.order}: count again to use order {order}."
        )
    return counts.tables[:order]
