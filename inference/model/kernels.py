"""Causal attention kernels. Each gives the output [B, T, H, D] and null weights [B, H, T].

They take query [B, H, T, D] and key and value [B, G, T, D], where G divides H. The value's D,
which is the output's, may be another than the query's.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from inference.model.products import onednn_linear

type Kernel = Callable[[Tensor, Tensor, Tensor, float], tuple[Tensor, Tensor]]
TILE_ROWS = 256


def fused(
    query: Tensor, key: Tensor, value: Tensor, scale: float, cudnn_length: int | None = None
) -> tuple[Tensor, Tensor]:
    """A row's weight on the first token is exp(q·k₀·scale − logsumexp).

    cuDNN makes a plan for each shape that it meets, so it gets windows of one length only.
    """
    if (group := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    by_cudnn = query.shape[2] == cudnn_length
    output, logsumexp = _flash(*_of_one_width(query, key, value), scale, by_cudnn)
    null_weights = (_first_scores(query, key) * scale - logsumexp).exp().clamp(max=1)
    return output[..., : value.shape[-1]].transpose(1, 2), null_weights


def widened(query: Tensor, key: Tensor, value: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """For a CPU with no 16-bit products."""
    output, null_weights = fused(query.float(), key.float(), value.float(), scale)
    return output.to(query.dtype), null_weights


def _first_scores(query: Tensor, key: Tensor) -> Tensor:
    """Compiled, multiplying and summing is one small kernel. Otherwise a product is quicker."""
    if torch.compiler.is_compiling():
        return (query.float() * key[:, :, :1].float()).sum(-1)
    return (query.float() @ key[:, :, 0, :, None].float()).squeeze(-1)


def _of_one_width(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As the fused operators need them, with each row in one piece. Added zeros change nothing."""
    width = max(query.shape[-1], value.shape[-1])
    if not query.is_cpu:
        width += -width % 8

    def padded(rows: Tensor) -> Tensor:
        if rows.shape[-1] < width:
            rows = pad(rows, (0, width - rows.shape[-1]))
        return rows if rows.stride(-1) == 1 else rows.contiguous()

    return padded(query), padded(key), padded(value)


def _flash(
    query: Tensor, key: Tensor, value: Tensor, scale: float, by_cudnn: bool
) -> tuple[Tensor, Tensor]:
    """The operators behind scaled_dot_product_attention, which itself drops the log-sum-exp."""
    aten, causal = torch.ops.aten, {"is_causal": True, "scale": scale}
    if query.is_cpu:
        return aten._scaled_dot_product_flash_attention_for_cpu(query, key, value, **causal)
    kind = query.device, query.dtype, query.shape[-1]
    if by_cudnn and _gpu_has("cudnn", *kind):
        output, logsumexp, *_ = aten._scaled_dot_product_cudnn_attention(
            query, key, value, None, True, **causal
        )
        return output, logsumexp.reshape(query.shape[:3])
    if _gpu_has("flash", *kind):
        return aten._scaled_dot_product_flash_attention(query, key, value, **causal)[:2]
    output, padded, *_ = aten._scaled_dot_product_efficient_attention(
        query, key, value, None, True, **causal
    )
    return output, padded[..., : query.shape[2]]


@torch.compiler.assume_constant_result
def _gpu_has(operator: str, device: torch.device, dtype: torch.dtype, width: int) -> bool:
    """For heads of this type and width. It is asked outside any compiled graph."""
    rows = torch.empty(1, 1, 64, width, dtype=dtype, device=device)
    wanted = torch.backends.cuda.SDPAParams(rows, rows, rows, None, 0.0, True, False)
    return getattr(torch.backends.cuda, f"can_use_{operator}_attention")(wanted)


def tiled(
    query: Tensor, key: Tensor, value: Tensor, scale: float, unread: int = 0
) -> tuple[Tensor, Tensor]:
    """A few rows at a time, so that their scores stay in the CPU's cache.

    For CPUs on which oneDNN's products are much faster than those inside the fused kernel.
    The first `unread` rows may be left at zero.
    """
    batch, heads, length, _ = query.shape
    if batch > 1 and length < TILE_ROWS:  # Many small products would not repay their calls.
        return fused(query, key, value, scale)
    groups, rows = key.shape[1], min(length, TILE_ROWS)
    # Heads that share keys become extra rows: [B·G, T, H/G, D].
    queries = query.unflatten(1, (groups, -1)).transpose(2, 3)
    queries = torch.mul(queries, scale, out=query.new_empty(queries.shape)).flatten(0, 1)
    keys, values = key.flatten(0, 1).contiguous(), value.flatten(0, 1).contiguous()
    output = query.new_empty(*queries.shape[:-1], values.shape[-1])
    null_weights = torch.empty(queries.shape[:-1])
    future = torch.full((rows, rows), -torch.inf, dtype=query.dtype).triu(1)[:, None]
    together = 1 if query.dtype == torch.float32 else groups
    output[:, :unread], null_weights[:, :unread] = 0, 0
    for start in range(unread, length, rows):
        stop = min(start + rows, length)
        mask = future[: stop - start, :, : stop - start]
        tile = [tensor[:, start:stop] for tensor in (queries, output, null_weights)]
        seen = [keys[:, :stop], values[:, :stop].mT]
        for q, out, null, k, v in zip(*(t.split(together) for t in tile + seen), strict=True):
            scores = _product(q, k)
            scores[..., start:].add_(mask)
            weights = torch.softmax(scores, -1, out=scores)
            null.copy_(weights[..., 0])
            out.copy_(_product(weights, v))
    output = output.view(batch, groups, length, -1).transpose(1, 2)
    null_weights = null_weights.view(batch, groups, length, -1).transpose(2, 3)
    return output.reshape(batch, length, heads, -1), null_weights.flatten(1, 2)


def attention_rows(query: Tensor, key: Tensor, scale: float, rows: Tensor) -> Tensor:
    """The weights [H, N, T] of N chosen rows, from one window's query [H, T, D] and key."""
    keys = key.repeat_interleave(len(query) // len(key), dim=0)
    scores = query[:, rows].float() @ keys.float().mT * scale
    future = torch.arange(key.shape[1], device=rows.device) > rows[:, None]
    return scores.masked_fill_(future, -torch.inf).softmax(-1)


def _product(left: Tensor, right: Tensor) -> Tensor:
    """[G, R, H/G, K] by [G, N, K]. A batched product reaches oneDNN only in 16 bits."""
    if len(right) == 1:
        return onednn_linear(left, right[0])
    return (left.flatten(1, 2) @ right.mT).unflatten(1, left.shape[1:3])
