"""Models that know only their training counts: every smoothing but the cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inference.ngram.arrays import Floats, Ids, Ints, firsts, join, ranges, ranking
from inference.ngram.contexts import Contexts
from inference.ngram.counts import Counts, OrderCounts
from inference.ngram.model import Predictions, log
from inference.ngram.smoothing import Smoother
from inference.ngram.targets import NOTHING, Targets


@dataclass(frozen=True)
class CorpusModel:
    counts: Counts
    smoothers: Sequence[Smoother]  # one per order, from 1 up
    normalised: bool = True

    def logprobs(self, files: Sequence[Targets]) -> Floats | None:
        return self._logprobs(files, self.contexts(files))

    def predict(self, files: Sequence[Targets]) -> Predictions:
        contexts = self.contexts(files)
        return Predictions(self.argmax(contexts), self._logprobs(files, contexts))

    def distribution(self, context: Ids) -> Floats:
        tokens = np.arange(self.counts.vocabulary_size)
        return self.scores(self.contexts([Targets.after(context)])[np.zeros_like(tokens)], tokens)

    def contexts(self, files: Sequence[Targets]) -> Contexts:
        return Contexts.of(files, self.counts, len(self.smoothers))

    def scores(self, contexts: Contexts, tokens: Ints) -> Floats:
        """The score of each token after its context. Every other answer is made from these."""
        scores = np.full(len(tokens), 1 / self.counts.vocabulary_size)
        for level, context in enumerate(contexts.rows):
            rows = self.counts.tables[level].find(context, tokens) if level else tokens
            smoothed = self.smoothers[level](context, rows, scores)
            scores = np.where(level <= contexts.levels, smoothed, scores)
        return scores

    def argmax(self, contexts: Contexts) -> Ints:
        """Exact, without scoring the vocabulary for each target.

        Tokens never seen after a context keep the order that the shorter context gave them.
        So a context's shortlist is its followers and the best token that is not one, and the
        latter is on the shorter context's shortlist. Targets with equal contexts share the work.
        """
        best = np.zeros(len(contexts), np.int64)
        shortlists = None
        for level, context in enumerate(contexts.rows):
            seen = np.flatnonzero(context != NOTHING)
            distinct, examples, inverse = np.unique(
                context[seen], return_index=True, return_inverse=True
            )
            these = contexts[seen[examples]].shortened(level)
            table = self.counts.tables[level]
            owners, tokens = table.followers(distinct)
            if shortlists is not None:
                followers = np.bincount(owners, minlength=len(distinct))
                others, outsiders = shortlists.best_outsiders(table, these, followers)
                owners, tokens = join([owners, others]), join([tokens, outsiders])
            ranked = ranking(owners, tokens, self.scores(these[owners], tokens))
            shortlists = _Shortlists(distinct, firsts(owners[ranked]), tokens[ranked])
            best[seen] = shortlists.tokens[shortlists.starts][inverse]
        # Add-k is flat after an unseen context, and then the lowest id wins.
        lowest = np.zeros_like(best)
        return np.where(self.scores(contexts, best) > self.scores(contexts, lowest), best, lowest)

    def _logprobs(self, files: Sequence[Targets], contexts: Contexts) -> Floats | None:
        if not self.normalised:
            return None
        return log(self.scores(contexts, join(file.ids for file in files)))


@dataclass(frozen=True)
class _Shortlists:
    """For each of some contexts of one length, the tokens that could come first, best first."""

    contexts: Ints
    starts: Ints
    tokens: Ints

    def best_outsiders(
        self, table: OrderCounts, longer: Contexts, followers: Ints
    ) -> tuple[Ints, Ints]:
        """The best token never seen after each context that is one token longer, if any."""
        shorter = np.searchsorted(self.contexts, longer.rows[-2])
        lengths = np.diff(self.starts, append=len(self.tokens))[shorter]
        owners, places = ranges(self.starts[shorter], np.minimum(followers + 1, lengths))
        tokens = self.tokens[places]
        unseen = np.flatnonzero(table.find(longer.rows[-1][owners], tokens) == NOTHING)
        chosen = unseen[firsts(owners[unseen])]
        return owners[chosen], tokens[chosen]
