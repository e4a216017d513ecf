"""Suggest the next token, draw a whole continuation, or complete units greedily."""

import math
from collections.abc import Sequence

import numpy as np

from inference.completion.units import Completion
from inference.ngram.arrays import Ids
from inference.ngram.model import Model
from inference.ngram.targets import Targets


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


def complete(model: Model, contexts: Sequence[Ids], completions: Sequence[Completion]) -> None:
    """Write each completion after its context. They all take their steps together."""
    limit = max(each.ending.token_limit for each in completions)
    lengths = np.array([len(context) for context in contexts])
    texts = np.zeros((len(contexts), lengths.max() + limit), np.int64)
    for text, context in zip(texts, contexts, strict=True):
        text[: len(context)] = context
    live = np.arange(len(texts))
    while len(live):
        # Side by side, the texts are one file in which no context reaches into the text before.
        ends = np.arange(len(live)) * texts.shape[1] + lengths[live]
        tokens = model.predict([Targets(texts[live].ravel(), ends, lengths[live])]).predicted_ids
        texts[live, lengths[live]] = tokens
        lengths[live] += 1
        for each, token in zip(live.tolist(), tokens.tolist(), strict=True):
            completions[each].write(token, probability=math.nan)
        live = live[[not completions[each].is_finished for each in live.tolist()]]
