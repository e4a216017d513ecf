"""Running a model: over a source of code, or over one snippet."""

from collections.abc import Iterable, Mapping, Sequence

lazy from datasets import Dataset

from depthlens.api.calling import STDERR, Location, public, several, stored_run
from depthlens.api.results import Run, Series
from depthlens.errors import Error
from depthlens.progress import Progress
lazy from depthlens.scoring.infer import Request, score
lazy from depthlens.scoring.series.scoring import score_models
lazy from depthlens.settings import Hardware
lazy from depthlens.sources import as_location
lazy from depthlens.study import KEYS, asked_values, load_study
lazy from depthlens.tracing.trace import Trace
lazy from depthlens.tracing.tracer import tracer_of_run, tracer_of_study
lazy from warehouse.layout import Warehouse

# Texts of the form NAME=VALUE, or a mapping from names to values.
type Pairs = str | Sequence[str] | Mapping[str, str | Sequence[str]]


@public
def infer(
    *,
    lang: str | Iterable[str] | None = None,
    study: Location | None = None,
    run: str | None = None,
    like: Run | str | None = None,
    series: str | None = None,
    checkpoints: Location | None = None,
    source: Location | Dataset | None = None,
    column: Pairs | None = None,
    tag: Pairs | None = None,
    exclude: Location | Dataset | None = None,
    keep_comments: bool | None = None,
    model: Location | Iterable[Location] | None = None,
    revision: str | Iterable[str] | None = None,
    tokenizer: Location | None = None,
    bos: str | None = None,
    lens: Location | None = None,
    files: int | None = None,
    context: int | None = None,
    min_context: int | None = None,
    predictions: int | None = None,
    stride: int | None = None,
    seed: int | None = None,
    precision: str | None = None,
    null_threshold: float | None = None,
    device: str | None = None,
    backend: str = "auto",
    batch_size: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> Run | Series:
    """Score files with a model and store every prediction. Calling it again resumes the run.

    Each argument is the flag of `depthlens infer` with that name. What is not given comes from
    `study`, then from the run that this one is `like`, and then from the default study.

    With `checkpoints`, or with several models or revisions, it returns their `Series`.
    """
    arguments = dict(locals())
    hardware = Hardware(device, backend, batch_size, workers, scheduler)
    models, revisions = several(model), several(revision)
    arguments |= {"source": as_location(source), "exclude": as_location(exclude)}
    arguments |= {"model": next(iter(models), None), "revision": next(iter(revisions), None)}
    asked = asked_values(study, **{key: arguments[key] for key in KEYS})
    pattern = None if like is None else stored_run(like, warehouse)
    store = pattern.warehouse if pattern and warehouse is None else Warehouse(warehouse)
    request = Request(store, asked, several(lang), run, pattern)
    is_one_run = checkpoints is None and len(models) < 2 and len(revisions) < 2
    if is_one_run and series is None:
        return Run(score(request, request.plan(), hardware, progress).name, store.root)
    name, runs = score_models(series, models, revisions, checkpoints, request, hardware, progress)
    return Run(runs[0].name, store.root) if is_one_run else Series(name, store.root)


@public
def trace(
    code: str,
    *,
    model: Location | None = None,
    revision: str | None = None,
    tokenizer: Location | None = None,
    bos: str | None = None,
    lens: Location | None = None,
    precision: str | None = None,
    study: Location | None = None,
    run: Run | str | None = None,
    device: str | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> Trace:
    """What every layer predicts after each token of `code`, and what every head attends to.

    The model and lens are chosen as for `infer`, or are those of a stored `run`. Nothing is
    stored, and the latest model stays loaded for the next call.
    """
    flags = {"model": model, "revision": revision, "tokenizer": tokenizer, "bos": bos}
    flags |= {"lens": lens, "precision": precision}
    if run is None:
        return tracer_of_study(load_study(study, **flags), device, progress).trace(code)
    if study or any(flags.values()):
        raise Error("A run fixes the model and lens. Give the run, or those.")
    return tracer_of_run(stored_run(run, warehouse), device, progress).trace(code)
