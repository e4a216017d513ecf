"""How many predictions a second the host can take from a GPU, which need not be there.

python -m benchmarks.host [SOURCE] [--files 300]

A real job runs at stride 256, but each step of the model is replaced by ready scores of GPT-2's
shape. So it times all else: reading the drawn files, windows, tallies, syntax classes, writing
and summing. It does so on one core, and then on all.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, GPT2Config

from benchmarks.timed_jobs import repeat_sample, timed_job
from depthlens.cli.terminal import print_table
from inference.scoring.plan import Step
from inference.scoring.scorer import Scorer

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


def use_cores(cores: set[int]) -> None:
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, cores)
    torch.set_num_threads(len(cores))  # More would spin while they wait for each other.


def measure(source: str | Path, files: int, folder: Path, cores: set[int]) -> list[object]:
    use_cores(cores)
    model = {"model": folder / "model", "tokenizer": TOKENIZER, "lens": "logit", "device": "cpu"}
    size = {"files": files, "stride": STRIDE, "batch_size": BATCH}
    with patch.object(Scorer, "step", ReadyScores()):
        job = timed_job(folder / f"on-{len(cores)}", source=source, **model, **size)
    times = job.seconds, job.cpu_seconds
    rates = [int(round(job.predictions / seconds, -3)) for seconds in times]
    return [len(cores), job.predictions, *(round(seconds, 1) for seconds in times), *rates]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time all of a job but its model.")
    parser.add_argument("source", nargs="?", help="real code; else copies of the sample")
    parser.add_argument("--files", type=int, default=300, help="of each language")
    arguments, cores = parser.parse_args(), os.sched_getaffinity(0)
    with TemporaryDirectory() as name:
        folder = Path(name)
        config = GPT2Config(n_layer=LAYERS, n_head=HEADS, n_embd=2 * HEADS)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder / "model")
        source = arguments.source or repeat_sample(None, arguments.files, folder / "code")
        choices = [{min(cores)}, cores] if len(cores) > 1 else [cores]
        print_table(COLUMNS, [measure(source, arguments.files, folder, some) for some in choices])


if __name__ == "__main__":
    main()
