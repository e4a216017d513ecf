"""Suggest the next token, or draw a whole continuation."""

import numpy as np

from inference.ngram.arrays import Ids
from inference.ngram.model import Model


def suggest(model: Model, context: Ids, top: int) -> list[tuple[int, float]]:
    """The `top` best (token id, score) pairs. Tokens that the model rules out are left out."""
    scores = model.distribution(context)
    best = np.argsort(-scores, kind="stable")[:top]
    return [(int(token), float(scores[token])) for token in best if scores[token] > 0]


def sample(model: Model, prompt: Ids, length: int, seed: int, context: int) -> list[int]:
    """Draw tokens in proportion to their scores, each seeing up to `context` tokens before it.

    Stops early where nothing can follow, as for MLE after an unseen context.
    """
    generator = np.random.default_rng(seed)
    tokens = [int(token) for token in prompt]
    for _ in range(length):
        scores = model.distribution(tokens[max(0, len(tokens) - context) :])
        if not scores.any():
            break
        tokens.append(int(generator.choice(len(scores), p=scores / scores.sum())))
    return tokens[len(prompt) :]
