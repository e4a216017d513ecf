"""What the Baselines page shows of the counts themselves: frequencies, suggestions, samples."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from depthlens.baselines import DEFAULT_ORDER, DEFAULT_SMOOTHING
from depthlens.baselines.training import TrainingSet
from inference.ngram import Counts, NgramSettings, build, sample, suggest
from ingest.tokens import Tokenizer
from warehouse import schemas

SAMPLE_TOKENS = 48
PROMPTS, PROMPT_TOKENS, SUGGESTIONS = 3, 16, 5


def example_rows(
    counts: Counts, training: TrainingSet, tokenizer: Tokenizer, seed: int
) -> Iterator[tuple[schemas.StoredTable, dict[str, Any]]]:
    seen = np.flatnonzero(counts.unigrams)
    yield schemas.NGRAM_UNIGRAMS, {"token_id": seen, "occurrences": counts.unigrams[seen]}

    for order in range(1, DEFAULT_ORDER + 1):
        drawn = sample(build(counts, NgramSettings("mle", order)), [], SAMPLE_TOKENS, seed, order)
        yield schemas.NGRAM_SAMPLES, {"ngram_order": order, "text": tokenizer.decode(drawn)}

    model = build(counts, NgramSettings(DEFAULT_SMOOTHING, DEFAULT_ORDER))
    places = [
        (file.token_ids, position)
        for file in training.heldout[:PROMPTS]
        for position in range(PROMPT_TOKENS, len(file.token_ids))
        if tokenizer.token_bytes[file.token_ids[position]].strip()
    ]
    chosen = np.random.default_rng(seed).permutation(len(places))[:PROMPTS]
    for example, (ids, position) in enumerate((places[index] for index in chosen), start=1):
        prompt = ids[position - PROMPT_TOKENS : position]
        tokens, probabilities = zip(*suggest(model, prompt, SUGGESTIONS), strict=True)
        place = {"example": example, "prompt": tokenizer.decode(prompt), "target_id": ids[position]}
        ranked = {"rank": range(1, len(tokens) + 1), "token_id": tokens}
        yield schemas.NGRAM_SUGGESTIONS, {**place, **ranked, "probability": probabilities}
