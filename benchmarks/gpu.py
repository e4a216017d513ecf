"""Check and time the scorer on a device, with random weights of GPT-2's shape.

python -m benchmarks.gpu [--device cuda] [--precision bf16]

Needs no network, and only torch, transformers and tuned-lens. Fails if results differ from the
stock loop's by more than rounding.
"""

import argparse
import copy
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig
from tuned_lens import TunedLens

from benchmarks.stock import stock_windows
from inference.checkpoint import ModelSpec
from inference.lens.translators import Lens
from inference.model.loading import DTYPES
from inference.model.traced import TracedModel
from inference.scoring.scorer import Scorer
from inference.scoring.tally import FileScores
from inference.scoring.task import ScoringTask
from inference.tasks import Slice

THESIS_PREDICTIONS = 3_072_000
CHECKED_WINDOWS = 4
# Grouped queries and rotary positions, which GPT-2 does not have.
SMALL_LLAMA: dict[str, Any] = {
    "hidden_size": 384,
    "intermediate_size": 512,
    "num_hidden_layers": 8,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
}


class Bench:
    def __init__(self, device: str, config: Any, seconds: float) -> None:
        torch.manual_seed(0)
        self.device, self.context, self.seconds = device, config.max_position_embeddings, seconds
        self.network = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
        self.lens = TunedLens.from_model(self.network).requires_grad_(False)
        for parameter in self.lens.layer_translators.parameters():
            parameter.normal_(0, 0.02)
        self.tokens = np.random.default_rng(0).integers(config.vocab_size, size=self.context + 1000)

    def scorer(self, precision: str, stride: int) -> Scorer:
        spec = ModelSpec("random", precision=precision, device=self.device)
        model = TracedModel(copy.deepcopy(self.network), spec)
        inner = list(self.lens)[1:]
        lens = Lens(torch.stack([t.weight for t in inner]), torch.stack([t.bias for t in inner]))
        return ScoringTask(self.context, stride).start(model, lens)

    def stock(self, precision: str, stride: int) -> Callable[[int], dict[str, Any]]:
        """A function that scores so many windows as one batch."""
        network, lens = (
            copy.deepcopy(module).to(self.device, DTYPES[precision])
            for module in (self.network, self.lens)
        )
        spans = torch.tensor(self.tokens, device=self.device).unfold(0, self.context + 1, 1)
        return lambda windows: stock_windows(network, lens, spans[:windows], stride)

    def differences(self, precision: str) -> dict[str, float]:
        """From the stock loop in fp32."""
        [scores] = self._score(self.scorer(precision, 1), files=1, targets=CHECKED_WINDOWS)
        stock = {k: v[:, 0] for k, v in self.stock("fp32", 1)(CHECKED_WINDOWS).items()}
        ours, weights = scores.predictions, stock["weights"].mean(0).ravel()
        return {
            "layer ids": (ours["layer_ids"] != stock["layer_ids"]).mean(),
            "log-probability": np.abs(ours["target_logprob"] - stock["target_logprob"]).max(),
            "null ratio": np.abs(
                scores.heads["null_ratio"] - stock["ratios"].mean(0).ravel()
            ).max(),
            "null weight, relative": np.abs(scores.heads["null_weight"] / weights - 1).max(),
        }

    def our_rate(self, precision: str, stride: int) -> float:
        scorer = self.scorer(precision, stride)
        targets = min(1000, 4 * stride * scorer.batch_size)
        files = -(-16 * stride * scorer.batch_size // targets) if self.device != "cpu" else 1
        return files * targets * self._calls_a_second(lambda: self._score(scorer, files, targets))

    def stock_rate(self, precision: str, stride: int) -> tuple[float, int]:
        """At its best batch size."""
        score, rates = self.stock(precision, stride), []
        for batch in (1,) if self.device == "cpu" else (1, 4, 8, 16, 32, 64):
            try:
                rates.append((batch * stride * self._calls_a_second(partial(score, batch)), batch))
            except torch.OutOfMemoryError:
                break
        return max(rates)

    def _score(self, scorer: Scorer, files: int, targets: int) -> list[FileScores]:
        tokens = self.tokens[: self.context + targets]
        pieces = [Slice(str(number), 0, tokens, targets) for number in range(files)]
        return list(scorer.run(pieces, advance=lambda targets: None))

    def _calls_a_second(self, work: Callable[[], object]) -> float:
        """The work ends by copying to the host, so no GPU work is left running."""
        work()
        calls, start = 0, time.perf_counter()
        while not calls or time.perf_counter() - start < self.seconds:
            work()
            calls += 1
        return calls / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description="Check and time the scorer on a device.")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--precision", default="bf16", choices=list(DTYPES))
    arguments = parser.parse_args()
    bench = Bench(arguments.device, GPT2Config(), seconds=3)
    print(*bench.scorer(arguments.precision, 1).model.machine.values(), sep="; ")
    grouped = Bench(arguments.device, LlamaConfig(**SMALL_LLAMA), seconds=0)
    for checked, precision in product(
        [bench, grouped], dict.fromkeys(["fp32", arguments.precision])
    ):
        differences = checked.differences(precision)
        name = f"{checked.network.config.model_type} in {precision}"
        print(name, "differs by:", ", ".join(f"{k} {v:.2g}" for k, v in differences.items()))
        if not np.max(list(differences.values())) < (1e-3 if precision == "fp32" else 0.2):
            sys.exit(f"{name} is too far from the stock loop in fp32.")
    for stride in (1, 256):
        ours = bench.our_rate(arguments.precision, stride)
        stock, batch = bench.stock_rate(arguments.precision, stride)
        print(
            f"stride {stride}: {ours:,.1f} predictions a second, {ours / stock:.1f} times the "
            f"stock loop's {stock:,.1f} (batch {batch}); the thesis's size in "
            f"{THESIS_PREDICTIONS / ours / 60:,.1f} minutes"
        )


if __name__ == "__main__":
    main()
