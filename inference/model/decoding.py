"""Forward passes that keep a window's keys and values, and that write on from them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

from inference.model.editing import Edit, EditedPass
from inference.model.kernels import Kernel

type Memory = list[tuple[Tensor, Tensor]]  # A window's keys and values [T, G, D], for each layer.
SPARE_COLUMNS = 256


class RememberingPass(EditedPass):
    """Over one window."""

    def __init__(self, kernel: Kernel, states: Tensor, edit: Edit) -> None:
        super().__init__(kernel, states, None, edit)
        self.memory: Memory = []

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        # Copies, since a view would hold on to the queries as well.
        self.memory.append((key[0].transpose(0, 1).clone(), value[0].transpose(0, 1).clone()))
        return super().attend(query, key, value, scale)


class Branches:
    """Texts that each leave a window at some row, and then grow by one token a step.

    A window's keys are kept once, and those of its branches are appended to them. A mask shows
    each branch the rows before it left, and its own.
    """

    def __init__(self, memories: Sequence[Memory], windows: np.ndarray, rows: np.ndarray) -> None:
        """Branch i continues the first `rows[i]` rows of memory `windows[i]`, which ascend."""
        layers = list(zip(*memories, strict=True))
        # [W, G, columns, D] for each layer.
        self._keys = [_stacked([keys for keys, _ in layer]) for layer in layers]
        self._values = [_stacked([values for _, values in layer]) for layer in layers]
        self._device, self._columns = self._keys[0].device, self._keys[0].shape[2]
        self._windows, self._lengths = windows, rows.copy()
        self._visible = np.arange(self._columns) < rows[:, None]

    def grow(self, live: np.ndarray) -> Tensor:
        """Prepare a step for these branches, which ascend. Gives their new tokens' positions."""
        first, last = self._windows[live[[0, -1]]]
        # The keys of finished windows at either end are no longer read.
        self._open, windows = slice(first, last + 1), self._windows[live] - first
        places = np.arange(len(live)) - np.searchsorted(windows, windows)  # Within its window.
        columns, self._width = self._columns + places, int(places.max()) + 1
        self._columns += self._width
        if self._columns > self._visible.shape[1]:
            self._make_room(self._width + SPARE_COLUMNS)
        self._visible[live, columns] = True

        mask = np.zeros((last + 1 - first, self._width, self._columns), bool)
        mask[..., 0] = True  # An empty place that saw nothing would give NaN.
        mask[windows, places] = self._visible[live, : self._columns]
        self._mask = torch.from_numpy(mask).to(self._device)
        self._biases: dict[int, Tensor] = {}
        indices = np.stack([windows, places, columns, self._lengths[live]])
        *self._indices, positions = torch.from_numpy(indices).to(self._device)
        self._lengths[live] += 1
        return positions

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """From the live branches' query [N, H, D], key and value [N, G, D], outputs [N, H, D]."""
        window, place, column = self._indices
        keys, values = self._keys[layer][self._open], self._values[layer][self._open]
        keys[window, :, column], values[window, :, column] = key, value
        # Heads that share keys become extra rows: [W, G, width, H/G, D].
        query = query.unflatten(1, (key.shape[1], -1))
        queries = query.new_zeros(*keys.shape[:2], self._width, *query.shape[2:])
        queries[window, :, place] = query
        outputs = scaled_dot_product_attention(
            queries.flatten(2, 3),
            keys[:, :, : self._columns],
            values[:, :, : self._columns],
            self._bias(query.shape[2], query.dtype),
            scale=scale,
        )
        return outputs.unflatten(2, (self._width, -1))[window, :, place].flatten(1, 2)

    def _bias(self, heads: int, dtype: torch.dtype) -> Tensor:
        """The mask as it is added to the scores, with a row for each of `heads`."""
        if heads not in self._biases:
            bias = torch.where(self._mask, 0.0, -torch.inf).to(dtype)
            self._biases[heads] = bias.repeat_interleave(heads, dim=1)[:, None]
        return self._biases[heads]

    def _make_room(self, columns: int) -> None:
        self._visible = np.pad(self._visible, ((0, 0), (0, columns)))
        for kept in (self._keys, self._values):
            for layer, rows in enumerate(kept):
                kept[layer] = pad(rows, (0, 0, 0, columns))


class BranchPass(EditedPass):
    """One step of some branches: a batch of N texts, with one row each."""

    def __init__(self, kernel: Kernel, states: Tensor, edit: Edit, branches: Branches) -> None:
        super().__init__(kernel, states, None, edit)
        self._branches = branches

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        rows = query[:, :, 0], key[:, :, 0], value[:, :, 0]
        outputs = self._branches.attend(self.layer, *rows, scale)[:, None]
        self._attended = outputs.new_empty(0)  # Nothing reads a branch's null attention.
        return self.edit.apply(self.layer, outputs, from_row_0=False)


def _stacked(windows: list[Tensor]) -> Tensor:
    """From [T, G, D] each to [W, G, longest T, D]."""
    return pad_sequence(windows, batch_first=True).transpose(1, 2)
