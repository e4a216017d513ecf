"""A close look at one window: a corner of every attention matrix, and the lens's grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from inference.lens.translators import Lens
from inference.model.loading import require_context
from inference.model.traced import TracedModel
from inference.readout import Readout


@dataclass(frozen=True)
class Probed:
    positions: np.ndarray  # [N]: the rows shown, as indexes into the window
    attention: np.ndarray  # [L, H, N, N]: between those; a row's remainder went to the others
    null_weights: np.ndarray  # [L, H, T]: of every row of the window
    layer_ids: np.ndarray  # [N, L]: each layer's guess at the token after each shown one
    probability: np.ndarray  # [N]: of the last layer's guess


class Probe:
    """One call at a time: the model keeps the state of its forward pass."""

    def __init__(self, model: TracedModel, lens: Lens) -> None:
        self.model, self._readout = model, Readout(model, lens)

    @torch.no_grad()
    def __call__(self, ids: Sequence[int] | np.ndarray, last: int) -> Probed:
        """Run the whole window, and show its first token and its `last` last ones."""
        require_context(self.model.config, self.model.name, len(ids))
        window = torch.tensor(np.asarray(ids), dtype=torch.long, device=self.model.device)
        positions = np.union1d(0, np.arange(len(ids))[-last:])
        shown = torch.from_numpy(positions).to(window.device)
        future = torch.arange(len(ids), device=window.device) > shown[:, None]
        corners = []

        def observe(query: Tensor, key: Tensor, scale: float, _: Tensor) -> None:
            keys = key[0].repeat_interleave(query.shape[1] // key.shape[1], dim=0)
            scores = query[0][:, shown].float() @ keys.float().mT * scale
            corners.append(scores.masked_fill(future, -torch.inf).softmax(-1)[..., shown])

        trace = self.model.trace(window[None], rows=len(ids), observer=observe)
        read = self._readout(trace.states[:, 0, shown], targets=window[shown])
        arrays = (
            torch.stack(corners),
            trace.null_weights[:, 0],
            read["layer_ids"],
            read["probability"],
        )
        return Probed(positions, *(array.cpu().numpy() for array in arrays))
