"""Results for other readers: a database, files for a paper, and the pages."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from depthlens.api.calling import Location, public, several, stored_run
from depthlens.api.results import Run, Series, find_series
from depthlens.errors import Error
lazy from depthlens.serving import ReportServer
lazy from reports.export import export_run, export_series
lazy from reports.selection import Controls
lazy from warehouse.layout import Warehouse
lazy from warehouse.snapshot import write_snapshot


@public
def snapshot(
    file: Location,
    *,
    run: Run | str | Iterable[Run | str] | None = None,
    warehouse: Location | None = None,
) -> Path:
    """Write a stand-alone DuckDB database with every view, of these runs or else of all."""
    chosen = [stored_run(each, warehouse) for each in several(run)]
    store = chosen[0].warehouse if chosen else Warehouse(warehouse)
    if any(stored.warehouse.root != store.root for stored in chosen):
        raise Error("The runs of one snapshot must be in one warehouse.")
    write_snapshot(store, Path(file).expanduser(), [stored.name for stored in chosen] or None)
    return Path(file).expanduser()


@public
def export(
    folder: Location,
    *,
    run: Run | str | None = None,
    series: Series | str | None = None,
    against: Run | str | None = None,
    beside: Run | str | Iterable[Run | str] | None = None,
    metric: str | None = None,
    warehouse: Location | None = None,
) -> Path:
    """Write a run's tables, figures and settings. Returns the path of the HTML report.

    The run is compared `against` a base, and with any runs `beside` it. With `series` in place of
    `run`, only the comparison of that series is written. `metric` is the one that is tested.
    """
    if series is not None and run is not None:
        raise Error("Give --run or --series, not both.")
    whole = find_series(series, warehouse) if isinstance(series, str) else series
    members = [] if whole is None else whole.runs
    featured = stored_run(members[-1] if members else run, warehouse)
    store, target = featured.warehouse, Path(folder).expanduser()
    base = None if against is None else stored_run(against, store.root).name
    compared = [stored_run(each, store.root).name for each in [*members, *several(beside)]]
    others = [name for name in compared if name != featured.name]
    choices: dict[str, Any] = {
        "other": base,
        "runs": others if others or base else None,
        "metric": metric,
    }
    if whole is None:
        return export_run(store, featured.name, target, Controls(**choices))
    names = [member.name for member in members]
    return export_series(store, whole.name, names, target, Controls(series=whole.name, **choices))


@public
def report(*, port: int = 8501, warehouse: Location | None = None) -> ReportServer:
    """Serve the pages from another process, until `.stop()` or until this one ends.

    Open `.address` in a browser. Port 0 takes any free one.
    """
    return ReportServer(Warehouse(warehouse), port)
