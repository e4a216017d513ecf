"""The argmax over the vocabulary for inner layers, which is most of the work at wide strides."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from inference.model.head import Head
from inference.model.int8 import LARGEST_WEIGHT, Int8Kind, quickest_int8
from inference.model.products import Product, linear
lazy from inference.model.tile_argmax import TOKENS, TileArgmax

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
    of_chunk = _chunk_argmax(head)

    def argmax(normed: Tensor) -> Tensor:
        size = ROWS_AT_ONCE["cpu" if normed.is_cpu else "cuda"]
        return torch.cat([*map(of_chunk, normed.split(size))])

    return argmax


def _chunk_argmax(head: Head) -> Callable[[Tensor], Tensor]:
    if head.backend.int8 and (kind := quickest_int8()):
        return Shortlist(head, kind)
    if head.backend.triton:
        product = half_product(head, TOKENS)
        return TileArgmax(product.matrix, product.offset)
    unembed = half_product(head) if head.backend.half else head.unembed
    return lambda normed: unembed(normed).argmax(-1)


def half_product(head: Head, multiple: int = 8) -> Product:
    """Centring shifts all of a row's logits alike, to near 0, where fp16 is fine-grained.

    Tensor cores want a `multiple` of tokens. A repeat of token 0 loses every tie to it.
    """
    size = len(head.weight)
    tokens = torch.arange(size + -size % multiple, device=head.weight.device)
    tokens[size:] = 0
    bias = None if head.bias is None else (head.bias - head.bias.mean())[tokens]
    return Product((head.weight - head.weight.mean(0)).half()[tokens], bias, onednn=False)


class Shortlist:
    """An int8 product finds the few tokens that could win, and fp32 decides between them.

    The vocabulary is centred, whitened and turned at random first. That leaves the argmax as it
    is, and makes rounding errors small, independent and of known variance.
    """

    def __init__(self, head: Head, kind: Int8Kind) -> None:
        self._head = head
        self._exact = head.weight
        if head.bias is not None:
            self._exact = torch.cat([head.weight, head.bias[:, None]], dim=1)
        self._turn, whiten = _whitening(self._exact, head.backend.onednn)
        # Tokens of like size share a block and its step, so whole logits compare within a block.
        pieces = self._exact.split(BLOCKS_AT_ONCE * BLOCK)
        order = torch.cat([whiten(rows).abs().amax(1) for rows in pieces]).argsort()
        self._tokens = torch.cat([order, order[-1].expand(-len(order) % BLOCK)]).view(-1, BLOCK)
        self._lengths, self._steps = torch.empty(2, len(self._tokens))
        weights = torch.empty(*self._tokens.shape, self._exact.shape[1], dtype=torch.int8)
        for first in range(0, len(self._tokens), BLOCKS_AT_ONCE):
            some = slice(first, first + BLOCKS_AT_ONCE)
            blocks = whiten(self._exact[self._tokens[some]])
            rounded, self._steps[some] = _quantise(blocks.flatten(1), LARGEST_WEIGHT)
            self._lengths[some] = blocks.norm(dim=-1).amax(1)
            weights[some] = rounded.view(blocks.shape)
        self._product = kind(weights.flatten(0, 1))

    def __call__(self, normed: Tensor) -> Tensor:
        states = normed if self._head.bias is None else pad(normed, (0, 1), value=1.0)
        turned = self._turn(states)
        rounded, steps = _quantise(turned, self._product.largest_input)
        logits = self._product(rounded).view(len(states), -1, BLOCK)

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

    def _decide(self, states: Tensor, row: Tensor, token: Tensor) -> Tensor:
        """Each row's best candidate. Ties go to the lowest id, as in torch.argmax."""
        exact = (states[row] * self._exact[token]).sum(1)
        best = torch.full((len(states),), -torch.inf).scatter_reduce(0, row, exact, "amax")
        wins = exact == best[row]
        ids = torch.zeros(len(states), dtype=torch.long)
        return ids.scatter_reduce(0, row[wins], token[wins], "amin", include_self=False)


def _whitening(weight: Tensor, onednn: bool) -> tuple[Product, Callable[[Tensor], Tensor]]:
    """A map T, and one from rows of W to those of W′, with W′ · T(h) = (W − mean W) · h."""
    mean, width = weight.mean(0), weight.shape[1]
    sample = (weight[:: max(1, len(weight) // (16 * width))] - mean).T.contiguous()
    covariance = linear(sample, sample, onednn=onednn).double()
    del sample
    floor = 1e-3 * covariance.diagonal().mean() + 1e-30
    root = torch.linalg.cholesky(covariance + floor * torch.eye(width))
    noise = torch.randn(width, width, generator=torch.Generator().manual_seed(0))
    basis = root @ torch.linalg.qr(noise).Q.double()
    inverse = Product(torch.linalg.inv(basis).float(), onednn=onednn)
    return Product(basis.T.float(), onednn=onednn), lambda rows: inverse(rows - mean)


def _quantise(rows: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    steps = rows.abs().amax(1).clamp(min=1e-20) / largest
    return (rows / steps[:, None]).round_().to(torch.int8), steps
