"""Listing, checking, moving and deleting runs."""

from pathlib import Path

lazy import pandas as pd

from depthlens.api.calling import STDERR, Location, public, stored_run
from depthlens.api.results import Run
from depthlens.progress import Progress
lazy from depthlens.sharing import export_run, import_runs
lazy from warehouse import reader
lazy from warehouse.compaction import compact
lazy from warehouse.layout import Warehouse
lazy from warehouse.repair import check, listable_runs
lazy from warehouse.runs import StoredRun, finish_deleting


@public
def runs(*, warehouse: Location | None = None, progress: Progress = STDERR) -> pd.DataFrame:
    """The `runs` view, oldest first. A run too damaged to be listed is reported instead."""
    store = Warehouse(warehouse)
    with reader.view_cursor(store, listable_runs(store, progress.say)) as connection:
        return connection.execute("from runs order by created_at").df()


@public
def runs_check(
    run: Run | str | None = None,
    *,
    set_aside: bool = False,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> list[str]:
    """Read every stored byte of a run, or of all, and return what is wrong.

    With `set_aside`, damaged parts go to the warehouse's `damaged/`, and what is returned is only
    what that cannot mend. Repeating the commands that made those parts computes them again.
    """
    stored = stored_run(run, warehouse) if run else None
    store = stored.warehouse if stored else Warehouse(warehouse)
    faults = check(store, [stored.name] if stored else None, set_aside, progress.say)
    return [str(fault) for fault in faults]


@public
def runs_compact(run: Run | str | None = None, *, warehouse: Location | None = None) -> None:
    """Rewrite a run's small and older parts, or those of all runs, so that queries are quicker."""
    store = Warehouse(warehouse)
    everything = (StoredRun(store, name) for name in store.run_names())
    for stored in [stored_run(run, warehouse)] if run else everything:
        compact(stored)


@public
def runs_delete(run: Run | str, *, warehouse: Location | None = None) -> None:
    """Delete a run and all its results, without asking."""
    if not (isinstance(run, str) and finish_deleting(Warehouse(warehouse), run)):
        stored_run(run, warehouse).delete()


@public
def runs_export(
    run: Run | str,
    file: Location,
    *,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> Path:
    """Pack a run and its lens into a new zip file."""
    export_run(stored_run(run, warehouse), Path(file).expanduser(), progress)
    return Path(file).expanduser()


@public
def runs_import(
    origin: Location,
    *,
    run: str | None = None,
    as_name: str | None = None,
    warehouse: Location | None = None,
) -> list[Run]:
    """Check the runs in a zip file or another warehouse, and add them. `run` picks one of them.

    Two halves of one run merge, with each file once. Another run under a taken name is refused,
    unless `as_name` gives it a new one.
    """
    store = Warehouse(warehouse)
    names = import_runs(Path(origin).expanduser(), store, run, as_name)
    return [Run(name, store.root) for name in names]
