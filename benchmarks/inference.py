"""Time `depthlens infer` against the stock loop, on the same windows and in the same run.

python -m benchmarks.inference [SOURCE]
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import AutoModelForCausalLM
from tuned_lens import TunedLens

import depthlens
from benchmarks.stock import sdpa_windows, stock_windows
from depthlens.cli.terminal import print_table
from inference.model.backend import choose_backend, cpu_multiplies
from inference.model.int8 import quickest_int8
from inference.model.products import Product

MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"]
CONTEXT = 1024
# Stride: (files, predictions a file). Every window costs the same, so the stock loop is timed
# on the first few.
WORK = {1: (1, 32), 256: (6, 768)}
STOCK_WINDOWS = 3
COLUMNS = ["model", "stride", "precision", "s/window", "stock s", "SDPA s", "× stock", "× SDPA"]
COLUMNS += ["% of limit", "start-up s"]


def run_command(folder: Path, **flags: object) -> tuple[float, float]:
    """The seconds spent scoring and storing, and those spent on all else."""
    command = [sys.executable, "-m", "depthlens", "infer", "--warehouse", str(folder)]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if not (scoring := re.search(r"stored in ([\d.]+) s", done.stderr)):
        sys.exit(done.stderr)
    return float(scoring[1]), time.perf_counter() - start - float(scoring[1])


def stored_windows(folder: Path, run: str) -> torch.Tensor:
    """Each with the token after it. A window's last target is the one with a full context."""
    query = """
        select token_ids[position - $context + 1 : position + 1]
        from predictions join files using (run, language, file_id)
        where run = $run and context_length = $context order by file_id, position
    """
    rows = depthlens.connect(folder).execute(query, {"run": run, "context": CONTEXT}).fetchall()
    return torch.tensor([span for (span,) in rows])


def stored_lens(folder: Path, network: Any) -> Any:
    """The warehouse's one lens, as the tuned-lens library reads it."""
    [parameters] = folder.rglob("params.pt")
    return TunedLens.from_model_and_pretrained(network, str(parameters.parent))


def fastest(work: Callable[[Any], object], inputs: Any) -> float:
    times = []
    for item in inputs:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
    return min(times)


def time_stock(network: Any, lens: Any, spans: torch.Tensor, stride: int) -> tuple[float, float]:
    """The best window of each, which favours them over our mean."""
    some = spans[:STOCK_WINDOWS, None]
    network.set_attn_implementation("eager")
    stock = fastest(lambda span: stock_windows(network, lens, span, stride), some)
    network.set_attn_implementation("sdpa")
    return stock, fastest(lambda span: sdpa_windows(network, lens, span, stride), some)


def product_rates() -> dict[str, float]:
    """Operations a second of one large product, per type."""
    left, right = torch.randn(1024, 768), torch.randn(3072, 768)
    onednn = choose_backend(torch.device("cpu"), torch.float32).onednn
    products: dict[str, tuple[Callable[[Any], object], torch.Tensor]] = {
        "fp32": (Product(right, onednn=onednn), left),
    }
    if kind := quickest_int8():
        products["int8"] = (kind(right.to(torch.int8)), left.to(torch.int8))
    if cpu_multiplies(torch.bfloat16):
        products["bf16"] = (Product(right.bfloat16(), onednn=onednn), left.bfloat16())
    operations = 2 * len(left) * right.numel()
    return {name: operations / fastest(f, [x] * 30) for name, (f, x) in products.items()}


def limit(network: Any, stride: int, precision: str, rates: dict[str, float]) -> float:
    """Seconds for the products that a window needs, each at the best rate of its type."""
    layers, width = network.config.num_hidden_layers, network.config.hidden_size
    matrices = {n: p.numel() for n, p in network.named_parameters() if ".0." in n and p.ndim == 2}
    mlp = sum(size for name, size in matrices.items() if ".mlp." in name)
    blocks = layers * CONTEXT * (2 * sum(matrices.values()) + 2 * CONTEXT * width)
    blocks -= 2 * mlp * (CONTEXT - stride)
    unembedding = 2 * stride * width * network.config.vocab_size
    translators = 2 * stride * width**2 * (layers - 1)
    inner = (layers - 1) * unembedding / max(rates.values())
    return blocks / rates[precision] + (unembedding + translators) / rates["fp32"] + inner


def measure(model: str, source: str, folder: Path) -> list[list[object]]:
    network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    rows: list[list[object]] = []
    for stride, (files, predictions) in WORK.items():
        rates, stock = product_rates(), None
        for precision in [name for name in ("fp32", "bf16") if name in rates]:
            run = f"{Path(model).name}-{stride}-{precision}"
            print(f"{run}: products reach {rates[precision] / 1e9:.0f} GFLOP/s", file=sys.stderr)
            study = {"model": model, "source": source, "lang": "java", "precision": precision}
            size = {"files": files, "predictions": predictions, "stride": stride}
            scoring, rest = run_command(folder, run=run, device="cpu", **study, **size)
            spans = stored_windows(folder, run)
            lens = stored_lens(folder, network)
            stock = stock or time_stock(network, lens, spans, stride)
            ours = scoring / len(spans)
            share = 100 * limit(network, stride, precision, rates) / ours
            figures = [ours, *stock, stock[0] / ours, stock[1] / ours]
            rounded = [*(round(figure, 2) for figure in figures), round(share), round(rest, 1)]
            rows.append([Path(model).name, stride, precision, *rounded])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Time depthlens infer against the stock loop.")
    parser.add_argument("source", nargs="?", default="sample", help="code with some Java in it")
    source, rows = parser.parse_args().source, []
    for model in MODELS:
        with TemporaryDirectory() as folder:
            rows += measure(model, source, Path(folder))
    print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
