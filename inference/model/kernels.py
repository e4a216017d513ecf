"""Causal attention kernels. Each gives the output [B, T, H, D] and null weights [B, H, T].

They take query [B, H, T, D] and key and value [B, G, T, D], where G divides H.
"""

import torch
from torch import Tensor

from inference.model.products import onednn_linear

TILE_ROWS = 256


def fused(query: Tensor, key: Tensor, value: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """A row's weight on the first token is exp(q·k₀·scale − logsumexp)."""
    if (group := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    output, logsumexp = _flash(query, key, value, scale)
    first_scores = (query.float() @ key[:, :, 0, :, None].float()).squeeze(-1) * scale
    return output.transpose(1, 2), (first_scores - logsumexp).exp().clamp(max=1)


def _flash(query: Tensor, key: Tensor, value: Tensor, scale: float) -> tuple[Tensor, Tensor]:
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


def tiled(query: Tensor, key: Tensor, value: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """A few rows of one head group at a time, so that scores stay in the CPU's cache.

    For CPUs on which oneDNN's products are much faster than those inside the fused kernel.
    """
    batch, heads, length, _ = query.shape
    groups = key.shape[1]
    rows = min(length, TILE_ROWS if groups == heads else TILE_ROWS // 2)
    # Heads that share keys become extra rows: [B·G, T, H/G, D].
    queries = query.unflatten(1, (groups, -1)).transpose(2, 3)
    queries = torch.mul(queries, scale, out=query.new_empty(queries.shape)).flatten(0, 1)
    keys, values = key.flatten(0, 1).contiguous(), value.flatten(0, 1).contiguous()
    future = torch.full((rows, rows), -torch.inf, dtype=query.dtype).triu(1)[:, None]
    outputs, nulls = [], []
    for own_queries, own_keys, own_values in zip(queries, keys, values, strict=True):
        for start in range(0, length, rows):
            stop = min(start + rows, length)
            count = stop - start
            scores = onednn_linear(own_queries[start:stop], own_keys[:stop])
            scores[..., start:].add_(future[:count, :, :count])
            weights = torch.softmax(scores, -1, out=scores)
            nulls.append(weights[..., 0].clone())
            outputs.append(onednn_linear(weights, own_values[:stop].T))
    output = torch.cat(outputs).view(batch, groups, length, -1).transpose(1, 2)
    null_weights = torch.cat(nulls).view(batch, groups, length, -1).transpose(2, 3)
    return output.reshape(batch, length, heads, -1), null_weights.flatten(1, 2).float()
