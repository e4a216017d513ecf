"""Causal attention that also tells how much each row puts on the first token.

That weight is exp(q·k₀·scale − logsumexp), and fused kernels return the log-sum-exp, so no
attention matrix is built.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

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
    output, null_weights = fused_attention(query, key, value, scale)
    observer(query, key, scale, null_weights)
    return output, None


def fused_attention(
    query: Tensor, key: Tensor, value: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    """The output [B, T, H, D] and the null weights [B, H, T]."""
    if (group := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    output, logsumexp = _kernel(query, key, value, scale)
    first_scores = (query.float() @ key[:, :, 0, :, None].float()).squeeze(-1) * scale
    return output.transpose(1, 2), (first_scores - logsumexp).exp().clamp(max=1)


def _kernel(query: Tensor, key: Tensor, value: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """The operators behind scaled_dot_product_attention, which itself drops the log-sum-exp."""
    aten, causal = torch.ops.aten, {"is_causal": True, "scale": scale}
    if query.is_cpu:
        return aten._scaled_dot_product_flash_attention_for_cpu(query, key, value, **causal)
    wanted = torch.backends.cuda.SDPAParams(query, key, value, None, 0.0, True, False)
    if query.shape[-1] % 8 == 0 and torch.backends.cuda.can_use_flash_attention(wanted):
        return aten._scaled_dot_product_flash_attention(query, key, value, **causal)[:2]
    output, padded, *_ = aten._scaled_dot_product_efficient_attention(
        query, key, value, None, True, **causal
    )
    return output, padded[..., : query.shape[2]]
