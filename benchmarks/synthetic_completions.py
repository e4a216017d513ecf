"""Generated completions of every unit in every file, and one baseline's."""

from typing import Any

import numpy as np

from depthlens.completing import TOKEN_LIMITS
from warehouse import schemas
from warehouse.parts import Label
from warehouse.runs import StoredRun

# About as many as begin in a thousand tokens of real code.
PER_FILE = {"line": 90, "statement": 45, "block": 12}
CLASSES = ["identifier", "keyword", "punctuation", "operator", "type", "string", "number"]
BASELINE = "kneser-ney-5"


def write_completions(run: StoredRun, language: str, random: np.random.Generator) -> None:
    [record] = run.rows(schemas.RUNS)
    files = [row["file_id"] for row in run.rows(schemas.SCORED_FILES, language, ["file_id"])]
    for unit, count in PER_FILE.items():
        step = record["predictions_per_file"] // count
        asked: dict[str, Any] = {"run": run.name, "language": language, "unit": unit}
        asked |= {"context_length": record["context"], "token_limit": TOKEN_LIMITS[unit]}
        asked |= {
            "file_id": np.repeat(files, count),
            "position": np.tile(record["context"] + step * np.arange(count), len(files)),
        }
        with run.stage("completions") as part:
            part.append(schemas.COMPLETIONS, _written(asked, record["layers"], random))
            run.publish(part, Label(language, tuple(files), variant=unit))
        with run.stage("ngram_completions") as part:
            written = _written(asked, record["layers"], random, skill=0.3)
            part.append(schemas.NGRAM_COMPLETIONS, written | {"baseline": BASELINE})
            run.publish(part, Label(language, (f"{BASELINE} {unit}",), training="generated"))


def _written(
    asked: dict[str, Any], layers: int, random: np.random.Generator, skill: float = 1
) -> dict[str, Any]:
    count = len(asked["position"])
    lowest = random.beta(1, 2, count).astype(np.float32)
    exact = random.random(count) < skill * lowest
    expected = np.char.mod("total = lookup(items, %d);", random.integers(1000, size=count))

    def unless_exact(values: np.ndarray) -> list[Any]:
        return np.where(exact, np.array(None), values).tolist()

    return asked | {
        "expected": expected,
        "generated": np.where(exact, expected, "total = lookup(widths);"),
        "generated_ids": random.integers(1000, size=(count, 10), dtype=np.int32),
        "exact": exact,
        "edit_similarity": np.where(exact, 1, random.beta(2, 2, count)),
        "reached_limit": ~exact & (random.random(count) < 0.03),
        "expected_tokens": 10,
        "lines": 1,
        "only_punctuation": random.random(count) < 0.15,
        "mean_probability": (1 + lowest) / 2,
        "lowest_probability": lowest,
        "wrong_position": unless_exact(asked["position"] + 3),
        "wrong_probability": unless_exact(lowest),
        "wrong_depth": unless_exact(1 + random.binomial(layers - 1, 0.7, count)),
        "wrong_syntax": unless_exact(random.choice(CLASSES, count)),
    }
