"""Generated sums for a grid of n-gram baselines: what the Baselines page reads at scale."""

from itertools import product

import numpy as np

from inference.ngram import SMOOTHINGS
from ingest.languages import choose_languages
from warehouse import schemas
from warehouse.parts import Label
from warehouse.runs import StoredRun

ORDERS, DEPTHS, TOKEN_TYPES = range(1, 7), range(1, 13), 30_000


def write_baselines(run: StoredRun, language: str, random: np.random.Generator) -> None:
    files = [row["file_id"] for row in run.rows(schemas.SCORED_FILES, language, ["file_id"])]
    key = {"run": run.name, "language": language}
    sums = {"file_id": files, "predictions": 1000, "bytes": 3000}

    def label(name: str) -> Label:
        return Label(language, (name,), training="generated")

    with run.stage("training") as part:
        file = {"file_id": "generated", "path": "generated", "repository": None, "split": "train"}
        part.append(schemas.TRAINING_FILES, key | file | {"content": "", "token_ids": [[0]]})
        run.publish(part, label(language))
    for smoothing, order in product(SMOOTHINGS, ORDERS):
        named = {**key, "baseline": f"{smoothing}-{order}"}
        settings = {"smoothing": smoothing, "ngram_order": order, "training_tokens": 5_000_000}
        tuned = {"k": None, "k_given": False, "weights": None}
        by_tier = random.normal(2000 - 160 * order, 100, (len(files), 3))
        hits = random.binomial(300, 0.1 + 0.07 * order, (len(files), 3))
        scores = {
            "loss": by_tier.sum(1),
            "hits": hits.sum(1),
            "tier_losses": by_tier,
            "tier_hits": hits,
        }
        overlap = {"depth": DEPTHS, "syntax": "identifier", "model_hits": 1000, "shared": 400}
        overlap["whitespace"] = False
        with run.stage("baselines") as part:
            part.append(schemas.NGRAM_BASELINES, named | settings | tuned)
            part.append(schemas.NGRAM_FILES, named | sums | scores)
            part.append(schemas.NGRAM_OVERLAP, named | overlap)
            run.publish(part, label(f"{smoothing}-{order}"))
    with run.stage("counts") as part:
        ranks = np.arange(1, TOKEN_TYPES + 1)
        part.append(
            schemas.NGRAM_UNIGRAMS, key | {"token_id": ranks, "occurrences": 500_000 // ranks}
        )
        for order in range(1, 6):
            part.append(schemas.NGRAM_SAMPLES, key | {"ngram_order": order, "text": "generated"})
        place = {"example": 1, "prompt": "generated", "target_id": 1, "probability": 0.1}
        part.append(schemas.NGRAM_SUGGESTIONS, key | place | {"rank": [1, 2], "token_id": [1, 2]})
        run.publish(part, label(language))
    with run.stage("transfer") as part:
        for trained in choose_languages(None):
            losses = {"train_language": trained.name, "loss": random.normal(5000, 300, len(files))}
            part.append(schemas.NGRAM_TRANSFER, key | sums | losses)
        run.publish(part, label(language))
