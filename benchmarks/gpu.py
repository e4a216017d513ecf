"""Check every task on a device, and time `infer` there beside plain transformers.

python -m benchmarks.gpu [--shape gpt2] [--device cuda] [--precision bf16] [--seconds 10]

The weights are random, with an attention sink, so a shape that it knows by name needs no network.
It fails if a result is off by more than rounding, or if the tuned kernels fail their own check.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoModelForCausalLM
from tuned_lens import TunedLens

from benchmarks.random_models import SHAPES, load_shape, save_random_model
from benchmarks.stock import sdpa_windows, stock_windows
from benchmarks.task_checks import TaskChecks
from benchmarks.timed_jobs import repeat_sample, timed_job
from depthlens.cli.terminal import print_table
from inference.checkpoint import ModelSpec
from inference.lens.folder import LensFolder
from inference.model.devices import release_memory
from inference.model.loading import DTYPES
from inference.model.support import longest_context
from inference.model.traced import TracedModel
from inference.scoring import tuning

FILE_PREDICTIONS = 1000
# The largest difference that rounding explains, in fp32 and in 16 bits. Near-ties change tokens.
LIMITS = {
    "layer ids": (0.01, 0.25),
    "tokens": (0.1, 0.4),
    "null ratio": (1e-3, 0.01),
    "share of the effect": (0.02, float("inf")),  # 16 bits drown one head of a large model.
}
OTHER_LIMITS = (1e-3, 0.1)
LEAST_NULL_RATIO = 0.05
COLUMNS = ["precision", "stride", "backend", "start-up s", "predictions/s", "stock", "SDPA"]
COLUMNS += ["× stock", "× SDPA"]


class Bench:
    def __init__(self, config: Any, device: str, folder: Path) -> None:
        self.device, self._folder, self._model = device, folder, folder / "model"
        self.context = min(1024, longest_context(config) or 1024)
        save_random_model(config, self._model, device)
        release_memory()

    def check(self, precision: str) -> list[str]:
        """Prints the differences, and gives the faults."""
        model = TracedModel.load(ModelSpec(str(self._model), None, precision, self.device))
        lens = LensFolder.find(str(self._model / "lens")).load(model)
        checks, faults = TaskChecks(model, lens, *self._stock("fp32")), []
        with patch.object(tuning, "WORTH_COMPILING", 0):
            tasks = checks.all()
        print(precision, model.device_name, model.machine["versions"], checks.backend, sep="; ")
        for task, differences in tasks.items():
            print(f"  {task} differ by:", ", ".join(f"{k} {v:.2g}" for k, v in differences.items()))
            faults += [
                f"In {precision}, the {name} of {task} is too far from plain transformers."
                for name, difference in differences.items()
                if not difference <= LIMITS.get(name, OTHER_LIMITS)[precision != "fp32"]
            ]
        print(f"  {checks.null_ratio:.0%} of the rows attend to the sink.")
        if checks.null_ratio < LEAST_NULL_RATIO:
            faults.append("These weights have no sink, so null ratios were not checked.")
        return faults + checks.notes

    def time(self, precision: str, stride: int, seconds: float) -> list[object]:
        """The job compiles however short it is, and that counts as start-up."""
        stock, sdpa = self._loop_rates(precision, stride, seconds / 10)
        release_memory()
        wanted = max(stride, round(2 * sdpa * seconds))
        files, name = -(-wanted // FILE_PREDICTIONS), f"{precision}-{stride}"
        with patch.object(tuning, "WORTH_COMPILING", 0):
            job = timed_job(
                self._folder / name,
                model=self._model,
                lens=self._model / "lens",
                source=repeat_sample(["java"], files, self._folder / f"code-{name}"),
                lang="java",
                files=files,
                predictions=min(wanted, FILE_PREDICTIONS),
                context=self.context,
                stride=stride,
                precision=precision,
                device=self.device,
            )
        release_memory()
        ours = job.predictions / job.seconds
        figures = job.start_up_seconds, ours, stock, sdpa, ours / stock, ours / sdpa
        return [precision, stride, job.backend, *(round(figure, 1) for figure in figures)]

    def _stock(self, precision: str) -> tuple[Any, Any]:
        """The network, with eager attention, and the lens as its library reads it."""
        dtype = DTYPES[precision]
        network: Any = AutoModelForCausalLM.from_pretrained(
            self._model, attn_implementation="eager"
        )
        network.to(self.device).to(dtype)
        lens = TunedLens.from_model_and_pretrained(network, str(self._model / "lens"))
        return network, lens.to(self.device, dtype)

    def _loop_rates(self, precision: str, stride: int, seconds: float) -> list[float]:
        """Predictions a second of the stock and the SDPA loop, each at its best batch size."""
        network, lens = self._stock(precision)
        batches = (1,) if self.device == "cpu" else (1, 4, 8, 16, 32, 64)
        shape = max(batches), self.context + 1
        spans, rates = torch.randint(network.config.vocab_size, shape, device=self.device), []
        loops: dict[str, Callable[..., object]] = {"eager": stock_windows, "sdpa": sdpa_windows}
        for attention, loop in loops.items():
            network.set_attn_implementation(attention)
            rates.append(0.0)
            for batch in batches:
                try:
                    calls = _calls_a_second(
                        partial(loop, network, lens, spans[:batch], stride), seconds
                    )
                except torch.OutOfMemoryError:
                    break
                rates[-1] = max(rates[-1], calls * batch * stride)
        return rates


def _calls_a_second(work: Callable[[], object], seconds: float) -> float:
    """The work ends by copying to the host, so no GPU work is left running."""
    work()
    calls, start = 0, time.perf_counter()
    while not calls or time.perf_counter() - start < seconds:
        work()
        calls += 1
    return calls / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description="Check every task, and time infer, on a device.")
    shapes = f"{', '.join(SHAPES)}, or a model on the Hub or in a folder"
    parser.add_argument("--shape", default="gpt2", help=shapes)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--precision", default="bf16", choices=list(DTYPES), help="beside fp32")
    parser.add_argument("--seconds", type=float, default=10, help="of each job; 0 only checks")
    arguments, faults, rows = parser.parse_args(), [], []
    with TemporaryDirectory() as folder:
        bench = Bench(load_shape(arguments.shape), arguments.device, Path(folder))
        for precision in dict.fromkeys([arguments.precision, "fp32"]):
            faults += bench.check(precision)
            release_memory()
            for stride in (1, bench.context // 4) if arguments.seconds else ():
                rows.append(bench.time(precision, stride, arguments.seconds))
    if rows:
        print_table(COLUMNS, rows)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
