"""Forward passes that switch heads off, skip blocks, or take up an earlier pass's work."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from inference.ablation import HeadId
from inference.model.forward import ForwardPass, Observer, states_of
from inference.model.kernels import Kernel, tiled


class Edit:
    """What is changed in a batch. Layers count from 0 in here, as they do in a pass."""

    def __init__(
        self,
        heads: Sequence[Collection[HeadId]],
        shape: tuple[int, int],
        device: torch.device,
        means: Tensor | None = None,
        skipped: Collection[int] = (),
    ) -> None:
        """`heads` are off in each window in turn, or in all. They give `means` [L, H, D], or 0."""
        off = torch.zeros(shape[0], len(heads), 1, shape[1], 1, dtype=torch.bool)
        for window, chosen in enumerate(heads):
            for layer, head in chosen:
                off[layer - 1, window, 0, head] = True
        self._off = {layer: mask.to(device) for layer, mask in enumerate(off) if mask.any()}
        self._means, self.skipped = means, {layer - 1 for layer in skipped}
        self.first_layer = min([*self._off, *self.skipped], default=shape[0])

    def apply(self, layer: int, outputs: Tensor, from_row_0: bool = True) -> Tensor:
        """To the heads' outputs [B, T, H, D], which may be those of later rows only."""
        if layer not in self._off:
            return outputs
        if self._means is None:
            return outputs.masked_fill(self._off[layer], 0)
        filled = torch.where(self._off[layer], self._means[layer].to(outputs.dtype), outputs)
        if from_row_0:  # The sink forms there, and is nothing like the mean.
            filled[:, 0] = outputs[:, 0]
        return filled


class EditedPass(ForwardPass):
    """What is switched off still attends, so its attention is known. Only its output is lost."""

    def __init__(
        self, kernel: Kernel, states: Tensor, observer: Observer | None, edit: Edit
    ) -> None:
        super().__init__(kernel, states, observer)
        self.edit = edit

    def run_block(self, layer: int, entering: Tensor, forward: Callable[[], Any]) -> Any:
        if layer not in self.edit.skipped:
            return super().run_block(layer, entering, forward)
        untouched = entering.clone()
        return super().run_block(layer, entering, lambda: _with_states(forward(), untouched))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        return self.edit.apply(self.layer, super().attend(query, key, value, scale))


class RecordedPass(EditedPass):
    """Keeps every row of what the blocks and the heads gave."""

    def __init__(
        self, kernel: Kernel, states: Tensor, observer: Observer | None, edit: Edit
    ) -> None:
        super().__init__(kernel, states, observer, edit)
        self.block_outputs: list[Any] = []
        self.head_outputs: list[Tensor] = []  # [B, T, H, D] for each layer

    def run_block(self, layer: int, entering: Tensor, forward: Callable[[], Any]) -> Any:
        output = super().run_block(layer, entering, forward)
        self.block_outputs.append(_with_states(output, states_of(output).clone()))
        return output

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        self.head_outputs.append(super().attend(query, key, value, scale))
        return self.head_outputs[-1]


class ResumedPass(EditedPass):
    """One recorded window again, under several edits. Up to the first change nothing is redone."""

    def __init__(self, kernel: Kernel, states: Tensor, edit: Edit, earlier: RecordedPass) -> None:
        super().__init__(kernel, states, None, edit)
        self._earlier = earlier

    def run_block(self, layer: int, entering: Tensor, forward: Callable[[], Any]) -> Any:
        if layer >= self.edit.first_layer:
            return super().run_block(layer, entering, forward)
        output = self._earlier.block_outputs[layer]
        self.states[layer] = states_of(output)[:, -self.rows :]
        self.null_weights.append(self._earlier.null_weights[layer])
        states = states_of(output).expand(len(entering), -1, -1)
        is_read = layer + 1 == self.edit.first_layer  # That block may change its input in place.
        return _with_states(output, states.clone() if is_read else states)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        if self.layer > self.edit.first_layer:
            if self.layer == len(self.states) - 1 and self._kernel is tiled:
                self._kernel = partial(tiled, unread=query.shape[2] - self.rows)
            return super().attend(query, key, value, scale)
        self._attended = self._earlier.null_weights[self.layer]
        outputs = self._earlier.head_outputs[self.layer].expand(len(query), -1, -1, -1)
        return self.edit.apply(self.layer, outputs)


def _with_states(output: Any, states: Tensor) -> Any:
    return (states, *output[1:]) if isinstance(output, tuple) else states
