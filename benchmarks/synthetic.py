"""Write a warehouse of generated predictions, to time views and pages at any size.

python -m benchmarks.synthetic DIR PREDICTIONS [--run NAME]

Every run holds the same files, so that two can be compared. The numbers are plausible in shape
and say nothing about any model.
"""

import argparse
import hashlib
import string
import zlib
from datetime import datetime
from functools import cache
from itertools import batched, islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.synthetic_baselines import write_baselines
from benchmarks.synthetic_completions import write_completions
from benchmarks.synthetic_heads import write_heads
from depthlens.api.heads import CLUSTERS
from depthlens.head_studies.clusters import store_clusters
from depthlens.scoring.tags import store_tags, tag_patterns
from ingest.languages import LANGUAGES
from warehouse import schemas
from warehouse.compaction import merge_small_parts
from warehouse.layout import LENSES, Warehouse
from warehouse.parts import Label
from warehouse.preparing import prepare
from warehouse.runs import StoredRun
from warehouse.shelves import Shelf

NAMES = [name for name, language in LANGUAGES.items() if language.default]
LAYERS, HEADS, VOCABULARY = 12, 12, 50_000
CONTEXT, TARGETS, FILES_PER_PART = 1024, 1000, 60
WHEN = datetime(2027, 1, 1)
# The most frequent tokens, by syntax class and category. Made-up words fill the vocabulary.
FREQUENT = {
    ("whitespace", "punctuation"): [" ", "\n", "    ", "\t"],
    ("punctuation", "punctuation"): ["(", ")", ".", ",", ";", " {", "}", "_", "[", "]", ");"],
    ("operator", "punctuation"): [" =", " +", " <", " ==", "->"],
    ("keyword", "common_structure"): [" if", "if", " return", " for", " else"],
    ("keyword", "language_defined"): [" new", " func", " def", " val", "end"],
    ("type", "language_defined"): [" int", " String"],
    ("number", "user_defined"): [" 0", " 1", "2"],
    ("string", "user_defined"): [' "', '"'],
}


class Vocabulary:
    def __init__(self) -> None:
        rows = [(text, *kind) for kind, texts in FREQUENT.items() for text in texts]
        words = product(["", " "], *[string.ascii_lowercase] * 3, "aeiou")
        made_up = ("".join(letters) for letters in islice(words, 0, None, 3))
        rows += [(word, "identifier", "user_defined") for word in made_up]
        self.text, self.syntax, self.category = map(pa.array, zip(*rows[:VOCABULARY], strict=True))
        self.bytes = np.array([len(row[0]) for row in rows[:VOCABULARY]], np.int16)
        weights = 1 / np.arange(1, VOCABULARY + 1) ** 1.1
        self._cumulative = np.cumsum(weights) / weights.sum()

    def draw(self, random: np.random.Generator, *shape: int) -> np.ndarray:
        """Token ids by Zipf's law."""
        return np.searchsorted(self._cumulative, random.random(shape)).astype(np.int32)


def write_run(
    warehouse: Warehouse,
    predictions: int,
    name: str = "synthetic",
    files_per_part: int = FILES_PER_PART,
    baselines: bool = True,
) -> None:
    """The size is rounded up to whole files, equally many in each language.

    Parts are published and merged as a job does it.
    """
    prepare(warehouse)
    run, vocabulary = StoredRun(warehouse, name), _vocabulary()
    _write_record(run, vocabulary)
    files = -(-predictions // (TARGETS * len(NAMES)))
    for language in NAMES:
        _write_draw(run, language, files)
        model = np.random.default_rng(zlib.crc32(f"{name} {language}".encode()))
        drawn = run.rows(schemas.DRAWN_FILES, language)
        for batch in batched(drawn, files_per_part, strict=False):
            _write_scores(run, language, list(batch), model)
            merge_small_parts(run, "scores", language)
        if baselines:
            write_baselines(run, language, model)
            write_heads(run, language, model)
            write_completions(run, language, model)
    store_clusters(run, CLUSTERS, seed=0)


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary()


def _write_draw(run: StoredRun, language: str, files: int) -> None:
    code, file_ids = np.random.default_rng(zlib.crc32(language.encode())), []
    key = {"run": run.name, "language": language, "draw": 1, "draw_id": "1"}
    origin = {"source": "generated", "source_revision": None, "source_stamp": None}
    counts = {"files_wanted": files, "files_drawn": files, "drawn_at": WHEN}
    with run.stage("draws") as part:
        part.append(schemas.DRAWS, key | origin | counts | {"label": LANGUAGES[language].label})
        paths = [f"other/file{number}" for number in range(20_000)]
        part.append(schemas.SKIPPED_FILES, key | {"path": paths, "reason": "not drawn"})
        for number in range(files):
            file = _file(_vocabulary().draw(code, CONTEXT + TARGETS), number, _vocabulary())
            part.append(schemas.DRAWN_FILES, key | file)
            file_ids.append(file["file_id"])
        run.publish(part, Label(language, tuple(file_ids), files_so_far=files))


def _write_scores(
    run: StoredRun, language: str, files: list[dict[str, Any]], model: np.random.Generator
) -> None:
    machine = {"device": "none", "versions": "generated", "backend": None, "scored_at": WHEN}
    with run.stage("scores") as part:
        for file in files:
            key = {name: file[name] for name in ("run", "language", "file_id", "repository")}
            targets = np.array(file["token_ids"][CONTEXT:], np.int32)
            part.append(schemas.PREDICTIONS, key | _predictions(targets, _vocabulary(), model))
            part.append(schemas.HEADS, key | _heads(model))
            part.append(schemas.SCORED_FILES, key | machine | {"predictions": TARGETS})
        run.publish(part, Label(language, tuple(file["file_id"] for file in files)))


def _write_record(run: StoredRun, vocabulary: Vocabulary) -> None:
    names = ["model", "tokenizer", "model_revision", "model_fingerprint", "tokenizer_fingerprint"]
    record = {
        **dict.fromkeys(names, "generated"),
        **dict.fromkeys(["lens", "lens_fingerprint"], "generated"),
        **{"layers": LAYERS, "heads": HEADS, "context": CONTEXT, "predictions_per_file": TARGETS},
        **{"stride": 1, "precision": "fp32", "seed": 0, "null_threshold": 0.9, "created_at": WHEN},
        **{"start_token": None, "min_context": CONTEXT, "keep_comments": False},
        **dict.fromkeys(["excluded_source", "base_run", "fill", "mean_source"]),
        **{name: [[]] for name in ("ablated_heads", "skipped_layers", "mean_files")},
    }
    tokens = {"token_id": range(VOCABULARY), "token": vocabulary.text, "bytes": vocabulary.bytes}
    patterns = tag_patterns([("first", "project0/"), ("odd", "*[13579]")])
    with run.stage("record") as part:
        part.append(schemas.RUNS, {"run": run.name, **record})
        part.append(schemas.TOKENS, {"run": run.name, **tokens})
        run.publish(part, Label(keys=("record",), identity=run.name), "0")
    store_tags(run, patterns)
    of_lens = ("model", "model_fingerprint", "lens", "lens_fingerprint")
    _write_cards(run.warehouse, {name: record[name] for name in of_lens})


def _write_cards(warehouse: Warehouse, record: dict[str, Any]) -> None:
    lenses = Shelf(warehouse, LENSES)
    size = {"source": "generated", "files": 8, "tokens": 1024, "checked_at": datetime.now()}
    falling = np.linspace(1, 0.1, LAYERS - 1)
    scores = {"kl": falling, "logit_kl": 2 * falling, "layer": range(1, LAYERS)}
    scores |= {"agreement": 1 - falling / 2, "logit_agreement": 1 - falling}
    with lenses.stage("cards") as part:
        for language in NAMES:
            part.append(schemas.LENS_CARDS, record | size | scores | {"language": language})
        lenses.publish(part, Label())


def _file(ids: np.ndarray, number: int, vocabulary: Vocabulary) -> dict[str, Any]:
    content = "".join(vocabulary.text.take(ids).to_pylist())
    return {
        "file_id": hashlib.sha256(content.encode()).hexdigest()[:16],
        "path": f"project{number // 4}/file{number}",
        "repository": f"project{number // 4}",
        "content": content,
        "token_ids": ids[None],
        "tags": [[]],
        "slice_start": 0,
        "targets": TARGETS,
    }


def _predictions(
    targets: np.ndarray, vocabulary: Vocabulary, random: np.random.Generator
) -> dict[str, Any]:
    ease = random.normal(0.85, 0.06) - 0.06 * np.log1p(targets)  # Rare tokens are harder.
    ease -= 0.7 * (targets % 3 == 2)  # Some frequent ones are too, so best and worst differ.
    probability = np.clip(ease + random.normal(0, 0.2, TARGETS), 0.02, 0.999).astype(np.float32)
    correct = random.random(TARGETS) < probability
    guesses = vocabulary.draw(random, TARGETS)
    predicted = np.where(correct, targets, (guesses + (guesses == targets)) % VOCABULARY)
    depth = 1 + random.binomial(LAYERS - 1, (1 - probability) ** random.uniform(0.1, 2, TARGETS))
    # As in real runs, about one prediction in twenty is a mistake of depth 1.
    depth[~correct & (targets % 3 == 2) & (random.random(TARGETS) < 0.15)] = 1
    early = vocabulary.draw(random, TARGETS, 3).repeat(LAYERS // 3, axis=1)
    early = (early + (early == predicted[:, None])) % VOCABULARY
    layer_ids = np.where(np.arange(1, LAYERS + 1) < depth[:, None], early, predicted[:, None])
    weights = random.random((TARGETS, LAYERS), np.float32) * _null_level().astype(np.float32)
    ratios = np.round(weights**2 * CONTEXT) / CONTEXT
    missed = (1 - probability) * random.uniform(1e-4, 0.02, TARGETS)
    return {
        "position": np.arange(CONTEXT, CONTEXT + TARGETS),
        "context_length": CONTEXT,
        "target_id": targets,
        "target": vocabulary.text.take(targets),
        "target_bytes": vocabulary.bytes[targets],
        "predicted_id": predicted,
        "predicted": vocabulary.text.take(predicted),
        "correct": correct,
        "depth": depth,
        "first_depth": depth,
        "probability": probability,
        "target_logprob": np.log(np.where(correct, probability, missed)).astype(np.float32),
        "target_rank": np.where(correct, 1, 1 + random.geometric(0.15, TARGETS)),
        "layer_ids": layer_ids,
        "null_heads": random.integers(HEADS, size=(TARGETS, LAYERS)),
        "null_rows": (ratios * CONTEXT).astype(np.int32),
        "null_weights": weights,
        "deep_null_ratio": ratios[:, LAYERS // 2 - 1 :].mean(axis=1),
        "deep_null_weight": weights[:, LAYERS // 2 - 1 :].mean(axis=1),
        "syntax": vocabulary.syntax.take(targets),
        "category": vocabulary.category.take(targets),
        "lexeme_piece": np.arange(TARGETS) % 5 // 4,  # Every fourth lexeme has two pieces.
        "lexeme_pieces": 1 + np.arange(TARGETS) % 5 // 3,
        "lexeme_in_context": random.random(TARGETS) < probability,
    }


def _heads(random: np.random.Generator) -> dict[str, Any]:
    habit = np.random.default_rng(0).random((LAYERS, HEADS))  # The same heads in every file.
    weight = (habit * _null_level()[:, None] * random.uniform(0.9, 1)).ravel().astype(np.float32)
    return {
        "layer": np.arange(1, LAYERS + 1).repeat(HEADS),
        "head": np.tile(np.arange(HEADS), LAYERS),
        "null_ratio": weight**2,
        "null_weight": weight,
        "sampled": random.multinomial(TARGETS, [1 / HEADS] * HEADS, LAYERS).ravel(),
        "sampled_null_ratio": weight**2,
    }


def _null_level() -> np.ndarray:
    return np.linspace(0.1, 1, LAYERS)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a warehouse of generated predictions.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("predictions", type=int)
    parser.add_argument("--run", default="synthetic")
    arguments = parser.parse_args()
    write_run(Warehouse(arguments.folder), arguments.predictions, arguments.run)


if __name__ == "__main__":
    main()
