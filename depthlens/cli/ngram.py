"""`depthlens ngram`."""

import os
import sys
from typing import Annotated

import typer

import depthlens
from depthlens.baselines import DEFAULT_ORDER, DEFAULT_SMOOTHING, DEFAULT_TOKENS
from depthlens.cli.options import Languages, RunName, WarehouseDir, option
from depthlens.cli.terminal import ESCAPES, print_table, say
from reports.tokens import visible

app = typer.Typer(
    help="N-gram baselines on a run's own targets; suggestions and samples.", no_args_is_help=True
)

SMOOTHINGS = "mle, laplace, add-k, interpolation, stupid-backoff, kneser-ney or cache."

K = Annotated[float | None, option("--k", "X", "For add-k. Default: tuned on held-out files.")]
OneLanguage = Annotated[str | None, option("--lang", "L", "Needed when there are several.")]
Order = Annotated[int, typer.Option("--order", metavar="N", help="The n of the n-grams.")]
Smoothing = Annotated[str, typer.Option("--smoothing", metavar="S", help=SMOOTHINGS)]
CountedSource = Annotated[str | None, option("--source", "SRC", "Count this code, and use no run.")]
TokenizerModel = Annotated[
    str | None, option("--model", "ID|DIR", "With --source: whose tokenizer to use.")
]


@app.command()
def fit(
    run: RunName = None,
    lang: Languages = None,
    order: Annotated[
        list[int] | None, option("--order", "N", f"Repeatable; default: {DEFAULT_ORDER}.")
    ] = None,
    smoothing: Annotated[
        list[str] | None,
        option("--smoothing", "S", f"{SMOOTHINGS} Repeatable; default: {DEFAULT_SMOOTHING}."),
    ] = None,
    all: Annotated[
        bool, typer.Option("--all", help="Default to every smoothing, and to orders 1 to 6.")
    ] = False,
    k: K = None,
    name: Annotated[str | None, option("--name", "NAME", "Default: like kneser-ney-5.")] = None,
    source: Annotated[
        str | None, option("--source", "SRC", "The code to train on. Default: the run's source.")
    ] = None,
    tokens: Annotated[
        int | None, option("--tokens", "N", f"To read per language. Default: {DEFAULT_TOKENS:,}.")
    ] = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Train on files that the run does not score, then score the run's targets."""
    rows = depthlens.ngram_fit(**locals()).sort_values(["language", "smoothing", "ngram_order"])
    shown = {
        "language": rows["language"],
        "baseline": rows["baseline"],
        "files": rows["files"],
        "predictions": rows["predictions"],
        "Top-1 %": (100 * rows["top1"]).round(1),
        "perplexity": rows["perplexity"].round(2),
        "bits/byte": rows["bits_per_byte"].round(3),
        "transformer's Top-1 %": (100 * rows["model_top1"]).round(1),
        "its perplexity": rows["model_perplexity"].round(2),
    }
    print_table(list(shown), zip(*shown.values(), strict=True))


@app.command()
def complete(
    run: RunName = None,
    baseline: Annotated[
        list[str] | None, option("--baseline", "NAME", "Repeatable. Default: all that are fitted.")
    ] = None,
    lang: Languages = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Write the lines, statements and blocks that `depthlens complete` gave the model."""
    rows = depthlens.ngram_complete(**locals())
    rows = rows[rows["scope"] == "non_punctuation"].sort_values(["unit", "language", "baseline"])
    shown = {name: rows[name] for name in ("language", "unit", "baseline", "completions")}
    shares = {
        "exact %": "exact",
        "edit similarity %": "edit_similarity",
        "transformer's exact %": "model_exact",
        "its edit similarity %": "model_edit_similarity",
    }
    shown |= {title: (100 * rows[name]).round(1) for title, name in shares.items()}
    say("Without those that are only punctuation:")
    print_table(list(shown), zip(*shown.values(), strict=True))


@app.command()
def suggest(
    code: Annotated[str, typer.Argument(help="The code so far, or - to read it from stdin.")],
    top: Annotated[int, typer.Option("--top", metavar="N")] = 10,
    lang: OneLanguage = None,
    order: Order = DEFAULT_ORDER,
    smoothing: Smoothing = DEFAULT_SMOOTHING,
    k: K = None,
    run: RunName = None,
    source: CountedSource = None,
    model: TokenizerModel = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Show the most likely next tokens, with their probabilities.

    End the code without a space: most tokenizers put it at the start of the next token.
    """
    code = _read(code)
    found = depthlens.ngram_suggest(**locals())
    rows = [(visible(text), score, token) for token, text, score in found.itertuples(index=False)]
    print_table(["token", found.columns[-1], "id"], rows)
    if found.empty:
        say("mle never saw this context. Try a lower --order, or another --smoothing.")


@app.command()
def sample(
    code: Annotated[str, typer.Argument(help="Code to continue, or - to read it from stdin.")] = "",
    length: Annotated[int, typer.Option("--length", metavar="N", help="In tokens.")] = 100,
    seed: Annotated[int, typer.Option("--seed", metavar="N")] = 0,
    lang: OneLanguage = None,
    order: Order = DEFAULT_ORDER,
    smoothing: Smoothing = DEFAULT_SMOOTHING,
    k: K = None,
    run: RunName = None,
    source: CountedSource = None,
    model: TokenizerModel = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Generate code, drawing each token by its probability. A seed always gives the same code."""
    code = _read(code)
    text = depthlens.ngram_sample(**locals())
    print(text.translate({**ESCAPES, ord("\n"): "\n", ord("\t"): "\t"}))


def _read(code: str) -> str:
    """Bytes that are not UTF-8 become U+FFFD."""
    data = sys.stdin.buffer.read() if code == "-" else os.fsencode(code)
    return data.decode(errors="replace").replace("\r\n", "\n")
