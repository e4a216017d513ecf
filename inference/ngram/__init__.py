"""N-gram language models over token ids: count once, tune on held-out files, then score.

counts = Counts.of(training_files, vocabulary_size, order=5)
model = build(counts, tune(counts, "kneser-ney", 5, heldout))
model.predict(targets)
"""

from inference.ngram.counts import Counts
from inference.ngram.generation import complete, sample, suggest
from inference.ngram.model import Model, Predictions
from inference.ngram.settings import MAX_ORDER, SMOOTHINGS, NgramSettings
from inference.ngram.targets import Targets
from inference.ngram.tuning import build, tune

__all__ = [
    "MAX_ORDER",
    "SMOOTHINGS",
    "Counts",
    "Model",
    "NgramSettings",
    "Predictions",
    "Targets",
    "build",
    "complete",
    "sample",
    "suggest",
    "tune",
]
