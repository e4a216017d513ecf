"""The argmax over the vocabulary for inner layers, which is most of the work at wide strides."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from inference.model.head import Head
from inference.model.products import Product, linear

BLOCK = 256
ROWS_AT_ONCE = {"cpu": 512, "cuda": 8192}
# Standard deviations of rounding error allowed on each logit. Two logits would have to be off by
# 6.4 deviations of their difference, one case in 10¹⁰ near-ties, for the argmax to be missed.
DEVIATIONS = 4.5
# With more blocks per row than this in doubt, the full product is quicker.
MOST_BLOCKS = 24
# A large vocabulary is prepared in pieces, as every whole copy of it can take gigabytes.
BLOCKS_AT_ONCE = 16


def vocabulary_argmax(head: Head) -> Callable[[Tensor], Tensor]:
    """A function from normed states [N, D] to token ids [N]. Logits last for one chunk only."""
    shortlist = Shortlist(head) if head.backend.int8 else None
    product = half_product(head) if head.backend.half else head.unembed

    def argmax(normed: Tensor) -> Tensor:
        chunks = normed.split(ROWS_AT_ONCE[normed.device.type])
        return torch.cat([shortlist(x) if shortlist else product(x).argmax(-1) for x in chunks])

    return argmax


def half_product(head: Head) -> Product:
    """Centring shifts all of a row's logits alike, to near 0, where fp16 is fine-grained.

    Tensor cores want a multiple of 8 tokens. A repeat of token 0 loses every tie to it.
    """
    tokens = torch.arange(-(-len(head.weight) // 8) * 8, device=head.weight.device)
    tokens[len(head.weight) :] = 0
    bias = None if head.bias is None else (head.bias - head.bias.mean())[tokens]
    return Product((head.weight - head.weight.mean(0)).half()[tokens], bias, onednn=False)


class Shortlist:
    """An int8 product finds the few tokens that could win, and fp32 decides between them.

    The vocabulary is centred, whitened and turned at random first. That leaves the argmax as it
    is, and makes rounding errors small, independent and of known variance.
    """

    def __init__(self, head: Head) -> None:
        self._head = head
        self._exact = head.weight
        if head.bias is not None:
            self._exact = torch.cat([head.weight, head.bias[:, None]], dim=1)
        self._turn, whitened = _whiten(self._exact, head.backend.onednn)
        # Tokens of like size share a block and its step, so int32 logits compare within a block.
        order = torch.maximum(whitened.amax(1), -whitened.amin(1)).argsort()
        self._tokens = torch.cat([order, order[-1].expand(-len(order) % BLOCK)]).view(-1, BLOCK)
        parts = [_quantised_blocks(whitened[some]) for some in self._tokens.split(BLOCKS_AT_ONCE)]
        del whitened
        weights, self._steps, self._lengths = map(torch.cat, zip(*parts, strict=True))
        self._weights = weights.flatten(0, 1).T.contiguous()
        self._thread = threading.local()

    def __call__(self, normed: Tensor) -> Tensor:
        states = normed if self._head.bias is None else pad(normed, (0, 1), value=1.0)
        turned = self._turn(states)
        rounded, steps = _quantise(turned)
        logits = torch._int_mm(rounded, self._weights, out=self._scratch()[: len(states)])
        logits = logits.view(len(states), -1, BLOCK)

        # All below is in units of each row's step. Rounding has a variance of step² / 12.
        lengths = turned.norm(dim=1, keepdim=True) / steps[:, None]
        error = torch.hypot(lengths * self._steps, self._lengths) * (DEVIATIONS / 12**0.5)
        peaks = logits.amax(-1) * self._steps
        needed = (peaks - error).amax(1, keepdim=True) - error
        row, block = (peaks >= needed).nonzero(as_tuple=True)
        if len(row) > MOST_BLOCKS * len(states):
            return self._head.unembed(normed).argmax(-1)
        lowest = (needed[row, block] / self._steps[block]).floor().clamp(min=-(2**30)).int()
        pair, place = (logits[row, block] >= lowest[:, None]).nonzero(as_tuple=True)
        return self._decide(states, row[pair], self._tokens[block[pair], place])

    def _scratch(self) -> Tensor:
        """Room for a chunk's logits. Each thread keeps its own, as fresh pages are slow."""
        if not hasattr(self._thread, "logits"):
            shape = ROWS_AT_ONCE["cpu"], self._tokens.numel()
            self._thread.logits = torch.empty(shape, dtype=torch.int32)
        return self._thread.logits

    def _decide(self, states: Tensor, row: Tensor, token: Tensor) -> Tensor:
        """Each row's best candidate. Ties go to the lowest id, as in torch.argmax."""
        exact = (states[row] * self._exact[token]).sum(1)
        best = torch.full((len(states),), -torch.inf).scatter_reduce(0, row, exact, "amax")
        wins = exact == best[row]
        ids = torch.zeros(len(states), dtype=torch.long)
        return ids.scatter_reduce(0, row[wins], token[wins], "amin", include_self=False)


def _whiten(weight: Tensor, onednn: bool) -> tuple[Product, Tensor]:
    """A map T and weights W′ with W′ · T(h) = (W − mean W) · h."""
    mean, width = weight.mean(0), weight.shape[1]
    sample = (weight[:: max(1, len(weight) // (16 * width))] - mean).T.contiguous()
    covariance = linear(sample, sample, onednn=onednn).double()
    del sample
    floor = 1e-3 * covariance.diagonal().mean() + 1e-30
    root = torch.linalg.cholesky(covariance + floor * torch.eye(width))
    noise = torch.randn(width, width, generator=torch.Generator().manual_seed(0))
    basis = root @ torch.linalg.qr(noise).Q.double()
    whiten = Product(torch.linalg.inv(basis).float(), onednn=onednn)
    whitened, size = torch.empty_like(weight), BLOCKS_AT_ONCE * BLOCK
    for rows, out in zip(weight.split(size), whitened.split(size), strict=True):
        out.copy_(whiten(rows - mean))
    return Product(basis.T.float(), onednn=onednn), whitened


def _quantised_blocks(blocks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """[N, BLOCK, D] in int8, with each block's step and the length of its longest token."""
    rounded, steps = _quantise(blocks.flatten(1))
    return rounded.view(blocks.shape), steps, blocks.norm(dim=-1).amax(1)


def _quantise(rows: Tensor) -> tuple[Tensor, Tensor]:
    steps = rows.abs().amax(1).clamp(min=1e-20) / 127
    return (rows / steps[:, None]).round_().to(torch.int8), steps
