"""A close look at one window: the lens's grid, and attention between its rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from inference import InferenceError
from inference.ablation import HeadId, require_heads
from inference.lens.translators import Lens, Translators
from inference.model.devices import needing_memory
from inference.model.kernels import attention_rows
from inference.model.traced import TracedModel

ROWS_AT_ONCE = 128
SHORTER = "Give a shorter one, or use the CPU."


@dataclass(frozen=True)
class Inspection:
    positions: np.ndarray  # [N]: the rows shown, as indexes into the window
    attention: np.ndarray | None  # [L, H, N, N]: between those; the rest went to the others
    null_weights: np.ndarray  # [L, H, T]: of every row of the window
    layer_ids: np.ndarray  # [N, L]: each layer's guess at the token after each shown one
    probability: np.ndarray  # [N, L]: what each layer gives its own guess


class Inspector:
    """Threads may share it. The ids that it is given already hold any start token."""

    def __init__(self, model: TracedModel, lens: Lens) -> None:
        self.model, self._translate = model, Translators(lens, model.head)

    @torch.no_grad()
    @needing_memory("this window", SHORTER)
    def __call__(
        self, ids: Sequence[int] | np.ndarray, last: int | None = None, attention: bool = True
    ) -> Inspection:
        """Run the whole window, and show its first row and its `last` last ones, or else all.

        Without `attention`, memory does not grow with the square of the rows shown.
        """
        window = self._as_window(ids)
        first_shown = 0 if last is None else max(0, len(ids) - last)
        positions = np.union1d(0, np.arange(first_shown, len(ids)))
        shown = self.model.to_device(positions)
        corners = []

        def keep_corner(layer: int, query: Tensor, key: Tensor, scale: float) -> None:
            corners.append(attention_rows(query[0], key[0], scale, shown)[..., shown].cpu())

        traced = self.model.trace(window, len(ids), keep_corner if attention else None)
        probability, layer_ids = self._guesses(traced.states[:, 0, shown])
        if probability.isnan().any():
            raise InferenceError(
                f"{self.model.name} gave NaN in {self.model.precision}. Use bf16 or fp32."
            )
        return Inspection(
            positions=positions,
            attention=torch.stack(corners).numpy() if attention else None,
            null_weights=traced.null_weights[:, 0].cpu().numpy(),
            layer_ids=layer_ids.int().cpu().numpy(),
            probability=probability.cpu().numpy(),
        )

    @needing_memory("this window", SHORTER)
    def head_attention(self, ids: Sequence[int] | np.ndarray, layer: int, head: int) -> np.ndarray:
        """One head's whole matrix [T, T]. Layers count from 1, and heads from 0."""
        model = self.model
        require_heads([HeadId(layer, head)], model.name, model.layers, model.heads)
        window, matrices = self._as_window(ids), []
        every_row = torch.arange(len(ids), device=model.device)

        def keep_matrix(index: int, query: Tensor, key: Tensor, scale: float) -> None:
            if index == layer - 1:
                group = head // (query.shape[1] // key.shape[1])
                matrices.append(attention_rows(query[:, head], key[:, group], scale, every_row))

        model.trace(window, 1, keep_matrix)
        return matrices[0][0].cpu().numpy()

    def _as_window(self, ids: Sequence[int] | np.ndarray) -> Tensor:
        if not len(ids):
            raise InferenceError("The window is empty. Give at least one token.")
        return self.model.as_ids(np.asarray(ids))[None]

    def _guesses(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """States [L, N, D] to each layer's highest probability and its token, both [N, L]."""
        readable = torch.cat([self._translate(states), states[-1:]]).transpose(0, 1)
        probabilities, tokens = [], []
        for rows in readable.flatten(0, 1).split(ROWS_AT_ONCE):
            logits = self.model.head.logits(rows)
            highest, token = logits.max(-1)
            probabilities.append((highest - logits.logsumexp(-1)).exp())
            tokens.append(token)
        shape = readable.shape[:2]
        return torch.cat(probabilities).view(shape), torch.cat(tokens).view(shape)
