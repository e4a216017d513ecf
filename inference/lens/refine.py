"""Gradient descent on KL(model ‖ lens), starting from the closed-form lens."""

from functools import partial

import torch
from torch import Tensor

from inference.lens.quality import measure
from inference.lens.ridge import features, penalty
from inference.lens.translators import Lens
from inference.model.backend import cpu_multiplies
from inference.model.head import Head
from inference.model.products import Product, linear
from inference.tasks import Advance

BATCH_ROWS = 256
# As a share of a typical output feature's spread, so one rate suits every layer and model.
LEARNING_RATE = 0.02
MOMENTUM = 0.9


class Refiner:
    """Muon, on a correction that reads whitened features.

    A few features are far larger than the rest, and would otherwise take every step.
    """

    def __init__(self, head: Head, start: Lens, covariances: Tensor, train: Tensor) -> None:
        """`covariances` are those of the ridge fit's features, and `train` is states [L, N, D]."""
        assert start.weights is not None and start.biases is not None
        self._head, self._train, onednn = head, train, head.backend.onednn
        self._linear = partial(linear, onednn=onednn)
        self._order = torch.randperm(train.shape[1], generator=torch.Generator().manual_seed(0))
        self._start = torch.cat([start.weights, start.biases[..., None]], dim=-1).to(head.weight)
        self._corrections = [torch.zeros_like(layer) for layer in self._start]
        self._whiteners = [
            self._whitener(*layer)
            for layer in zip(covariances, self._start, self._batch(0)[:-1], strict=True)
        ]
        # Gradients bear rounding once the vocabulary is centred. Held-out KL is always exact.
        quick = onednn and cpu_multiplies(torch.bfloat16)
        centred = (head.weight - head.weight.mean(0)).to(torch.bfloat16 if quick else torch.float32)
        self._unembed = Product(centred, head.bias, onednn=onednn)
        self._back = Product(centred.T, onednn=onednn)

    def run(self, heldout: Tensor, steps: int, advance: Advance) -> Lens:
        """Each layer keeps what is best on `heldout`: its start, its half-way state or its last."""
        best = self._start.clone()
        lowest, _ = measure(self._head, _to_lens(best), heldout)
        optimiser = torch.optim.Muon(self._corrections, weight_decay=0, momentum=MOMENTUM)
        for step in range(steps):
            self._set_gradients(self._batch(step))
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
            optimiser.step()
            if step + 1 in (steps // 2, steps):
                maps = self._start + torch.stack(self._corrections) @ torch.stack(self._whiteners)
                divergence, _ = measure(self._head, _to_lens(maps), heldout)
                better = divergence < lowest
                best[better], lowest[better] = maps[better], divergence[better]
            advance(1)
        return _to_lens(best)

    def _batch(self, step: int) -> Tensor:
        rows = self._order.roll(-step * BATCH_ROWS)[:BATCH_ROWS]
        return self._train[:, rows].to(self._start)

    def _set_gradients(self, states: Tensor) -> None:
        """KL's gradient at the logits is the difference of the two distributions."""
        wanted = self._head.logits(states[-1]).softmax(-1).to(self._back.dtype)
        for layer, inputs in enumerate(states[:-1]):
            scaled, lengths = features(inputs), inputs.norm(dim=-1, keepdim=True)
            whitened = self._linear(scaled, self._whiteners[layer])
            correction = self._linear(whitened, self._corrections[layer])
            change = self._linear(scaled, self._start[layer]) + correction
            normed = self._head.norm(inputs + change.requires_grad_() * lengths)
            guessed = self._head.finish(self._unembed(normed.detach())).softmax(-1)
            (gradient,) = torch.autograd.grad(normed, change, self._back(guessed - wanted).float())
            self._corrections[layer].grad = self._linear(gradient.T, whitened.T)

    def _whitener(self, covariance: Tensor, start: Tensor, states: Tensor) -> Tensor:
        scaled = features(states)
        translated = scaled[:, :-1] + self._linear(scaled, start)
        spread = translated.std(0, correction=0).median()
        root = torch.linalg.cholesky((covariance + penalty(covariance)).double())
        return spread * torch.linalg.inv(root).float()


def _to_lens(maps: Tensor) -> Lens:
    return Lens(maps[..., :-1].cpu().contiguous(), maps[..., -1].cpu().contiguous())
