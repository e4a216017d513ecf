"""`depthlens infer`."""

import shlex
from importlib.util import find_spec
from typing import Annotated

from depthlens import UsageError
from depthlens.cli import options
from depthlens.cli.options import option
from depthlens.cli.runs import print_accuracy
from depthlens.cli.terminal import say


def infer(
    lang: options.Languages = None,
    study: options.StudyName = None,
    run: Annotated[
        str | None, option("--run", "NAME", "Default: a name that follows from the settings.")
    ] = None,
    source: options.SourceSpec = None,
    model: options.ModelName = None,
    lens: options.LensName = None,
    files: Annotated[int | None, option("--files", "N", "Files per language.")] = None,
    context: options.Context = None,
    predictions: Annotated[int | None, option("--predictions", "N", "Targets per file.")] = None,
    stride: Annotated[
        int | None, option("--stride", "N", "Targets per forward pass. The thesis used 1.")
    ] = None,
    seed: options.Seed = None,
    precision: options.Precision = None,
    device: options.Device = None,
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
    from depthlens.infer.job import Job
    from depthlens.study import Hardware, load_study
    from warehouse.store import Warehouse

    if workers is not None and scheduler is not None:
        raise UsageError("Give --workers or --scheduler, not both.")
    if (workers or scheduler) and not find_spec("distributed"):
        raise UsageError('Workers need Dask. In the checkout, run: pip install ".[cluster]"')
    options.require_positive({"--workers": workers, "--batch-size": batch_size})
    settings = load_study(
        study,
        model=model,
        lens=lens,
        source=source,
        files=files,
        context=context,
        predictions=predictions,
        stride=stride,
        seed=seed,
        precision=precision,
    )
    job = Job(Warehouse(warehouse), settings, lang, run)
    try:
        job.carry_out(Hardware(device, batch_size, workers, scheduler))
    except (KeyboardInterrupt, SystemExit):
        say("Stopped. Finished files are stored; repeat the command to go on.")
        raise
    print_accuracy(job.run)
    if settings.source.startswith("sample"):
        say(
            "\nThe bundled sample is model-written: for trying the tool, not for conclusions. "
            "For your own code, add --source DIR (SOURCE=DIR with make)."
        )
    where = f" --warehouse {shlex.quote(str(warehouse))}" if warehouse else ""
    say(
        "\nNext (in a checkout: make report, make sql):\n"
        f"  depthlens report{where}\n"
        f'  depthlens sql{where} "from token_rankings where rank <= 3"\n'
        f"  depthlens ngram fit --run {job.run.name}{where}"
    )
