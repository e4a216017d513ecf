"""The length of what each head writes through its layer's output projection."""

from typing import Any

import torch
from torch import Tensor

from inference import InferenceError
from inference.model import anatomy, checks
from inference.model.editing import RecordedPass
from inference.model.traced import TracedModel


class OutputSizes:
    def __init__(self, model: TracedModel) -> None:
        projections = [anatomy.output_projection(block) for block in anatomy.blocks(model.trunk)]
        if None in projections or not _heads_feed(model, projections):
            raise InferenceError(
                f"The heads of {model.name} do not go straight into an output projection that "
                "depthlens knows, so the size of their output cannot be read."
            )
        # |Wz|² is z·(WᵀW)z, and WᵀW is only as wide as a head.
        self._grams = []
        for projection in projections:
            by_head = projection.matrix.to_dense().float().T.unflatten(0, (model.heads, -1))
            self._grams.append(by_head @ by_head.mT)

    def __call__(self, recorded: RecordedPass, rows: Tensor) -> Tensor:
        """[L, H, N], for these rows of one window. A skipped block writes nothing."""
        sizes = []
        for layer, gram in enumerate(self._grams):
            outputs = recorded.head_outputs[layer][0, rows].float().transpose(0, 1)  # [H, N, D]
            squares = (outputs @ gram * outputs).sum(-1).clamp(min=0)
            sizes.append(squares.sqrt() * (layer not in recorded.edit.skipped))
        return torch.stack(sizes)


def _heads_feed(model: TracedModel, projections: list[Any]) -> bool:
    """Some architectures gate or norm the heads' outputs first."""
    given: list[Tensor] = []
    hooks = [
        projection.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0]))
        for projection in projections
    ]
    outputs = model.record(checks.trial_ids(model.trunk.config).to(model.device), 1).head_outputs
    for hook in hooks:
        hook.remove()
    return len(given) == len(outputs) and all(
        torch.equal(each.flatten().float(), output.flatten().float())
        for each, output in zip(given, outputs, strict=True)
    )
