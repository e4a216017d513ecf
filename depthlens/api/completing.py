"""Whole lines, statements and blocks."""

from collections.abc import Iterable

lazy import pandas as pd

from depthlens.api.calling import STDERR, Location, public, several, stored_run
from depthlens.api.results import Run
from depthlens.completing import MOST_TOKENS, TOKEN_LIMITS
from depthlens.errors import Error
from depthlens.progress import Progress
lazy from depthlens.completing.baselines import complete_with_baselines
lazy from depthlens.completing.complete import complete_units
lazy from depthlens.job.plan import Plan
lazy from depthlens.settings import LARGEST, Hardware, require_between


@public
def complete(
    *,
    run: Run | str | None = None,
    unit: str | Iterable[str] | None = None,
    lang: str | Iterable[str] | None = None,
    files: int | None = None,
    max_tokens: int | None = None,
    device: str | None = None,
    backend: str = "auto",
    batch_size: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> Run:
    """Have the run's model write each line, statement or block that begins in a scored slice.

    `unit` is `line` unless given, and `files` limits each language to its first files. The results
    are in the run's `completions` and `completion_accuracy`. Calling it again resumes.
    """
    units = several(unit) or ["line"]
    for name in units:
        if name not in TOKEN_LIMITS:
            raise Error(f"--unit is one of {', '.join(TOKEN_LIMITS)}, not {name!r}.")
    require_between("--files", files, 1)
    require_between("--max-tokens", max_tokens, 1, MOST_TOKENS)
    hardware = Hardware(device, backend, batch_size, workers, scheduler)
    stored = stored_run(run, warehouse)
    plan = Plan.of_scored(stored, several(lang), files or LARGEST)
    limits = {name: max_tokens or TOKEN_LIMITS[name] for name in units}
    complete_units(plan, limits, hardware, progress)
    return Run(stored.name, stored.warehouse.root)


@public
def ngram_complete(
    *,
    run: Run | str | None = None,
    baseline: str | Iterable[str] | None = None,
    lang: str | Iterable[str] | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> pd.DataFrame:
    """Have fitted baselines, by default all, write the units that the run's model has written.

    Returns their rows of `ngram_completion_accuracy`. Calling it again does only what is missing.
    """
    stored, names = stored_run(run, warehouse), several(baseline)
    complete_with_baselines(stored, names, several(lang), progress)
    rows = Run(stored.name, stored.warehouse.root).table("ngram_completion_accuracy", lang=lang)
    return rows[rows["baseline"].isin(names)].reset_index(drop=True) if names else rows
