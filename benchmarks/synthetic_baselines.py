"""Generated sums for a grid of n-gram baselines: what the Baselines page reads at scale."""

from itertools import product

import numpy as np

from inference.ngram import SMOOTHINGS
from ingest.languages import choose_languages
from warehouse import schemas
from warehouse.runs import StoredRun

ORDERS, DEPTHS, TOKEN_TYPES = range(1, 7), range(1, 13), 30_000


def write_baselines(run: StoredRun, language: str, random: np.random.Generator) -> None:
    files = [row["file_id"] for row in run.rows(schemas.SCORED_FILES, language, ["file_id"])]
    key = {"run": run.name, "language": language}
    sums = {"file_id": files, "predictions": 1000, "bytes": 3000}
    for smoothing, order in product(SMOOTHINGS, ORDERS):
        named = {**key, "baseline": f"{smoothing}-{order}"}
        settings = {"smoothing": smoothing, "ngram_order": order, "training_tokens": 5_000_000}
        tuned = {"k": None, "k_given": False, "weights": None}
        scores = {
            "loss": random.normal(6000 - 500 * order, 300, len(files)),
            "hits": random.binomial(1000, 0.1 + 0.07 * order, len(files)),
        }
        overlap = {"depth": DEPTHS, "syntax": "identifier", "model_hits": 1000, "shared": 400}
        with run.warehouse.stage("baselines") as part:
            part.append(schemas.NGRAM_BASELINES, named | settings | tuned)
            part.append(schemas.NGRAM_FILES, named | sums | scores)
            part.append(schemas.NGRAM_OVERLAP, named | overlap)
            run.publish(part, f"{language}.{smoothing}-{order}")
    with run.warehouse.stage("counts") as part:
        ranks = np.arange(1, TOKEN_TYPES + 1)
        part.append(
            schemas.NGRAM_UNIGRAMS, key | {"token_id": ranks, "occurrences": 500_000 // ranks}
        )
        run.publish(part, f"{language}.0")
    with run.warehouse.stage("transfer") as part:
        for trained in choose_languages(None):
            losses = {"train_language": trained.name, "loss": random.normal(5000, 300, len(files))}
            part.append(schemas.NGRAM_TRANSFER, key | sums | losses)
        run.publish(part, f"{language}.0")
