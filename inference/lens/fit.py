"""The whole fit: closed form on every token, then KL refinement on a sample of them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from inference import InferenceError
from inference.allocator import return_freed_memory
from inference.lens.refine import BATCH_ROWS, Refiner
from inference.lens.ridge import RidgeFit, window_states
from inference.lens.translators import Lens
from inference.model.devices import needing_memory
from inference.model.traced import TracedModel
from inference.tasks import Advance

HELDOUT_ROWS = 768


@needing_memory("fitting a lens", "Use --precision bf16, --device cpu or --lens logit.")
def fit_lens(
    model: TracedModel,
    train: Sequence[np.ndarray],
    heldout: Sequence[np.ndarray],
    steps: int,
    advance: Advance,
    start_token: int | None,
) -> Lens:
    """`advance` counts each training file, and then each of the `steps`."""
    ridge, kept = RidgeFit(model), []
    share = steps * BATCH_ROWS / sum(map(len, train))
    for tokens in train:
        for states in window_states(model, [tokens], start_token):
            ridge.add(states)
            if steps:
                kept.append(_thin(states, share).to("cpu", torch.bfloat16))
            del states  # Or two windows' would be held at once.
        advance(1)
    return_freed_memory()
    lens = ridge.solve()
    if not steps:
        return lens
    refiner = Refiner(model.head, lens, ridge.gram / ridge.tokens, torch.cat(kept, dim=1))
    kept.clear()
    return refiner.run(sample_states(model, heldout, HELDOUT_ROWS, start_token), steps, advance)


def sample_states(
    model: TracedModel, files: Sequence[np.ndarray], rows: int, start_token: int | None
) -> Tensor:
    """About `rows` rows [L, N, D], spread evenly over the files."""
    share = rows / sum(map(len, files))
    kept = [_thin(states, share) for states in window_states(model, files, start_token)]
    if not kept:
        raise InferenceError("The files are too short to check a lens on. Give longer ones.")
    return torch.cat(kept, dim=1)


def _thin(states: Tensor, share: float) -> Tensor:
    count = max(1, round(min(share, 1) * states.shape[1]))
    return states[:, torch.linspace(0, states.shape[1] - 1, count).round().long()]
