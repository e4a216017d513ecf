"""Finds damaged parts, and takes them out of the views without destroying them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from warehouse import scans, schemas
from warehouse.contents import Contents, Fault
from warehouse.layout import LENSES, Warehouse
from warehouse.preparing import prepare
from warehouse.shelves import Shelf

# What the `runs` view reads.
LISTED_TABLES = (schemas.RUNS, schemas.DRAWS, schemas.DRAWN_FILES, schemas.SCORED_FILES)

type Say = Callable[[str], object]


def listable_runs(warehouse: Warehouse, on_fault: Say | None = None) -> list[str]:
    """The runs that `runs` can show. `on_fault` is told why each of the others is left out."""
    names = []
    for name in warehouse.run_names():
        contents = Contents(warehouse, name)
        faults = (scans.first_fault(table, contents) for table in LISTED_TABLES)
        if (fault := next(filter(None, faults), None)) is None:
            names.append(name)
        elif on_fault:
            on_fault(str(fault))
    return names


def check(
    warehouse: Warehouse, runs: Sequence[str] | None, set_aside: bool, say: Say
) -> list[Fault]:
    """Reads every byte of these runs, or else of everything. Returns the faults that remain."""
    remaining = []
    for owner in runs or [LENSES, *warehouse.run_names()]:
        shelf = Shelf(warehouse, owner)
        faults = shelf.faults(afresh=True)
        if faults and set_aside:
            for fault in _set_aside(shelf):
                say(f"{fault.folder} {fault.problem}, and was set aside.")
            faults = shelf.faults()
        elif not faults and warehouse.listings.exists():  # One of format 1 is left as it is.
            with suppress(OSError):  # A warehouse that is read-only can still be checked.
                prepare(warehouse)
                shelf.write_receipts()
        remaining += faults
    return remaining


def _set_aside(shelf: Shelf) -> Iterator[Fault]:
    """Yields each fault once it is dealt with. Taking one part out may bring up another."""
    prepare(shelf.warehouse)
    shelf.warehouse.damaged.mkdir(exist_ok=True)
    # With receipts, scores whose draw is gone wait for it, and need not be computed again.
    shelf.write_receipts()
    while faults := [fault for fault in shelf.faults(afresh=True) if fault.remedy is None]:
        for fault in faults:
            shelf.remove([*_built_on(shelf, fault.folder), fault.folder], shelf.warehouse.damaged)
            yield fault


def _built_on(shelf: Shelf, folder: Path) -> list[Path]:
    """Baselines hold sums over the scored files, so they go when a draw of those files does."""
    if folder.parent.name != "draws":
        return []
    contents, language = shelf.contents(), folder.name.partition(".")[0]
    baselines = [part for part in contents["baselines"].parts if part.label.language == language]
    transfers = [part for part in contents["transfer"].parts if language in part.keys]
    return [part.folder for part in [*baselines, *transfers]]
