"""What every n-gram model answers. Results for several files are concatenated, in order."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from inference.ngram.arrays import Floats, Ids, Ints
from inference.ngram.targets import Targets


class Predictions(NamedTuple):
    predicted_ids: Ints  # the argmax over the whole vocabulary, ties to the lowest id
    logprobs: Floats | None  # as from `Model.logprobs`


class Model(Protocol):
    def logprobs(self, files: Sequence[Targets]) -> Floats | None:
        """Natural log-probability of each target; None if scores are not probabilities."""

    def predict(self, files: Sequence[Targets]) -> Predictions:
        """The most likely token at each target, beside the target's log-probability."""

    def distribution(self, context: Ids) -> Floats:
        """The score of every token id after `context`."""


def log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):  # -inf is the answer for an n-gram that MLE never saw
        return np.log(probabilities)
