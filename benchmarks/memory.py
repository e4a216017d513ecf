"""Peak memory of a whole first job in bf16, on random weights of 1.1 billion parameters.

python -m benchmarks.memory [--whole-fit]

The job loads the model, fits the auto lens, and stores one window's rows. It fails if it ever holds
twice the weights plus 1 GB. The fit keeps only sums, so it gets 2 of its 18 files unless asked.
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

import depthlens
from benchmarks.usage import usage_of
from depthlens.cli.terminal import print_table

TOKENIZER = "HuggingFaceTB/SmolLM2-135M"
# TinyLlama's blocks, and that tokenizer's vocabulary.
SHAPE = {
    "hidden_size": 2048,
    "intermediate_size": 5632,
    "num_hidden_layers": 22,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "vocab_size": 49152,
}
PREDICTIONS = 256
GB = 1e9
SHORT_FIT = """
from depthlens.lenses import auto
whole = auto._training_text
auto._training_text = lambda *given: dict([*whole(*given).items()][:2])
"""
COMMAND = "from depthlens.cli import main; main()"


def save_random_model(folder: Path) -> int:
    """In one file. Gives the number of parameters."""
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(
            LlamaConfig.from_dict(SHAPE), dtype=torch.bfloat16
        )
    # Weights are cut from one stretch of noise, which is much quicker than drawing them all.
    draw = torch.Generator().manual_seed(0)
    largest = max(weight.numel() for weight in network.parameters())
    noise = (0.02 * torch.randn(2 * largest, generator=draw)).bfloat16()
    for weight in network.to_empty(device="cpu").requires_grad_(False).parameters():
        start = int(torch.randint(largest, (), generator=draw))
        weight.copy_(noise[start : start + weight.numel()].view_as(weight) + (weight.ndim == 1))
    network.save_pretrained(folder)
    return network.num_parameters()


def peak_of_job(folder: Path, whole_fit: bool) -> float:
    flags = {"model": folder / "model", "tokenizer": TOKENIZER, "precision": "bf16"}
    flags |= {"device": "cpu", "lang": "java", "files": 1, "predictions": PREDICTIONS}
    script = COMMAND if whole_fit else SHORT_FIT + COMMAND
    command = [sys.executable, "-c", script, "infer", f"--warehouse={folder / 'warehouse'}"]
    command += [f"--{name}={value}" for name, value in flags.items()]
    environment = os.environ | {"DEPTHLENS_CACHE": str(folder / "cache")}
    return usage_of(command, environment).peak_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the peak memory of a large model's job.")
    parser.add_argument("--whole-fit", action="store_true", help="it takes five minutes")
    whole_fit = parser.parse_args().whole_fit
    with TemporaryDirectory() as name:
        folder = Path(name)
        parameters = save_random_model(folder / "model")
        began = time.perf_counter()
        peak, seconds = peak_of_job(folder, whole_fit), time.perf_counter() - began
        with depthlens.connect(folder / "warehouse") as connection:
            [(rows,)] = connection.sql("select count(*) from predictions").fetchall()
    weights = 2 * parameters
    sizes = [round(size / GB, 2) for size in (weights, 2 * weights + GB, peak)]
    columns = ["parameters", "weights GB", "limit GB", "peak GB", "rows", "seconds"]
    print_table(columns, [[parameters, *sizes, rows, round(seconds)]])
    if rows != PREDICTIONS or peak > 2 * weights + GB:
        sys.exit("The job took too much memory, or did not store its rows.")


if __name__ == "__main__":
    main()
