"""A corpus model mixed with n-gram frequencies from each target's own left context."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from inference.ngram.arrays import Floats, Ids, Ints, firsts, join, ranges, ranking
from inference.ngram.corpus_model import CorpusModel
from inference.ngram.mixture import fit_weights, shares
from inference.ngram.model import Predictions, log
from inference.ngram.smoothing import share
from inference.ngram.targets import Targets

BLOCK_TOKENS = 2**17  # context tokens compared at a time: few enough to stay in the CPU's cache


@dataclass(frozen=True)
class CacheModel:
    corpus: CorpusModel
    weights: Floats  # one per order, from 1 up

    def logprobs(self, files: Sequence[Targets]) -> Floats:
        targets = join(file.ids for file in files)
        scores = self.corpus.scores(self.corpus.contexts(files), targets)
        for rows, block in _blocks(files):
            scores[rows] = self._mixture(block).of(block.ids, scores[rows])
        return log(scores)

    def predict(self, files: Sequence[Targets]) -> Predictions:
        contexts = self.corpus.contexts(files)
        best = self.corpus.argmax(contexts)
        ceilings = self.corpus.scores(contexts, best)
        scores = self.corpus.scores(contexts, join(file.ids for file in files))
        for rows, block in _blocks(files):
            mixture = self._mixture(block, best[rows])
            scores[rows] = mixture.of(block.ids, scores[rows])
            owners, tokens = mixture.contenders(best[rows], ceilings[rows])
            corpus_scores = self.corpus.scores(contexts[rows][owners], tokens)
            ranked = ranking(owners, tokens, mixture.of(tokens, corpus_scores, owners))
            best[rows] = tokens[ranked[firsts(owners)]]
        return Predictions(best, log(scores))

    def distribution(self, context: Ids) -> Floats:
        scores = self.corpus.distribution(context)
        tokens = np.arange(len(scores))
        mixture = self._mixture(Targets.after(context), tokens)
        return mixture.of(tokens, scores, np.zeros_like(tokens))

    def _mixture(self, block: Targets, also: Ids = ()) -> _Mixture:
        """The cache's mass on the tokens in the block's reach, and on `also`."""
        start = (block.positions - block.context_lengths).min()
        span = block.token_ids[start : block.positions.max() + 1]
        tokens, columns = np.unique(join([span, also]), return_inverse=True)
        matches = list(_matches(block, len(self.weights)))
        totals = _totals(block, matches)
        corpus_share, *order_shares = shares(self.weights, totals > 0)
        mass = np.zeros(len(block) * len(tokens))
        for (owners, places), weight, total in zip(matches, order_shares, totals, strict=True):
            cells = owners * len(tokens) + columns[places - start]
            np.add.at(mass, cells, share(weight, total)[owners])
        return _Mixture(tokens, mass.reshape(len(block), -1), corpus_share)


def fit_cache_weights(corpus: CorpusModel, heldout: Sequence[Targets]) -> tuple[float, ...]:
    base = corpus.scores(corpus.contexts(heldout), join(file.ids for file in heldout))
    hits, totals = np.zeros((2, len(corpus.smoothers), len(base)))
    for rows, block in _blocks(heldout):
        matches = list(_matches(block, len(corpus.smoothers)))
        totals[:, rows] = _totals(block, matches)
        for level, (owners, places) in enumerate(matches):
            right = block.token_ids[places] == block.ids[owners]
            hits[level, rows] = np.bincount(owners[right], minlength=len(block))
    return fit_weights(base, share(hits, totals), totals > 0)


@dataclass(frozen=True)
class _Mixture:
    tokens: Ints  # ascending
    mass: Floats  # [targets, tokens]: the probability that comes from the cache
    corpus_share: Floats  # [targets]

    def of(self, tokens: Ints, corpus_scores: Floats, owners: Ints | None = None) -> Floats:
        """Probabilities of one token per target, or of tokens at the targets `owners`."""
        owners = np.arange(len(tokens)) if owners is None else owners
        mass = self.mass[owners, np.searchsorted(self.tokens, tokens)]
        return mass + self.corpus_share[owners] * corpus_scores

    def contenders(self, corpus_best: Ints, ceilings: Floats) -> tuple[Ints, Ints]:
        """The (target, token) pairs that could win if the corpus gave them its highest score."""
        floor = np.maximum(self.of(corpus_best, ceilings), self.mass.max(axis=1))
        highest = self.mass + (self.corpus_share * ceilings)[:, None]
        owners, columns = np.nonzero(highest >= floor[:, None])
        return owners, self.tokens[columns]


def _matches(block: Targets, order: int) -> Iterator[tuple[Ints, Ints]]:
    """Per order, the (target, place) pairs where an n-gram that ends at `place` lies inside the
    target's context and begins with the n - 1 tokens that precede the target."""
    starts = block.positions - block.context_lengths
    owners, places = ranges(starts, block.context_lengths)
    yield owners, places
    for distance in range(1, order):
        earlier = block.token_ids.take(places - distance, mode="clip")
        same = np.flatnonzero(earlier == block.before(distance)[owners])
        kept = same[places[same] - distance >= starts[owners[same]]]
        owners, places = owners[kept], places[kept]
        yield owners, places


def _totals(block: Targets, matches: list[tuple[Ints, Ints]]) -> Floats:
    """[orders, targets]: how many matches each target has."""
    bounds = np.arange(len(block) + 1)
    return np.diff([np.searchsorted(owners, bounds) for owners, _ in matches]).astype(np.float64)


def _blocks(files: Sequence[Targets]) -> Iterator[tuple[slice, Targets]]:
    """A few targets of one file at a time, with their place among all targets."""
    done = 0
    for file in files:
        size = max(1, BLOCK_TOKENS // int(file.context_lengths.max(initial=256)))
        for start in range(0, len(file), size):
            block = file[start : start + size]
            yield slice(done, done + len(block)), block
            done += len(block)
