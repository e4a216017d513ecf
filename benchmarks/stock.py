"""The stock loop: plain transformers and the tuned-lens library, as a researcher would write it.

The tests hold depthlens to its results, and the benchmarks compare with its speed. It shares no
code with depthlens.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


@torch.no_grad()
def stock_windows(
    model: Any, lens: Any, spans: torch.Tensor, rows: int, threshold: float = 0.9
) -> dict[str, np.ndarray]:
    """`spans` [B, context + 1] are windows, each with the token after it. Gives [B, rows, ...]."""
    output = model(
        spans[:, :-1], output_attentions=True, output_hidden_states=True, use_cache=False
    )
    columns = _predictions(output, lens, spans, rows)
    first = torch.stack([layer[..., 0] for layer in output.attentions], dim=1)  # [B, L, H, T]
    seen = torch.arange(1, first.shape[-1] + 1, device=first.device)
    ratios = (first >= threshold).cumsum(-1) / seen
    columns["ratios"] = ratios[..., -rows:].permute(0, 3, 1, 2)
    columns["weights"] = first[..., -rows:].permute(0, 3, 1, 2).float()
    return {name: values.cpu().numpy() for name, values in columns.items()}


@torch.no_grad()
def sdpa_windows(model: Any, lens: Any, spans: torch.Tensor, rows: int) -> dict[str, np.ndarray]:
    """Plain transformers at its best, for a model loaded with SDPA. It gives no attention."""
    output = model(spans[:, :-1], output_hidden_states=True, logits_to_keep=rows, use_cache=False)
    return {name: x.cpu().numpy() for name, x in _predictions(output, lens, spans, rows).items()}


@contextmanager
def head_switched_off(model: Any, layer: int, head: int) -> Iterator[None]:
    """Its output is zero. Layers count from 1, and heads from 0."""
    names = ("attn.c_proj", "o_proj", "out_proj", "self_attn.dense")
    projection = [part for name, part in model.named_modules() if name.endswith(names)][layer - 1]

    def zero(_: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        outputs = inputs[0].unflatten(-1, (model.config.num_attention_heads, -1)).clone()
        outputs[..., head, :] = 0
        return outputs.flatten(-2)

    with projection.register_forward_pre_hook(zero):
        yield


def _predictions(output: Any, lens: Any, spans: torch.Tensor, rows: int) -> dict[str, torch.Tensor]:
    logprobs = output.logits[:, -rows:].float().log_softmax(-1)
    target = logprobs.gather(-1, spans[:, -rows:, None])
    inner = output.hidden_states[1:-1]  # The first is the embeddings, the last already normed.
    guesses = [lens(states[:, -rows:], k).argmax(-1) for k, states in enumerate(inner, start=1)]
    highest, predicted = logprobs.max(-1)
    return {
        "layer_ids": torch.stack([*guesses, predicted], dim=-1),
        "probability": highest.exp(),
        "target_logprob": target[..., 0],
        "target_rank": (logprobs > target).sum(-1) + 1,
    }
