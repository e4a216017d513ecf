"""Matrix products through torch's own kernel or oneDNN's."""

from collections.abc import Callable
from functools import partial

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

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        activation: str | None = None,
        *,
        onednn: bool,
    ) -> None:
        super().__init__()
        self.dtype, self.activation, self.onednn = weight.dtype, activation, onednn
        weight = weight.detach().contiguous()
        # These are no parameters, so casting the model leaves them as they are.
        self.matrix = torch.ops.mkldnn._reorder_linear_weight(weight, 1024) if onednn else weight
        self.offset = None if bias is None else bias.detach().to(weight)

    def forward(self, inputs: Tensor) -> Tensor:
        function, fused, variant = ACTIVATIONS[self.activation]
        inputs = inputs.to(self.dtype)
        if self.onednn:
            return onednn_linear(inputs, self.matrix, self.offset, fused, variant)
        return function(functional.linear(inputs, self.matrix, self.offset))


class WidenedProduct(Product):
    """For a CPU with no 16-bit products. Weights stay narrow, and are widened for each call."""

    FEWEST_ROWS = 16  # Fewer would not repay that.

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.shape[:-1].numel() < self.FEWEST_ROWS:
            return super().forward(inputs)
        offset = None if self.offset is None else self.offset.float()
        sums = functional.linear(inputs.to(self.dtype).float(), self.matrix.float(), offset)
        return ACTIVATIONS[self.activation][0](sums).to(self.dtype)


def onednn_linear(
    inputs: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    fused: str = "none",
    variant: str = "",
) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, fused, [], variant)


def linear(inputs: Tensor, weight: Tensor, *, onednn: bool) -> Tensor:
    """inputs @ weight.T, for a weight that is used once."""
    if onednn:
        return onednn_linear(inputs.contiguous(), weight.contiguous())
    return functional.linear(inputs, weight)
