"""How many predictions a second the host can take from a GPU, which need not be there.

python -m benchmarks.host [SOURCE] [--files 300]

A real job runs at stride 256, but each step of the model is replaced by ready scores of GPT-2's
shape. So it times all else: reading the drawn files, windows, tallies, syntax classes, writing
and summing. It does so on one core, and then on all.
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, GPT2Config

import depthlens
from depthlens.cli.terminal import print_table
from inference.scoring.plan import Step
from inference.scoring.scorer import Scorer
from ingest.languages import Language, choose_languages
from ingest.sources import open_source
from ingest.sources.base import RawFile

TOKENIZER = "openai-community/gpt2"
LAYERS, HEADS, VOCABULARY = 12, 12, 50257
STRIDE, BATCH = 256, 128
COLUMNS = ["cores", "predictions", "seconds", "CPU seconds", "a second", "a CPU second"]


class ReadyScores:
    """Like a real model's: 70% are right, and a third of those from the first layer on."""

    def __init__(self) -> None:
        draw, rows = np.random.default_rng(0), STRIDE * BATCH
        self._is_right = draw.random(rows) < 0.7
        depth = np.where(draw.random(rows) < 0.33, 0, draw.integers(LAYERS, size=rows))
        self._is_settled = np.arange(LAYERS) >= depth[:, None]
        self._guesses = (draw.zipf(1.2, (rows, LAYERS)) % VOCABULARY).astype(np.int32)
        for layer in range(1, LAYERS):  # Before it settles, a guess outlasts every other layer.
            stays = draw.random(rows) < 0.5
            self._guesses[stays, layer] = self._guesses[stays, layer - 1]
        probability = draw.random(rows, np.float32)
        self._columns = {
            "probability": probability,
            "target_logprob": np.log(probability),
            "target_rank": draw.zipf(1.5, rows).clip(max=VOCABULARY).astype(np.int32),
            "ratios": draw.random((rows, LAYERS, HEADS), np.float32) ** 4,
            "weights": draw.random((rows, LAYERS, HEADS), np.float32),
        }

    def __call__(self, step: Step) -> dict[str, Tensor]:
        window, row = step.predicting_rows()
        targets, own = step.tokens(None)[window, row + 1].astype(np.int32), slice(len(row))
        predicted = np.where(self._is_right[own], targets, self._guesses[own, -1])
        columns = {name: values[own] for name, values in self._columns.items()}
        columns["layer_ids"] = np.where(
            self._is_settled[own], predicted[:, None], self._guesses[own]
        )
        return {name: torch.from_numpy(values) for name, values in columns.items()}


class Stopwatch(depthlens.Silent):
    """Notes the time when the job says that it begins to score, and that it has stored all."""

    def __init__(self) -> None:
        self.times: list[np.ndarray] = []

    def say(self, message: str) -> None:
        if message.startswith(("Scoring", "Scored and stored")):
            family = [psutil.Process(), *psutil.Process().children()]
            cpu = sum(sum(process.cpu_times()[:4]) for process in family)
            self.times.append(np.array([time.perf_counter(), cpu]))


def repeat_source(name: str, languages: list[Language], files: int, folder: Path) -> Path:
    """Copies that differ in their last line, for a source as small as the sample."""
    for language in languages:
        originals = [f for f in open_source(name).read(language, 0) if isinstance(f, RawFile)]
        for number in range(files):
            file = originals[number % len(originals)]
            path = folder / f"{number}{Path(file.path).suffix}"
            path.write_text(f"{file.text}\ncopy{number}\n", encoding="utf-8")
    return folder


def use_cores(cores: set[int]) -> None:
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, cores)


def measure(source: str | Path, files: int, folder: Path, cores: set[int]) -> list[object]:
    use_cores(cores)
    stopwatch = Stopwatch()
    with patch.object(Scorer, "step", ReadyScores()):
        run = depthlens.infer(
            model=folder / "model",
            tokenizer=TOKENIZER,
            lens="logit",
            source=source,
            files=files,
            stride=STRIDE,
            batch_size=BATCH,
            device="cpu",
            warehouse=folder / f"on-{len(cores)}",
            progress=stopwatch,
        )
    predictions = int(run.table("accuracy").query("scope == 'all'")["predictions"].sum())
    seconds, cpu = stopwatch.times[-1] - stopwatch.times[0]
    rates = [int(round(predictions / time, -3)) for time in (seconds, cpu)]
    return [len(cores), predictions, round(seconds, 1), round(cpu, 1), *rates]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time all of a job but its model.")
    parser.add_argument("source", nargs="?", help="real code; else copies of the sample")
    parser.add_argument("--files", type=int, default=300, help="of each language")
    arguments, cores = parser.parse_args(), os.sched_getaffinity(0)
    with TemporaryDirectory() as name:
        folder, source = Path(name), arguments.source
        config = GPT2Config(n_layer=LAYERS, n_head=HEADS, n_embd=2 * HEADS)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder / "model")
        if not source:
            (folder / "code").mkdir()
            source = repeat_source(
                "sample", choose_languages(None), arguments.files, folder / "code"
            )
        settings = [{min(cores)}, cores][: len(cores)]
        print_table(COLUMNS, [measure(source, arguments.files, folder, some) for some in settings])


if __name__ == "__main__":
    main()
