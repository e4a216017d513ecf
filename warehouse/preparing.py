"""Gets a warehouse ready for writing. Any number of jobs may do this at once."""

import json
import shutil

from warehouse import WarehouseError
from warehouse.layout import LENSES, Warehouse
from warehouse.listings import script, write_listing
from warehouse.staging import is_old, replace_text, sweep
from warehouse.upgrades import FORMAT


def prepare(warehouse: Warehouse) -> None:
    _require_ours(warehouse)
    warehouse.root.mkdir(parents=True, exist_ok=True)
    # Until it has its marker, a folder with a `staging/` in it would look like someone else's.
    replace_text(warehouse.marker, json.dumps({"format": FORMAT}) + "\n", staging=warehouse.root)
    replace_text(warehouse.script, script(), warehouse.staging)
    sweep(warehouse.root)
    sweep(warehouse.staging)
    for leftover in filter(is_old, warehouse.staging.glob("*")):
        shutil.rmtree(leftover, ignore_errors=True)
    for owner in [LENSES, *warehouse.run_names()]:
        if not warehouse.listing(owner).exists():
            write_listing(warehouse, owner)


def _require_ours(warehouse: Warehouse) -> None:
    """`data/` is a common name, so the folder may hold someone's own files."""
    ours = [warehouse.parts, warehouse.receipts, warehouse.listings, warehouse.script]
    ours += [warehouse.staging, warehouse.locks, warehouse.damaged]
    taken = [path.name for path in ours if path.exists()]
    if taken and not warehouse.exists():  # In this order: a job beside us writes the marker first.
        raise WarehouseError(
            f"{warehouse.root} is not a warehouse, and has a {taken[0]} of its own. "
            "Give another --warehouse DIR."
        )
