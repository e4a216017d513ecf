"""Each run stores which series it is in, so a series moves and goes with its runs."""

from typing import Any

from depthlens.errors import Error
from warehouse import schemas
from warehouse.layout import Warehouse
from warehouse.parts import Label
from warehouse.preparing import prepare
from warehouse.runs import StoredRun


def members_of(warehouse: Warehouse, series: str) -> list[StoredRun]:
    """In the order in which they joined."""
    return [StoredRun(warehouse, row["run"]) for row in _rows(warehouse) if row["series"] == series]


def members_in_order(warehouse: Warehouse, series: str) -> list[str]:
    """As in `compared_runs`: those without a step, and then the steps."""
    require_series(warehouse, series)
    rows = [row for row in _rows(warehouse) if row["series"] == series]
    return [
        row["run"] for row in sorted(rows, key=lambda r: -1 if r["step"] is None else r["step"])
    ]


def require_series(warehouse: Warehouse, name: str | None) -> str:
    """The name may be left out where there is only one."""
    names = sorted({row["series"] for row in _rows(warehouse)})
    if not names:
        raise Error(f"There is no series in {warehouse.root}. Start: depthlens infer --checkpoints")
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    problem = f"There is no series {name!r}" if name else "There are several series"
    raise Error(f"{problem}. Name one of: {', '.join(names)}")


def join(run: StoredRun, series: str, step: int | None) -> None:
    places = {row["run"]: row["place"] for row in _rows(run.warehouse) if row["series"] == series}
    if run.name not in places:
        prepare(run.warehouse)
        row = {"series": series, "step": step, "place": max(places.values(), default=-1) + 1}
        with run.stage("series") as part:
            part.append(schemas.SERIES_MEMBERS, {"run": run.name, **row})
            run.publish(part, Label(keys=(series,)))


def _rows(warehouse: Warehouse) -> list[dict[str, Any]]:
    """Damage to any other part of a run does not stand in the way."""
    rows: list[dict[str, Any]] = []
    for run in (StoredRun(warehouse, name) for name in warehouse.run_names()):
        holding = run.contents()["series"]
        for fault in holding.faults:
            raise Error(str(fault))
        if holding.shares:
            rows += run.rows_of(schemas.SERIES_MEMBERS, holding.shares)
    return sorted(rows, key=lambda row: row["place"])
