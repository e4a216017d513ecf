"""For comparing a model before and after it is changed, on a few tokens."""

from typing import Any

import torch
from torch import Tensor

from inference.model.support import longest_context

TRIAL_TOKENS = 16


def trial_ids(config: Any) -> Tensor:
    """One short window [1, T] of unlike tokens."""
    length = min(TRIAL_TOKENS, longest_context(config) or TRIAL_TOKENS)
    return (torch.arange(length)[None] * 37 + 11) % config.get_text_config().vocab_size


def relative_error(actual: Tensor, expected: Tensor) -> float:
    actual, expected = actual.to(expected.device).float(), expected.float()
    return float((actual - expected).norm() / expected.norm())
