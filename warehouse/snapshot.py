"""The warehouse at one moment, and a stand-alone DuckDB file of it."""

import glob
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from warehouse import WarehouseError
from warehouse.reader import explain
from warehouse.schemas import TABLES
from warehouse.store import Warehouse
from warehouse.views import definitions


def current_files(warehouse: Warehouse) -> dict[str, list[Path]]:
    """Each table's files, consistent with one another even while jobs publish parts.

    A part refers only to kinds that come before its own, so the last kind is listed first.
    """
    kinds = dict.fromkeys(table.kind for table in TABLES.values())
    parts = {kind: warehouse.parts(kind) for kind in reversed(kinds)}
    return {
        name: [part / table.filename for part in parts[table.kind]]
        for name, table in TABLES.items()
    }


def write_snapshot(warehouse: Warehouse, path: Path) -> None:
    if not warehouse.exists():
        raise WarehouseError(f"There is no warehouse in {warehouse.root}. Start: depthlens infer")
    if path.exists():
        raise WarehouseError(f"{path} exists already. Remove it, or choose another name.")
    if not path.parent.is_dir():
        raise WarehouseError(f"There is no folder {path.parent}. Create it first.")
    with TemporaryDirectory(prefix=".snapshot-", dir=path.parent) as folder:
        staged = Path(folder, "snapshot.duckdb").absolute()
        try:
            _copy(current_files(warehouse), staged)
        except duckdb.Error as error:
            raise WarehouseError(f"No snapshot was written. {explain(error)}") from None
        path.touch(exist_ok=False)  # A rename alone would replace a file made in the meantime.
        staged.replace(path)


def _copy(files: dict[str, list[Path]], database: Path) -> None:
    with duckdb.connect(database, config={"autoinstall_known_extensions": False}) as connection:
        for name, table in TABLES.items():
            connection.from_arrow(table.schema.empty_table()).create(table.relation)
            if patterns := [glob.escape(file.as_posix()) for file in files[name]]:
                rows = connection.read_parquet(patterns, hive_partitioning=False)
                rows.insert_into(table.relation)
        for statement in definitions():
            connection.execute(statement)
        connection.execute("checkpoint")  # Closing would hide a failure here, such as a full disk.
