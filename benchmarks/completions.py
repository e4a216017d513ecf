"""Time `depthlens complete` against transformers' `generate`, on the same lines and contexts.

python -m benchmarks.completions [SOURCE]

depthlens completes every line of one Java file's slice, and stores the results. `generate` is timed
in several forms, and must write the same tokens. Those forms that read each line's context anew
take seconds a line, so they get an even sample of the lines.
"""

import argparse
import copy
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import depthlens
from benchmarks.ablation import Stopwatch
from depthlens.cli.terminal import print_table, say
from depthlens.completing import TOKEN_LIMITS

MODEL, TARGETS, SAMPLE = "HuggingFaceTB/SmolLM2-135M", 512, 6
# Every line of a batch gets its own copy of the cache, so batches gain nothing on a CPU.
SHARING_SIZES = (1, 4)
LINES = """
    select position - context_length, token_ids[position - context_length + 1 : position],
        generated_ids
    from completions join files using (run, language, file_id) order by position
"""


class Line(NamedTuple):
    window: int  # Where its context begins in the file.
    context: list[int]
    ours: list[int]


class Stock:
    """Each form gives the tokens that it wrote for each line."""

    def __init__(self) -> None:
        self.network: Any = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
        tokenizer: Any = AutoTokenizer.from_pretrained(MODEL)
        texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        self.endings = [token for token, text in enumerate(texts) if "\n" in text]
        self.endings.append(tokenizer.eos_token_id)

    def padded(self, lines: Sequence[Line], size: int) -> Iterator[list[int]]:
        for batch in batched(lines, size, strict=False):
            longest = max(len(line.context) for line in batch)
            pads = [[0] * (longest - len(line.context)) for line in batch]
            ids = [pad + line.context for pad, line in zip(pads, batch, strict=True)]
            yield from self._generate(ids, [pad + [1] * (longest - len(pad)) for pad in pads])

    def sharing(self, lines: Sequence[Line], size: int) -> Iterator[list[int]]:
        """Each window is read once, and a mask hides from each line what comes after it."""
        for _, group in groupby(lines, key=lambda line: line.window):
            own = list(group)
            window = torch.tensor([own[-1].context[:-1]])
            read = self.network(window, logits_to_keep=1).cache
            for batch in batched(own, size, strict=False):
                shared = batch[-1].context[:-1]
                cache = copy.deepcopy(read)
                if unneeded := window.shape[1] - len(shared):
                    cache.crop(-unneeded)
                cache.batch_repeat_interleave(len(batch))
                seen = [len(line.context) - 1 for line in batch]
                masks = [[1] * rows + [0] * (len(shared) - rows) + [1] for rows in seen]
                ids = [[*shared, line.context[-1]] for line in batch]
                yield from self._generate(ids, masks, cache=cache)

    def _generate(
        self, ids: list[list[int]], masks: list[list[int]], **more: Any
    ) -> Iterator[list[int]]:
        written = self.network.generate(
            torch.tensor(ids),
            attention_mask=torch.tensor(masks),
            do_sample=False,
            max_new_tokens=TOKEN_LIMITS["line"],
            eos_token_id=self.endings,
            pad_token_id=0,
            **more,
        )
        for tokens in written[:, len(ids[0]) :].tolist():
            ends = (index + 1 for index, token in enumerate(tokens) if token in self.endings)
            yield tokens[: next(ends, None)]


@torch.no_grad()
def time_form(form: Callable[[Sequence[Line]], Iterator[list[int]]], lines: list[Line]) -> float:
    """Its seconds a line."""
    start = time.perf_counter()
    for line, written in zip(lines, form(lines), strict=True):
        if written != line.ours:
            sys.exit(f"generate wrote {written}, and depthlens {line.ours}.")
    return (time.perf_counter() - start) / len(lines)


def complete(source: str, folder: Path) -> tuple[float, list[Line]]:
    """Our seconds a line, with the depth and syntax class of each mistake, and the lines."""
    study: dict[str, Any] = {"model": MODEL, "lens": "logit", "source": source, "lang": "java"}
    watch = Stopwatch()
    run = depthlens.infer(
        **study, files=1, predictions=TARGETS, device="cpu", warehouse=folder, progress=watch
    )
    assert isinstance(run, depthlens.Run)
    depthlens.complete(run=run, device="cpu", progress=watch)
    lines = [Line(*row) for row in depthlens.connect(folder).sql(LINES).fetchall()]
    if len(lines) < SAMPLE:
        sys.exit(f"The first Java file of {source} has only {len(lines)} lines to complete.")
    return watch.seconds / len(lines), lines


def main() -> None:
    parser = argparse.ArgumentParser(description="Time complete against generate.")
    parser.add_argument("source", nargs="?", default="sample", help="code with some Java in it")
    with TemporaryDirectory() as folder:
        ours, lines = complete(parser.parse_args().source, Path(folder))
    stock, sample = Stock(), lines[:: len(lines) // SAMPLE][:SAMPLE]
    time_form(partial(stock.padded, size=1), sample[:1])  # To warm it up.
    forms = {
        "one at a time": (partial(stock.padded, size=1), sample),
        "one padded batch": (partial(stock.padded, size=SAMPLE), sample),
    }
    for size in SHARING_SIZES:
        forms[f"{size} at a time on a shared cache"] = partial(stock.sharing, size=size), lines
    rows = [["depthlens", len(lines), round(ours, 3), 1.0]]
    for name, (form, own) in forms.items():
        seconds = time_form(form, own)
        say(f"generate, {name}: {seconds / ours:.1f} times as long")
        rows.append([f"generate, {name}", len(own), round(seconds, 3), round(seconds / ours, 1)])
    print_table(["tool", "lines", "s/line", "× depthlens"], rows)


if __name__ == "__main__":
    main()
