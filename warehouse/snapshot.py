"""The warehouse at one moment, as a stand-alone DuckDB file."""

from collections.abc import Sequence
from pathlib import Path

import duckdb

from warehouse import WarehouseError, scans
from warehouse.layout import Warehouse
from warehouse.reader import explain, list_contents, new_database
from warehouse.schemas import TABLES
from warehouse.staging import new_file
from warehouse.views import definitions


def write_snapshot(warehouse: Warehouse, path: Path, runs: Sequence[str] | None = None) -> None:
    if not warehouse.exists():
        raise WarehouseError(warehouse.first_step())
    try:
        with new_file(path) as staged, new_database(staged) as connection:
            owners = list_contents(warehouse, runs)
            for table in TABLES.values():
                rows = scans.relation(table, owners)
                connection.execute(f"create table {table.relation} as {rows}")
            connection.execute("\n".join(definitions()))
            connection.execute("checkpoint")  # Closing would hide a failure, such as a full disk.
    except duckdb.Error as error:
        raise WarehouseError(f"No snapshot was written. {explain(error)}") from None
