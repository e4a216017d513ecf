"""A short name for a set of weights. Runs and lenses store it, so it must never change."""

import hashlib
from collections.abc import Iterable

from torch import Tensor

SAMPLED_VALUES = 1021


def fingerprint(tensors: Iterable[Tensor]) -> str:
    """From the shapes and about a thousand values of each tensor, which any training moves."""
    digest = hashlib.sha256()
    for tensor in tensors:
        values = tensor.detach().flatten()
        odd_step = len(values) // SAMPLED_VALUES | 1  # An even one would keep to a few columns.
        digest.update(str(tuple(tensor.shape)).encode())
        digest.update(values[::odd_step].float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]
