"""The pages of `depthlens report`. The one that runs a model is handed the function for it here."""

from collections.abc import Sequence
from functools import lru_cache, partial

lazy import numpy as np
lazy import torch  # Only the Attention page needs it.

from depthlens.errors import EXPECTED_ERRORS
from depthlens.progress import Progress
from reports import ReportError
from reports.pages import PAGES
from reports.pages.attention import ShownWindow
from reports.screens import attention, console, explorer
from reports.screens.app import Screen, show
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun
lazy from depthlens.record import RunRecord
lazy from depthlens.tracing.tracer import Tracer, tracer_of_run
lazy from inference.readout import null_ratios

SHOWN_TOKENS = 28


def main(warehouse: Warehouse) -> None:
    show(warehouse, screens(warehouse))


def screens(warehouse: Warehouse) -> list[Screen]:
    close_ups = [explorer.screen(), attention.screen(partial(show_window, warehouse))]
    found = []
    for page in PAGES:
        found += close_ups if page.path == "explorer" else [Screen.of(page)]
    return [*found, console.screen()]


def show_window(
    warehouse: Warehouse, name: str, code_or_ids: str | Sequence[int], left_off: int = 0
) -> ShownWindow:
    """Run a run's own model and lens on some text, or on tokens of one of its files."""
    try:
        run = StoredRun.find(warehouse, name)
        tracer = tracer_of_run(run, None, Progress())
        ids = tuple(tracer.window(code_or_ids))
        length = max(1, len(ids) - left_off)
        return _shown(tracer, ids, length, RunRecord.of(run).settings.null_threshold)
    except EXPECTED_ERRORS as error:
        raise ReportError(str(error)) from None


@lru_cache(maxsize=1)  # Choosing another head then runs no model.
def _shown(tracer: Tracer, ids: tuple[int, ...], length: int, threshold: float) -> ShownWindow:
    inspection = tracer.inspect(ids[:length], SHOWN_TOKENS)
    assert inspection.attention is not None
    tokens = tracer.spelt(np.array(ids), position=np.arange(len(ids)))
    tokens["token"] = tracer.names(ids)
    return ShownWindow(
        length,
        tokens.iloc[inspection.positions],
        tokens.iloc[length:],
        tracer.guesses(inspection),
        inspection.attention,
        null_ratios(torch.from_numpy(inspection.null_weights), threshold)[..., -1].numpy(),
    )
