"""Matrix products through the quickest kernel that the machine has."""

import time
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


@cache
def prefers_onednn(dtype: torch.dtype) -> bool:
    """oneDNN is twice as fast as the default on AMD, and about level on Intel.

    It loses only to a clear win, so that noise does not change the rounding between two jobs.
    """
    matrix = torch.ones(512, 512, dtype=dtype)
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(matrix, 1024)
        onednn = seconds(lambda: onednn_linear(matrix, packed))
    except (RuntimeError, AttributeError):  # Not built in, or not for this type on this CPU.
        return False
    return onednn < 2 * seconds(lambda: functional.linear(matrix, matrix))


def seconds(work: Callable[[], object]) -> float:
    """The best of several tries, in this thread's CPU time, which a busy machine moves least."""
    durations = []
    for _ in range(5):
        start = time.thread_time()
        work()
        durations.append(time.thread_time() - start)
    return min(durations)
