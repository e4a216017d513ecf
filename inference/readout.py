"""From blocks' outputs to the stored numbers, on the model's device."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from inference.lens.translators import Lens, Translators
from inference.model.argmax import vocabulary_argmax
from inference.model.compiling import CompiledForOneShape
from inference.model.devices import SMALLER, needing_memory
from inference.model.head import Head
from inference.model.traced import TracedModel


class Readout:
    @needing_memory("the lens", SMALLER)
    def __init__(self, model: TracedModel, lens: Lens) -> None:
        self._head = model.head
        self._translate = Translators(lens, model.head)
        self._argmax = vocabulary_argmax(model.head)
        self._rows_at_once = 128 if model.device.type == "cpu" else 2048
        self._score: Callable[..., dict[str, Tensor]] = partial(_last_layer, model.head)
        if model.backend.compiled:
            self._score = partial(CompiledForOneShape(_last_layer), model.head)

    def __call__(self, states: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """States [L, N, D] and true ids [N] to columns of N rows."""
        normed = self._head.norm(self._translate(states))
        inner = self._argmax(normed.flatten(0, 1)).view(normed.shape[:2])
        size = self._rows_at_once
        chunks = list(map(self._score, states[-1].split(size), targets.split(size), strict=True))
        columns = {name: torch.cat([chunk[name] for chunk in chunks]) for name in chunks[0]}
        layer_ids = torch.cat([inner, columns.pop("predicted")[None]])
        return {"layer_ids": layer_ids.T.int(), **columns}


def _last_layer(head: Head, states: Tensor, targets: Tensor) -> dict[str, Tensor]:
    logits = head.logits(states)
    highest, predicted = logits.max(-1, keepdim=True)
    target = logits.gather(1, targets[:, None])
    rank = (logits > target).sum(-1, dtype=torch.int32) + 1
    mass = logits.sub_(highest).exp_().sum(-1)
    return {
        "predicted": predicted[:, 0],
        "probability": 1 / mass,
        "target_logprob": (target - highest)[:, 0] - mass.log(),
        "target_rank": rank,
    }


def null_ratios(null_weights: Tensor, threshold: float) -> Tensor:
    """For each row of [..., T]: the share of the rows up to it that reach the threshold."""
    rows = torch.arange(1, null_weights.shape[-1] + 1, device=null_weights.device)
    return (null_weights >= threshold).cumsum(-1, dtype=torch.float32) / rows
