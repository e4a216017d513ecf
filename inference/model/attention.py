"""Causal attention for any architecture, which also reports what goes to the first token."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from transformers import AttentionInterface

from inference.model import kernels
from inference.model.products import onednn_speedup

NAME = "depthlens"
# Called per layer with query, key [B, H, T, D], the scale, and null weights [B, H, T].
Observer = Callable[[Tensor, Tensor, float, Tensor], None]


def register() -> str:
    AttentionInterface.register(NAME, _attention)
    return NAME


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    observer: Observer,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if attention_mask is not None or not getattr(module, "is_causal", True):
        raise NotImplementedError("its attention is not plainly causal")
    if any(options.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("it caps or biases its attention scores")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    query, key = query.to(value.dtype), key.to(value.dtype)
    kernel = kernels.tiled if query.is_cpu and onednn_speedup(query.dtype) > 1.4 else kernels.fused
    output, null_weights = kernel(query, key, value, scale)
    observer(query, key, scale, null_weights)
    return output, None
