"""The pages of `depthlens report`. Those that run a model are handed the function for it here."""

from reports.pages import PAGES
from reports.screens.app import Screen, show
from warehouse.store import Warehouse


def main(warehouse: Warehouse) -> None:
    show(warehouse, [*map(Screen.of, PAGES)])
