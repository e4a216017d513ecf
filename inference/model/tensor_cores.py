"""Products for a GPU's tensor cores, which multiply fp16 many times as fast as fp32.

fp16 ends at 65,504 and loses digits below 0.00006. So every row is scaled to one size first, and
the result scaled back.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from inference.model.products import ACTIVATIONS, Product

LARGEST = 2.0**14  # A row's largest entry, once it is scaled.
LOW_BITS = 13  # Of an fp32 number, those that fp16 has no room for.
OUTPUT_MULTIPLE = 64  # Tensor cores are slow on other sizes, such as GPT-2's vocabulary.


class HalfProduct(nn.Module):
    """An fp32 product, with both sides rounded to fp16. Its sums stay in fp32."""

    def __init__(self, product: Product, keeps_weights: bool = True) -> None:
        """One that keeps no fp16 weights takes no memory, and makes them again in every call."""
        super().__init__()
        self.matrix, self.offset = product.matrix, product.offset
        self.activation = product.activation
        self._unit = _units(self.matrix.flatten())
        self._kept = self._weights() if keeps_weights else None

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.float().flatten(0, -2)
        units = _units(rows)
        weights = self._weights() if self._kept is None else self._kept
        sums = _multiply(self._left(rows / units), weights)[:, : len(self.matrix)]
        sums = sums.mul_(units * self._unit)
        if self.offset is not None:
            sums = sums.add_(self.offset)
        return ACTIVATIONS[self.activation][0](sums).reshape(*inputs.shape[:-1], -1)

    def _weights(self) -> Tensor:
        weights = self._right(self.matrix / self._unit)
        return pad(weights, (0, 0, 0, -len(weights) % OUTPUT_MULTIPLE))

    def _left(self, rows: Tensor) -> Tensor:
        return rows.half()

    def _right(self, weights: Tensor) -> Tensor:
        return weights.half()


class SplitProduct(HalfProduct):
    """As exact as fp32. Each side is a high half plus a low one, and low × low is negligible.

    The other three products are taken as one of three times the width, with the small ones first.
    """

    def _left(self, rows: Tensor) -> Tensor:
        high, low = _halves(rows)
        return torch.cat([low, high, high], dim=1)

    def _right(self, weights: Tensor) -> Tensor:
        high, low = _halves(weights)
        return torch.cat([high, low, high], dim=1)


class GeluProduct(nn.Module):
    """A 16-bit product with a bias, whose GELU is applied as its results are written."""

    def __init__(self, product: Product) -> None:
        super().__init__()
        assert product.offset is not None
        self.matrix, self.offset = product.matrix, product.offset

    @staticmethod
    def suits(product: Product) -> bool:
        return product.activation == "gelu_tanh" and product.offset is not None

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.to(self.matrix.dtype).flatten(0, -2)
        outputs = torch._addmm_activation(self.offset, rows, self.matrix.T, use_gelu=True)
        return outputs.view(*inputs.shape[:-1], -1)


def _units(rows: Tensor) -> Tensor:
    largest = torch.linalg.vector_norm(rows, torch.inf, dim=-1, keepdim=True)
    return largest.clamp(min=1e-30) / LARGEST


def _halves(values: Tensor) -> tuple[Tensor, Tensor]:
    """Rounded by their bits, as a compiler may skip a cast to fp16 and back."""
    bits = values.view(torch.int32) + (1 << LOW_BITS - 1)
    high = (bits & -(1 << LOW_BITS)).view(torch.float32)
    return high.half(), (values - high).half()


def _multiply(rows: Tensor, weights: Tensor) -> Tensor:
    if rows.is_cpu:  # It has no such operator. This gives the same, so that tests can run there.
        return rows.float() @ weights.float().T
    return torch.mm(rows, weights.T, out_dtype=torch.float32)
