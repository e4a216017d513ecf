"""The settings that decide a file's scores."""

from dataclasses import dataclass

lazy from inference.lens.translators import Lens
lazy from inference.model.traced import TracedModel
lazy from inference.scoring.scorer import Scorer
lazy from inference.scoring.tuning import start_scorer  # It imports torch.


@dataclass(frozen=True)
class ScoringTask:
    context: int  # Rows in a window, the start token among them.
    stride: int  # Targets that share a full window.
    seed: int = 0  # Of the heads that are sampled.
    null_threshold: float = 0.9
    start_token: int | None = None  # Row 0 of every window.

    def start(self, model: TracedModel, lens: Lens, batch_size: int | None = None) -> Scorer:
        return start_scorer(model, lens, self, batch_size)
