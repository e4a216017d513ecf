"""An fp16 product that writes only the best logit of each tile. It needs Triton."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import pad

ROWS, TOKENS, FEATURES = 128, 256, 64  # Of a tile.
LAUNCH = {"num_warps": 8, "num_stages": 3}


@triton.jit
def best_of_tiles(
    states: tl.tensor,  # [N, WIDTH]
    weights: tl.tensor,  # [V, WIDTH]
    peaks: tl.tensor,  # [V / TOKENS, N]
    ids: tl.tensor,  # The same.
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    TOKENS: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    row, tile = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.program_id(1)
    place = tl.arange(0, TOKENS)
    weights += tile.to(tl.int64) * TOKENS * WIDTH
    logits = tl.zeros((ROWS, TOKENS), tl.float32)
    for start in range(0, WIDTH, FEATURES):
        feature = start + tl.arange(0, FEATURES)
        left = tl.load(states + row[:, None] * WIDTH + feature[None, :])
        right = tl.load(weights + place[None, :] * WIDTH + feature[:, None])
        logits = tl.dot(left, right, logits)
    peak = tl.max(logits, 1)
    first = tl.min(tl.where(logits == peak[:, None], place[None, :], TOKENS - 1), 1)
    cell = tile * tl.num_programs(0) * ROWS + row
    tl.store(peaks + cell, peak)
    tl.store(ids + cell, tile * TOKENS + first)


class TileArgmax:
    """Both sides are padded to whole tiles, so the kernel needs no masks."""

    def __init__(self, weights: Tensor, bias: Tensor | None) -> None:
        """`weights` are in fp16, for a multiple of `TOKENS` tokens."""
        if bias is not None:
            weights = torch.cat([weights, bias[:, None]], dim=1)
        self._weights = pad(weights, (0, -weights.shape[1] % FEATURES))

    def __call__(self, normed: Tensor) -> Tensor:
        (count, given), (tokens, width) = normed.shape, self._weights.shape
        # Added ones meet the bias, or zeros.
        states = pad(normed.half(), (0, width - given, 0, -count % ROWS), value=1.0).contiguous()
        peaks = normed.new_empty(tokens // TOKENS, len(states))
        ids = torch.empty_like(peaks, dtype=torch.int32)
        with torch.cuda.device_of(normed):
            launch = best_of_tiles[len(states) // ROWS, len(peaks)]
            launch(states, self._weights, peaks, ids, width, ROWS, TOKENS, FEATURES, **LAUNCH)
        return ids.gather(0, peaks.argmax(0, keepdim=True))[0, :count].long()
