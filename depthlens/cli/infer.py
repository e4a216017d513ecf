"""`depthlens infer`."""

from typing import Annotated

import depthlens
from depthlens import Run, Series
from depthlens.cli import options
from depthlens.cli.options import option
from depthlens.cli.runs import print_accuracy, print_series, sources_of
from depthlens.cli.terminal import resumable, say, suggest_next
from depthlens.study import SAMPLES


def infer(
    lang: options.Languages = None,
    study: options.StudyName = None,
    run: Annotated[
        str | None, option("--run", "NAME", "Default: a name that follows from the settings.")
    ] = None,
    like: Annotated[
        str | None, option("--like", "RUN", "Take its files and settings. Other flags override.")
    ] = None,
    series: Annotated[
        str | None, option("--series", "NAME", "Of runs on the same text, which are compared.")
    ] = None,
    checkpoints: Annotated[
        str | None, option("--checkpoints", "DIR", "Score each checkpoint-N in it, as a series.")
    ] = None,
    source: options.SourceSpec = None,
    column: options.ColumnChoices = None,
    tag: Annotated[
        list[str] | None, option("--tag", "NAME=GLOB", "Tag the files that match. Repeatable.")
    ] = None,
    exclude: Annotated[
        str | None, option("--exclude", "SRC", "Skip files that it has, such as a training set.")
    ] = None,
    keep_comments: options.KeepComments = None,
    model: Annotated[
        list[str] | None,
        option("--model", "ID|DIR", "A causal language model, or an adapter. Repeatable."),
    ] = None,
    revision: Annotated[
        list[str] | None, option("--revision", "REV", "A Hub branch, tag or commit. Repeatable.")
    ] = None,
    tokenizer: options.TokenizerName = None,
    bos: options.Bos = None,
    lens: options.LensName = None,
    files: Annotated[int | None, option("--files", "N", "Files per language.")] = None,
    context: options.Context = None,
    min_context: Annotated[
        int | None,
        option("--min-context", "N", "Tokens before the first target. 1 scores whole functions."),
    ] = None,
    predictions: Annotated[int | None, option("--predictions", "N", "Targets per file.")] = None,
    stride: Annotated[
        int | None, option("--stride", "N", "Targets per forward pass. The thesis used 1.")
    ] = None,
    seed: options.Seed = None,
    precision: options.Precision = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    batch_size: options.BatchSize = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Score files with a model and store every prediction. Repeating a command resumes it."""
    with resumable():
        filled = depthlens.infer(**locals())
    if isinstance(filled, Series):
        print_series(filled)
    else:
        print_accuracy(filled)
    if not sources_of(filled[0] if isinstance(filled, Series) else filled).isdisjoint(SAMPLES):
        say(
            "\nThe bundled sample is model-written: for trying the tool, not for conclusions. "
            "For your own code, add --source DIR (SOURCE=DIR with make)."
        )
    suggest_next(filled.warehouse, *_next_commands(filled))


def _next_commands(filled: Run | Series) -> list[list[str]]:
    if isinstance(filled, Series):
        return [["export", f"{filled.name}-report", "--series", filled.name]]
    return [
        ["sql", "from token_rankings where rank <= 3"],
        ["heads", "--run", filled.name],
        ["complete", "--run", filled.name],
        ["ngram", "fit", "--run", filled.name],
    ]
