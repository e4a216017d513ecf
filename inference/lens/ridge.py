"""The closed-form lens: ridge regression from each block's output to the last block's."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from inference import InferenceError
from inference.lens.translators import Lens
from inference.model.products import linear
from inference.model.traced import TracedModel

WINDOW = 1024
# A window's first positions hold the attention sink, whose states are huge and untypical.
WARM_UP = 8
RIDGE = 0.01


def window_states(
    model: TracedModel, files: Iterable[np.ndarray], start_token: int | None
) -> Iterator[Tensor]:
    """Every block's states [L, N, D] for consecutive windows of each file."""
    length = min(WINDOW, model.longest_context or WINDOW)
    warm_up = min(WARM_UP, length // 4)
    opening = np.array([] if start_token is None else [start_token], dtype=np.int64)
    room = length - len(opening)
    for tokens in files:
        for start in range(0, len(tokens), room):
            ids = model.as_ids(np.concatenate([opening, tokens[start : start + room]]))
            if len(ids) > warm_up:
                yield model.trace(ids[None], rows=len(ids) - warm_up).states[:, 0]


class RidgeFit:
    """Keeps only running sums, so memory does not grow with the tokens.

    The final norm discards scale. So both sides are scaled to unit length, and the constant that
    carries the bias is scaled along with its row.
    """

    def __init__(self, model: TracedModel) -> None:
        if model.layers < 2:
            raise InferenceError(f"{model.name} has no inner layer to fit. Use --lens logit.")
        inner, width = model.layers - 1, model.width
        self.tokens, self._onednn = 0, model.backend.onednn
        self.gram = torch.zeros(inner, width + 1, width + 1, device=model.device)
        self._cross = torch.zeros(inner, width + 1, width, device=model.device)

    def add(self, states: Tensor) -> None:
        goal = normalize(states[-1], dim=-1).T.contiguous()
        for layer, inputs in enumerate(states[:-1]):
            columns = features(inputs).T.contiguous()
            self.gram[layer] += linear(columns, columns, onednn=self._onednn)
            self._cross[layer] += linear(columns, goal, onednn=self._onednn)
        self.tokens += states.shape[1]

    def solve(self) -> Lens:
        if not self.tokens:
            raise InferenceError("The files are too short to fit a lens on. Give longer ones.")
        if not self.gram.isfinite().all():
            raise InferenceError("The model's states overflowed. Fit in bf16 or fp32.")
        inner, _, width = self._cross.shape
        weights, biases = torch.empty(inner, width, width), torch.empty(inner, width)
        for layer in range(inner):
            gram, cross = self.gram[layer].double(), self._cross[layer].double()
            # The penalty pulls towards the identity, which is the logit lens.
            change = torch.linalg.solve(gram + penalty(gram), cross - gram[:, :-1])
            weights[layer], biases[layer] = change[:-1].T, change[-1]
        return Lens(weights, biases)


def features(states: Tensor) -> Tensor:
    """[N, D] to [N, D + 1]: the states and a constant, over the states' length."""
    with_constant = torch.nn.functional.pad(states, (0, 1), value=1.0)
    return with_constant / states.norm(dim=-1, keepdim=True).clamp(min=1e-12)


def penalty(gram: Tensor) -> Tensor:
    """In proportion to each feature's energy, as a few features are far larger than the rest."""
    return torch.diag(RIDGE * gram.diagonal() + 1e-12)
