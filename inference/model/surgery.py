"""Swaps a block's slow parts for equal, faster ones."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from inference.model import anatomy
from inference.model.backend import Backend
from inference.model.products import Product, WidenedProduct
from inference.model.tensor_cores import GeluProduct, SplitProduct


def swap_products(module: Any, dtype: torch.dtype, device: torch.device, backend: Backend) -> None:
    """Only products take `dtype`. Norms, routers and the residual stream stay in fp32."""
    activations = _take_activations(module)
    for name, child in module.named_children():
        if (weight := anatomy.linear_weight(child)) is not None:
            weight, onednn = weight.to(device, dtype), backend.uses_onednn(dtype)
            kind = WidenedProduct if backend.widened else Product
            setattr(module, name, kind(weight, child.bias, activations.get(name), onednn=onednn))
        elif anatomy.is_experts(child) and dtype != torch.float32:
            setattr(module, name, NarrowExperts(child, dtype, device))
        else:
            swap_products(child, dtype, device, backend)


def tuned_twin(module: Any, backend: Backend) -> Any:
    """A copy with a GPU's quicker products. It shares every weight with `module`."""
    if isinstance(module, Product):
        if backend.split:
            return SplitProduct(module, keeps_weights=False)
        return GeluProduct(module) if backend.gelu and GeluProduct.suits(module) else module
    twin = copy.copy(module)
    children = [(name, child) for name, child in module._modules.items() if child is not None]
    twin._modules = module._modules | {name: tuned_twin(child, backend) for name, child in children}
    return twin


def _take_activations(module: Any) -> dict[str, str]:
    """Removes those that a product can apply itself. Gives them by the linear layer's name."""
    taken = {}
    for linear, activation in anatomy.ACTIVATED:
        kind = anatomy.ACTIVATIONS.get(type(getattr(module, activation, None)).__name__)
        if kind and anatomy.linear_weight(getattr(module, linear, None)) is not None:
            taken[linear] = kind
            setattr(module, activation, nn.Identity())
    return taken


class NarrowExperts(nn.Module):
    """A mixture's experts in 16 bits. They are no child module, so casting the model skips them."""

    def __init__(self, experts: nn.Module, dtype: torch.dtype, device: torch.device) -> None:
        super().__init__()
        self.dtype, self._forward = dtype, experts.to(device, dtype).forward

    def forward(self, states: Tensor, *routing: Any, **options: Any) -> Tensor:
        return self._forward(states.to(self.dtype), *routing, **options).to(states.dtype)
