"""`depthlens ngram`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from depthlens import UsageError
from depthlens.baselines import DEFAULT_ORDER, DEFAULT_SMOOTHING, DEFAULT_TOKENS, MAX_TOKENS
from depthlens.cli.options import Languages, RunName, WarehouseDir, option
from depthlens.cli.runs import print_query
from depthlens.cli.terminal import ESCAPES, print_table, say
from reports.tokens import visible

if TYPE_CHECKING:
    from depthlens.baselines.completion import Completer

app = typer.Typer(
    help="N-gram baselines on a run's own targets; suggestions and samples.", no_args_is_help=True
)

SMOOTHINGS = "mle, laplace, add-k, interpolation, stupid-backoff, kneser-ney or cache."
RESULTS = """
    select label as language, baseline, files, ngram.predictions,
        format('{:.1f}', 100 * top1) as "Top-1 %",
        format('{:.2f}', perplexity) as perplexity,
        format('{:.3f}', bits_per_byte) as "bits/byte",
        format('{:.1f}', 100 * model_top1) as "transformer's Top-1 %",
        format('{:.2f}', model_perplexity) as "its perplexity"
    from ngram_comparison as ngram join run_languages using (run, language)
    where run = ? and baseline in ? order by label, smoothing, ngram_order, baseline
"""

K = Annotated[float | None, option("--k", "X", "For add-k. Default: tuned on held-out files.")]
Language = Annotated[str | None, option("--lang", "L", "Needed when there are several.")]
Order = Annotated[int, typer.Option("--order", metavar="N", help="The n of the n-grams.")]
Smoothing = Annotated[str, typer.Option("--smoothing", metavar="S", help=SMOOTHINGS)]
Source = Annotated[str | None, option("--source", "SRC", "Count this code, and use no run.")]
Model = Annotated[str | None, option("--model", "ID|DIR", "With --source: whose tokenizer to use.")]


@app.command()
def fit(
    run: RunName = None,
    languages: Languages = None,
    orders: Annotated[
        list[int] | None, option("--order", "N", f"Repeatable; default: {DEFAULT_ORDER}.")
    ] = None,
    smoothings: Annotated[
        list[str] | None,
        option("--smoothing", "S", f"{SMOOTHINGS} Repeatable; default: {DEFAULT_SMOOTHING}."),
    ] = None,
    everything: Annotated[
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
    from depthlens.baselines.fit import fit_baselines
    from depthlens.baselines.grid import requested
    from warehouse.runs import Run
    from warehouse.store import Warehouse

    if tokens is not None and not 1 <= tokens <= MAX_TOKENS:
        raise UsageError(f"--tokens must be from 1 to {MAX_TOKENS:,}, not {tokens:,}.")
    wanted = requested(smoothings or [], orders or [], k, name, everything)
    found = Run.find(Warehouse(warehouse), run)
    fit_baselines(found, wanted, languages or [], source, tokens)
    print_query(found.warehouse, RESULTS, found.name, list(wanted))


@app.command()
def suggest(
    code: Annotated[str, typer.Argument(help="The code so far, or - to read it from stdin.")],
    top: Annotated[int, typer.Option("--top", metavar="N", min=1)] = 10,
    language: Language = None,
    order: Order = DEFAULT_ORDER,
    smoothing: Smoothing = DEFAULT_SMOOTHING,
    k: K = None,
    run: RunName = None,
    source: Source = None,
    model: Model = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Show the most likely next tokens, with their probabilities.

    End the code without a space: most tokenizers put it at the start of the next token.
    """
    completer = _completer(language, order, smoothing, k, run, source, model, warehouse)
    found = completer.suggest(_read(code), top)
    measure = "score" if smoothing == "stupid-backoff" else "probability"
    print_table(["token", measure, "id"], [(visible(text), p, token) for token, text, p in found])
    if not found:
        say("mle never saw this context. Try a lower --order, or another --smoothing.")


@app.command()
def sample(
    code: Annotated[str, typer.Argument(help="Code to continue, or - to read it from stdin.")] = "",
    length: Annotated[
        int, typer.Option("--length", metavar="N", min=1, max=100_000, help="In tokens.")
    ] = 100,
    seed: Annotated[int, typer.Option("--seed", metavar="N", min=0)] = 0,
    language: Language = None,
    order: Order = DEFAULT_ORDER,
    smoothing: Smoothing = DEFAULT_SMOOTHING,
    k: K = None,
    run: RunName = None,
    source: Source = None,
    model: Model = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Generate code, drawing each token by its probability. A seed always gives the same code."""
    completer = _completer(language, order, smoothing, k, run, source, model, warehouse)
    text = completer.sample(_read(code), length, seed)
    print(text.translate({**ESCAPES, ord("\n"): "\n", ord("\t"): "\t"}))


def _read(code: str) -> str:
    """Bytes that are not UTF-8 become U+FFFD, as they do in source files."""
    data = sys.stdin.buffer.read() if code == "-" else os.fsencode(code)
    return data.decode(errors="replace").replace("\r\n", "\n")


def _completer(
    language: str | None,
    order: int,
    smoothing: str,
    k: float | None,
    run: str | None,
    source: str | None,
    model: str | None,
    warehouse: Path | None,
) -> "Completer":
    from depthlens.baselines.completion import Completer
    from depthlens.study import load_study
    from inference.ngram import Settings
    from warehouse.runs import Run, run_names
    from warehouse.store import Warehouse

    settings = Settings(smoothing, order, k)
    if source is not None:
        if run is not None:
            raise UsageError("Counts come from --run or from --source: give one of them.")
        return Completer.from_source(source, model or load_study().model, language, settings)
    if model is not None:
        raise UsageError("A run has its own tokenizer: give --model only with --source.")
    store = Warehouse(warehouse)
    if not run_names(store):
        raise UsageError(f"There is no run in {store.root}. Give your code with --source FOLDER.")
    return Completer.from_run(Run.find(store, run), language, settings)
