"""Time `depthlens ablate --each-head` against hooks, TransformerLens and nnsight, on one window.

python -m benchmarks.ablation [SOURCE]

The last two are timed where they are installed. depthlens sweeps all of GPT-2's heads and stores
the results. The others switch off a few heads, each of which costs them a whole pass, and
must find the same losses and hits.
"""

import argparse
import math
import re
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM
lazy from nnsight import NNsight
lazy from transformer_lens import TransformerBridge

import depthlens
from benchmarks.inference import CONTEXT, stored_windows
from depthlens.cli.terminal import print_table

MODEL, TARGETS, HEAD_WIDTH = "openai-community/gpt2", 256, 64
HEADS = [(1, 10), (5, 11), (8, 10), (12, 0)]

# From a window [1, T], a layer (from 0) and a head, the last rows' logits with that head at zero.
type Ablator = Callable[[Tensor, int, int], Tensor]


class Stopwatch(depthlens.Silent):
    seconds = math.nan

    def say(self, message: str) -> None:
        if found := re.search(r"stored in ([\d.]+) s", message):
            self.seconds = float(found[1])


def columns_of(head: int) -> slice:
    return slice(head * HEAD_WIDTH, (head + 1) * HEAD_WIDTH)


def with_hooks() -> Ablator:
    network: Any = AutoModelForCausalLM.from_pretrained(MODEL, attn_implementation="sdpa")

    def ablate(ids: Tensor, layer: int, head: int) -> Tensor:
        def switch_off(module: Any, inputs: tuple[Tensor]) -> None:
            inputs[0][..., columns_of(head)] = 0

        with network.transformer.h[layer].attn.c_proj.register_forward_pre_hook(switch_off):
            return network(ids, logits_to_keep=TARGETS, use_cache=False).logits

    return ablate


def with_nnsight() -> Ablator:
    model = NNsight(AutoModelForCausalLM.from_pretrained(MODEL, attn_implementation="sdpa"))

    def ablate(ids: Tensor, layer: int, head: int) -> Tensor:
        with model.trace(ids, logits_to_keep=TARGETS, use_cache=False):
            model.transformer.h[layer].attn.c_proj.input[..., columns_of(head)] = 0
            logits = model.lm_head.output.save()
        return logits  # noqa: RET504  nnsight runs the block apart, and hands back only names.

    return ablate


def with_transformer_lens() -> Ablator:
    """Its `start_at_layer` would save nothing, as the blocks before it still run."""
    model = TransformerBridge.boot_transformers(MODEL, device="cpu")

    def ablate(ids: Tensor, layer: int, head: int) -> Tensor:
        def switch_off(outputs: Tensor, hook: Any) -> Tensor:
            outputs[:, :, head] = 0
            return outputs

        with model.hooks(fwd_hooks=[(f"blocks.{layer}.attn.hook_z", switch_off)]):
            return model(ids, logits_to_keep=TARGETS)

    return ablate


RIVALS = {
    "transformers": with_hooks,
    "nnsight": with_nnsight,
    "transformer_lens": with_transformer_lens,
}


@torch.no_grad()
def time_rival(ablate: Ablator, span: Tensor, ours: dict[str, tuple[int, float]]) -> float:
    """Its seconds a head. The first pass warms it up, and is not counted."""
    ids, targets = span[None, :-1], span[-TARGETS:]
    ablate(ids, 0, 0)
    start = time.perf_counter()
    for layer, head in HEADS:
        logits = ablate(ids, layer - 1, head)[0]
        hits = int((logits.argmax(-1) == targets).sum())
        loss = float(torch.nn.functional.cross_entropy(logits, targets))
        our_hits, our_loss = ours[f"{layer}.{head}"]
        if hits != our_hits or abs(loss - our_loss) > 1e-4:
            sys.exit(f"Head {layer}.{head}: {hits} hits and {loss}, not {our_hits} and {our_loss}.")
    return (time.perf_counter() - start) / len(HEADS)


def sweep(source: str, folder: Path) -> tuple[float, dict[str, tuple[int, float]], Tensor]:
    """Our seconds a head, each head's hits and mean loss, and the window."""
    study: dict[str, Any] = {"model": MODEL, "lens": "logit", "source": source, "lang": "java"}
    study |= {"files": 1, "context": CONTEXT, "stride": TARGETS, "predictions": TARGETS}
    watch = Stopwatch()
    run = depthlens.infer(**study, device="cpu", warehouse=folder, progress=watch)
    assert isinstance(run, depthlens.Run)
    depthlens.ablate(run=run, each_head=True, fill="zero", device="cpu", progress=watch)
    query = (
        "select heads, sum(hits), sum(loss) / sum(predictions) from stored_trial_sums group by all"
    )
    results = {
        head: (hits, loss) for head, hits, loss in depthlens.connect(folder).sql(query).fetchall()
    }
    if run.table("runs")["predictions"].item() < TARGETS:
        sys.exit(f"The first Java file of {source} is too short for {TARGETS} targets.")
    return watch.seconds / len(results), results, stored_windows(folder, run.name)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time ablate --each-head against other tools.")
    parser.add_argument("source", nargs="?", default="sample", help="code with some Java in it")
    with TemporaryDirectory() as folder:
        ours, results, span = sweep(parser.parse_args().source, Path(folder))
    rows = [["depthlens", round(ours, 3), 1.0]]
    for package, load in RIVALS.items():
        if find_spec(package):
            seconds = time_rival(load(), span, results)
            rows.append(
                [f"{package} {version(package)}", round(seconds, 3), round(seconds / ours, 2)]
            )
        else:
            print(f"{package} is not installed, and was not timed.", file=sys.stderr)
    print_table(["tool", "s/head", "× depthlens"], rows)


if __name__ == "__main__":
    main()
