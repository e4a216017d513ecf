"""What all public functions have in common."""

import os
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from depthlens.errors import one_kind_of_error
from depthlens.progress import Progress
lazy from depthlens.api.results import Run
lazy from warehouse.layout import Warehouse
lazy from warehouse.runs import StoredRun

type Location = str | os.PathLike[str]  # A path, or a name such as a Hub id.

STDERR = Progress()
# Libraries read these when they are imported.
LIBRARY_DEFAULTS = {
    # Idle OpenMP threads spin for so long that two jobs on one CPU slow each other fourfold.
    "GOMP_SPINCOUNT": "2000",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def public[**Arguments, Value](function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Marks a function that users call. It raises only `depthlens.Error` for what they can mend."""

    @wraps(function)
    def called(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        for name, value in LIBRARY_DEFAULTS.items():
            os.environ.setdefault(name, value)
        with one_kind_of_error():
            return function(*arguments, **keywords)

    return called


def several(given: Any) -> list[Any]:
    """A flag that may be repeated takes one value, or a list of them."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def stored_run(run: Run | str | None, warehouse: Location | None) -> StoredRun:
    """A `Run` knows its warehouse. The name may be left out where there is only one run."""
    if run is None or isinstance(run, str):
        return StoredRun.find(Warehouse(warehouse), run)
    return StoredRun.find(Warehouse(run.warehouse), run.name)
