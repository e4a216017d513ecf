"""`depthlens infer`."""

import shlex
from typing import Annotated

import depthlens
from depthlens.cli import options
from depthlens.cli.options import option
from depthlens.cli.runs import print_accuracy, sources_of
from depthlens.cli.terminal import say
from depthlens.study import SAMPLES


def infer(
    lang: options.Languages = None,
    study: options.StudyName = None,
    run: Annotated[
        str | None, option("--run", "NAME", "Default: a name that follows from the settings.")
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
    model: options.ModelName = None,
    revision: options.Revision = None,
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
    backend: Annotated[
        str, option("--backend", "auto|plain", "plain uses none of the tuned kernels.")
    ] = "auto",
    batch_size: Annotated[
        int | None, option("--batch-size", "N", "Windows per forward pass. Default: what fits.")
    ] = None,
    workers: Annotated[
        int | None, option("--workers", "N", "Start local Dask workers, one per GPU.")
    ] = None,
    scheduler: Annotated[
        str | None, option("--scheduler", "ADDRESS", "Use a running Dask cluster.")
    ] = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Score files with a model and store every prediction. Repeating a command resumes it."""
    try:
        filled = depthlens.infer(**locals())
    except (KeyboardInterrupt, SystemExit):
        say("Stopped. Finished files are stored; repeat the command to go on.")
        raise
    print_accuracy(filled)
    if not sources_of(filled).isdisjoint(SAMPLES):
        say(
            "\nThe bundled sample is model-written: for trying the tool, not for conclusions. "
            "For your own code, add --source DIR (SOURCE=DIR with make)."
        )
    where = f" --warehouse {shlex.quote(str(warehouse))}" if warehouse else ""
    say(
        "\nNext (in a checkout: make report, make sql):\n"
        f"  depthlens report{where}\n"
        f'  depthlens sql{where} "from token_rankings where rank <= 3"\n'
        f"  depthlens ngram fit --run {shlex.quote(filled.name)}{where}"
    )
