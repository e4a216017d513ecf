"""How closely a lens's layers follow the model's own output."""

import torch
from torch import Tensor

from inference.lens.translators import Lens, Translators
from inference.model.head import Head

ROWS_AT_ONCE = 128


@torch.no_grad()
def measure(head: Head, lens: Lens, states: Tensor) -> tuple[Tensor, Tensor]:
    """Per inner layer, over states [L, N, D]: KL(model ‖ lens) in nats, and agreement."""
    divergence = head.weight.new_zeros(len(states) - 1, dtype=torch.float64)
    agreement = torch.zeros_like(divergence)
    for rows in states.split(ROWS_AT_ONCE, dim=1):
        rows = rows.to(head.weight)
        own = head.logits(rows[-1]).log_softmax(-1)
        probabilities, predicted = own.exp(), own.argmax(-1, keepdim=True)
        for layer in range(len(rows) - 1):
            # One layer at a time, since a job's engine already holds a copy of the whole lens.
            [translated] = Translators(lens.of_layer(layer), head)(rows[[layer, -1]])
            guess = head.logits(translated).log_softmax(-1)
            agreement[layer] += (guess.gather(1, predicted)[:, 0] == guess.amax(-1)).sum()
            divergence[layer] -= guess.sub_(own).mul_(probabilities).sum()
    return divergence.cpu() / states.shape[1], agreement.cpu() / states.shape[1]
