"""The whole fit: closed form on every token, then KL refinement on a sample of them."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from inference.lens.refine import BATCH_ROWS, Refiner
from inference.lens.ridge import RidgeFit, window_states
from inference.lens.translators import Lens
from inference.model.loading import needing_memory
from inference.model.traced import TracedModel

HELDOUT_ROWS = 768


@needing_memory("fitting a lens", "Run `depthlens lens fit` with --precision bf16 or --device cpu.")
def fit_lens(
    model: TracedModel,
    train: Sequence[np.ndarray],
    heldout: Sequence[np.ndarray] = (),
    steps: int = 0,
    progress: Callable[[], object] = int,
) -> Lens:
    """`progress` is called once per training file and once per step."""
    ridge, kept = RidgeFit(model), []
    share = steps * BATCH_ROWS / sum(map(len, train))
    for tokens in train:
        for states in window_states(model, [tokens]):
            ridge.add(states)
            if steps:
                kept.append(_thin(states, share).to("cpu", torch.bfloat16))
        progress()
    lens = ridge.solve()
    if not steps:
        return lens
    refiner = Refiner(model.head, lens, ridge.gram / ridge.tokens, torch.cat(kept, dim=1))
    kept.clear()
    return refiner.run(sample_states(model, heldout, HELDOUT_ROWS), steps, progress)


def sample_states(model: TracedModel, files: Sequence[np.ndarray], rows: int) -> Tensor:
    """About `rows` rows [L, N, D], spread evenly over the files."""
    share = rows / sum(map(len, files))
    return torch.cat([_thin(states, share) for states in window_states(model, files)], dim=1)


def _thin(states: Tensor, share: float) -> Tensor:
    count = max(1, round(min(share, 1) * states.shape[1]))
    return states[:, torch.linspace(0, states.shape[1] - 1, count).round().long()]
