"""Swaps a block's slow parts for equal, faster ones."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from inference.model import anatomy
from inference.model.products import Product


def swap_linear_layers(module: Any, dtype: torch.dtype, device: torch.device) -> None:
    """Only products take `dtype`. Norms and the residual stream stay in fp32."""
    activations = {}
    for linear, activation in anatomy.ACTIVATED:
        fused = anatomy.ACTIVATIONS.get(type(getattr(module, activation, None)).__name__)
        if fused and type(getattr(module, linear, None)) in (nn.Linear, Conv1D):
            activations[linear] = fused
            setattr(module, activation, nn.Identity())
    for name, child in module.named_children():
        if type(child) in (nn.Linear, Conv1D):
            weight = child.weight.T if isinstance(child, Conv1D) else child.weight
            setattr(
                module, name, Product(weight.to(device, dtype), child.bias, activations.get(name))
            )
        else:
            swap_linear_layers(child, dtype, device)


class LastRows(nn.Module):
    """Runs the last block's MLP on the predicting rows alone. Nothing reads the others."""

    def __init__(self, mlp: nn.Module) -> None:
        super().__init__()
        self.mlp, self.rows = mlp, 1

    def forward(self, states: Tensor) -> Tensor:
        output = self.mlp(states[:, -self.rows :].contiguous())
        return nn.functional.pad(output, (0, 0, states.shape[1] - self.rows, 0))
