"""The pages of `depthlens report`. Those that run a model are handed the function for it here."""

from collections.abc import Sequence
from functools import partial

from reports.pages import PAGES
from reports.pages.attention import Window
from reports.screens import attention, console, explorer
from reports.screens.app import Screen, show
from warehouse.store import Warehouse


def main(warehouse: Warehouse) -> None:
    show(warehouse, screens(warehouse))


def screens(warehouse: Warehouse) -> list[Screen]:
    close_ups = [explorer.screen(), attention.screen(partial(_probe, warehouse))]
    found = []
    for page in PAGES:
        found += close_ups if page.path == "explorer" else [Screen.of(page)]
    return [*found, console.screen()]


def _probe(warehouse: Warehouse, run: str, window: str | Sequence[int]) -> Window:
    from depthlens.probe import probe_run  # It imports torch, which no other page needs.

    return probe_run(warehouse, run, window)
