"""Mixtures in which each order, from the highest down, takes its weight of the mass still left.

An order whose context is unseen takes nothing. What remains goes to a base distribution.
"""

import numpy as np
from numpy.typing import NDArray

from inference.ngram.arrays import Floats

TOLERANCE = 1e-5
MAX_ITERATIONS = 500


def shares(weights: Floats, seen: NDArray[np.bool_]) -> Floats:
    """[1 + orders, targets]: the base's share of the mass, then each order's."""
    result = np.ones((len(weights) + 1, seen.shape[1]))
    for level in reversed(range(len(weights))):
        result[level + 1] = result[0] * weights[level] * seen[level]
        result[0] -= result[level + 1]
    return result


def fit_weights(base: Floats, frequencies: Floats, seen: NDArray[np.bool_]) -> tuple[float, ...]:
    """The weights under which held-out targets are most likely, by expectation-maximisation."""
    components = np.vstack([base, frequencies])
    weights = np.full(len(frequencies), 0.5)
    for _ in range(MAX_ITERATIONS):
        credit = shares(weights, seen) * components
        credit /= credit.sum(axis=0)
        taken = credit[1:].sum(axis=1)
        offered = (np.cumsum(credit, axis=0)[1:] * seen).sum(axis=1)
        # One imagined target on either side keeps weights off 0 and 1, however little is held out.
        weights, previous = (taken + 1) / (offered + 2), weights
        if np.abs(weights - previous).max() < TOLERANCE:
            break
    return tuple(weights.tolist())
