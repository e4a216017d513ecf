"""From a trace to the stored numbers, on the model's device."""

import torch
from torch import Tensor

from inference.lens.translators import Lens, Translators
from inference.model.argmax import vocabulary_argmax
from inference.model.loading import SMALLER, needing_memory
from inference.model.traced import TracedModel


class Readout:
    @needing_memory("the lens", SMALLER)
    def __init__(self, model: TracedModel, lens: Lens) -> None:
        self._head = model.head
        self._translate = Translators(lens, model.device)
        self._argmax = vocabulary_argmax(model.head, model.precision)
        self._rows_at_once = 128 if model.device.type == "cpu" else 2048

    def __call__(self, states: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """States [L, N, D] and true ids [N] to columns of N rows."""
        normed = self._head.norm(self._translate(states))
        inner = self._argmax(normed.flatten(0, 1)).view(normed.shape[:2])
        chunks = zip(
            states[-1].split(self._rows_at_once), targets.split(self._rows_at_once), strict=True
        )
        predicted, probability, logprob, rank = map(
            torch.cat, zip(*(self._final(*chunk) for chunk in chunks), strict=True)
        )
        return {
            "layer_ids": torch.cat([inner, predicted[None]]).T.int(),
            "probability": probability,
            "target_logprob": logprob,
            "target_rank": rank,
        }

    def _final(self, states: Tensor, targets: Tensor) -> tuple[Tensor, ...]:
        logits = self._head.logits(states)
        highest, predicted = logits.max(-1, keepdim=True)
        target = logits.gather(1, targets[:, None])
        rank = (logits > target).sum(-1, dtype=torch.int32) + 1
        mass = logits.sub_(highest).exp_().sum(-1)
        return predicted[:, 0], 1 / mass, (target - highest)[:, 0] - mass.log(), rank


def null_ratios(null_weights: Tensor, threshold: float) -> Tensor:
    """For each row of [..., T]: the share of the rows up to it that reach the threshold."""
    rows = torch.arange(1, null_weights.shape[-1] + 1, device=null_weights.device)
    return (null_weights >= threshold).cumsum(-1, dtype=torch.float32) / rows
