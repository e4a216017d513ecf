"""Exact products of small integers, which a CPU computes much faster than fp32 ones."""

import threading
from functools import cache

import torch
from torch import Tensor

LARGEST_WEIGHT = 127


class VnniProduct:
    """For CPUs with AVX-512 VNNI. On others its operator is a slow loop."""

    instructions = "avx512_vnni"
    largest_input = 127

    def __init__(self, weights: Tensor) -> None:
        self._weights = weights.T.contiguous()
        self._thread = threading.local()

    def __call__(self, rows: Tensor) -> Tensor:
        """The thread's next call overwrites the result, as fresh pages are slow."""
        if len(getattr(self._thread, "sums", ())) < len(rows):
            self._thread.sums = torch.empty(len(rows), self._weights.shape[1], dtype=torch.int32)
        return torch._int_mm(rows, self._weights, out=self._thread.sums[: len(rows)])


class SevenBitProduct:
    """For CPUs with AVX2, which adds pairs of products in 16 bits. Larger inputs would saturate."""

    instructions = "avx2"
    largest_input = 63

    def __init__(self, weights: Tensor) -> None:
        self._weights = torch.ops.onednn.qlinear_prepack(weights, None)
        self._unscaled = torch.ones(1), torch.zeros(1, dtype=torch.long)

    def __call__(self, rows: Tensor) -> Tensor:
        """The operator takes unsigned inputs, and gives its whole-numbered sums in fp32."""
        zero = self.largest_input + 1
        inputs = (rows + zero).view(torch.uint8), 1.0, zero
        return torch.ops.onednn.qlinear_pointwise(
            *inputs, self._weights, *self._unscaled, None, 1.0, 0, torch.float32, "none", [], ""
        )


type Int8Kind = type[VnniProduct] | type[SevenBitProduct]


@cache
def quickest_int8() -> Int8Kind | None:
    """It is tried, because oneDNN can be told to leave instructions unused, and then saturates."""
    for kind in (VnniProduct, SevenBitProduct):
        if torch.cpu.get_capabilities().get(kind.instructions) and _is_exact(kind):
            return kind
    return None


def _is_exact(kind: Int8Kind) -> bool:
    ones = torch.ones(512, 512, dtype=torch.int8)
    sums = kind(ones * LARGEST_WEIGHT)(ones * kind.largest_input)
    return bool((sums == 512 * LARGEST_WEIGHT * kind.largest_input).all())
