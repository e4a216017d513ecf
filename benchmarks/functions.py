"""Time `depthlens infer` on whole functions against the stock loop, in the same run.

python -m benchmarks.functions [SOURCE] [--model ID] [--functions N]

The functions are cut from the Python files in SOURCE, or else from Python's standard library.
"""

import argparse
import ast
import json
import random
import sys
import sysconfig
import textwrap
import time
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import depthlens
from benchmarks.inference import CONTEXT, run_command, stored_lens
from benchmarks.stock import stock_windows

RUN = "functions"
# The stock loop takes every so many functions, in order of length, which keeps their mix.
STOCK_EVERY = 20
STORED = """
    select
        any_value(token_ids),
        any_value(context_length - position),
        list(target_logprob order by position)
    from predictions join files using (run, language, file_id)
    group by file_id order by count(*), file_id
"""


def cut_functions(source: Path) -> Iterator[str]:
    """Each once, and a few from each file, in a fixed random order."""
    paths = sorted(path for path in source.rglob("*.py") if "site-packages" not in path.parts)
    draw, seen = random.Random(0), set()
    for path in draw.sample(paths, len(paths)):
        try:
            with warnings.catch_warnings(action="ignore"):
                text = path.read_text(encoding="utf-8")
                nodes = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef)]
        except SyntaxError, ValueError:
            continue
        lines = text.split("\n")
        for node in draw.sample(nodes, min(len(nodes), 8)):
            code = textwrap.dedent("\n".join(lines[node.lineno - 1 : node.end_lineno])) + "\n"
            if code.startswith("def") and code not in seen:
                seen.add(code)
                yield code


def write_table(table: Path, source: Path, model: str, functions: int) -> None:
    """Of functions that fit in one window. A tenth more, as some are equal once cleaned."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    fitting = (f for f in cut_functions(source) if len(tokenizer(f, verbose=False)[0]) < CONTEXT)
    with table.open("w", encoding="utf-8") as file:
        for number, code in enumerate(islice(fitting, functions + functions // 10 + 10)):
            print(json.dumps({"content": code, "path": f"{number}.py"}), file=file)


def time_stock(network: Any, lens: Any, stored: list[tuple[Any, ...]]) -> tuple[float, float]:
    """Seconds a target, one function at a time, and how far the stored results are from these."""
    seconds, targets, furthest = 0.0, 0, 0.0
    for tokens, start_tokens, logprobs in stored:
        span = torch.tensor([[network.config.bos_token_id] * start_tokens + tokens])
        start = time.perf_counter()
        stock = stock_windows(network, lens, span, rows=len(tokens) - 1)
        seconds += time.perf_counter() - start
        targets += len(logprobs)
        furthest = max(furthest, np.abs(stock["target_logprob"][0] - logprobs).max())
    return seconds / targets, furthest


def main() -> None:
    parser = argparse.ArgumentParser(description="Time depthlens infer on whole functions.")
    parser.add_argument("source", nargs="?", type=Path, default=sysconfig.get_path("stdlib"))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--functions", type=int, default=2000)
    arguments = parser.parse_args()
    network = AutoModelForCausalLM.from_pretrained(
        arguments.model, dtype=torch.float32, attn_implementation="eager"
    )
    with TemporaryDirectory() as scratch:
        table, warehouse = Path(scratch, "functions.jsonl"), Path(scratch, "warehouse")
        write_table(table, arguments.source, arguments.model, arguments.functions)
        study = {"run": RUN, "model": arguments.model, "source": table, "lang": "python"}
        whole = {"files": arguments.functions, "min_context": 1, "predictions": CONTEXT}
        seconds, _ = run_command(warehouse, device="cpu", **study, **whole)
        stored = depthlens.connect(warehouse).execute(STORED).fetchall()
        lens = stored_lens(warehouse, network)

    lengths = [len(logprobs) for _, _, logprobs in stored]
    sample = stored[min(STOCK_EVERY, len(stored)) // 2 :: STOCK_EVERY]
    stock, furthest = time_stock(network, lens, sample)
    ours = seconds / sum(lengths)
    print(
        f"{arguments.model}: {len(stored):,} functions of {min(lengths)} to {max(lengths)} targets "
        f"(median {np.median(lengths):.0f}, in all {sum(lengths):,}) in {seconds:.0f} s\n"
        f"{1e3 * ours:.2f} ms a target, {stock / ours:.1f} times as fast as the stock loop's "
        f"{1e3 * stock:.2f} on {len(sample)} of them\n"
        f"log-probabilities are within {furthest:.1g} of that loop's, which sees each alone"
    )
    if not furthest < 1e-2:
        sys.exit("That is more than rounding.")


if __name__ == "__main__":
    main()
