"""Matrix products through the quickest kernel that the machine has."""

import time
import timeit
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor, nn
from torch.nn import functional

# Name: (as a function, as oneDNN's fused operation and its variant).
ACTIVATIONS: dict[str | None, tuple[Callable[[Tensor], Tensor], str, str]] = {
    None: (lambda values: values, "none", ""),
    "gelu": (functional.gelu, "gelu", "none"),
    "gelu_tanh": (partial(functional.gelu, approximate="tanh"), "gelu", "tanh"),
    "silu": (functional.silu, "swish", ""),
}


class Product(nn.Module):
    """A linear layer and its activation, for inference. The input is cast to the weight's type."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, activation: str | None = None):
        super().__init__()
        self.dtype, self.activation = weight.dtype, activation
        self.packed = weight.is_cpu and prefers_onednn(weight.dtype)
        weight = weight.detach().contiguous()
        self.matrix = (
            torch.ops.mkldnn._reorder_linear_weight(weight, 1024) if self.packed else weight
        )
        self.offset = None if bias is None else bias.detach().to(weight)

    def forward(self, inputs: Tensor) -> Tensor:
        function, fused, variant = ACTIVATIONS[self.activation]
        inputs = inputs.to(self.dtype)
        if self.packed:
            return onednn_linear(inputs, self.matrix, self.offset, fused, variant)
        return function(functional.linear(inputs, self.matrix, self.offset))


def onednn_linear(
    inputs: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    fused: str = "none",
    variant: str = "",
) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, fused, [], variant)


def linear(inputs: Tensor, weight: Tensor) -> Tensor:
    """inputs @ weight.T, for a weight that is used once."""
    if inputs.is_cpu and prefers_onednn(inputs.dtype):
        return onednn_linear(inputs.contiguous(), weight.contiguous())
    return functional.linear(inputs, weight)


def prefers_onednn(dtype: torch.dtype) -> bool:
    """It loses only to a clear win, so that noise does not change the rounding between jobs."""
    return onednn_speedup(dtype) > 0.5


@cache
def onednn_speedup(dtype: torch.dtype) -> float:
    """Over torch's default fp32 product: about 2 on AMD, where that one leaves AVX-512 unused."""
    matrix = torch.ones(512, 512)
    typed = matrix.to(dtype)
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(typed, 1024)
        onednn = seconds(lambda: onednn_linear(typed, packed))
    except (RuntimeError, AttributeError):  # Not built in, or not for this type on this CPU.
        return 0.0
    return seconds(lambda: functional.linear(matrix, matrix)) / onednn


def seconds(work: Callable[[], object]) -> float:
    """The best of several tries on one thread, whose CPU time a busy machine hardly moves."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return min(timeit.repeat(work, timer=time.thread_time, repeat=5, number=1))
    finally:
        torch.set_num_threads(threads)
