"""The confined side of the SQL console: one request on stdin, one reply on stdout.

DuckDB gets no file system at all, since a folder that it may read is one that `copy … to` may
overwrite. Arrow reads the parts for it.
"""

import json
import signal
import sys
import uuid
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from warehouse import WarehouseError, scans
from warehouse.console import UNLIMITED, Limits, too_much_memory
from warehouse.layout import Warehouse
from warehouse.reader import list_contents, new_database
from warehouse.schemas import TABLES
from warehouse.views import DEFERRED, definitions

CONFINEMENT = """
    set temp_directory = '';
    set python_enable_replacements = false;
    set autoinstall_known_extensions = false;
    set autoload_known_extensions = false;
    set enable_external_access = false;
    set disabled_filesystems = 'LocalFileSystem';
    set lock_configuration = true;
"""
THREADS = 4  # Each one needs memory, so a large machine would otherwise meet the limit sooner.


def confined_connection(warehouse: Warehouse, limits: Limits) -> duckdb.DuckDBPyConnection:
    threads = min(THREADS, pa.cpu_count())
    connection = new_database(memory_limit=f"{limits.memory_mb}MiB", threads=threads)
    owners = list_contents(warehouse)
    for table in TABLES.values():
        rows = scans.relation(table, owners, partial(_read_through_arrow, connection))
        connection.execute(f"create view {table.relation}{DEFERRED} as {rows}")
    connection.execute("\n".join([*definitions(DEFERRED), CONFINEMENT]))
    return connection


def _read_through_arrow(
    connection: duckdb.DuckDBPyConnection, files: Sequence[Path], schema: pa.Schema
) -> str:
    folders = [
        (ds.field("folder") == file.parts[-4]) & (ds.field("part") == file.parts[-2])
        for file in files
    ]
    stored = [column for column in schema if column.name != "run"]
    dataset = ds.FileSystemDataset.from_paths(
        list(map(str, files)),
        pa.schema([("folder", pa.string()), ("part", pa.string()), *stored]),
        ds.ParquetFileFormat(),
        LocalFileSystem(),
        folders,
    )
    name = f"files_{uuid.uuid4().hex}"
    connection.register(name, dataset)
    return f"select * rename (folder as run) from {name}"


def answer(connection: duckdb.DuckDBPyConnection, query: str, limits: Limits) -> dict[str, Any]:
    result = connection.execute(query)
    if result is None:
        return {"columns": [], "rows": [], "truncated": False}
    rows = [[_plain(value) for value in row] for row in result.fetchmany(limits.rows + 1)]
    columns = [column[0] for column in result.description]
    return {"columns": columns, "rows": rows[: limits.rows], "truncated": len(rows) > limits.rows}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    return float(value) if isinstance(value, Decimal) else str(value)


def main() -> None:
    request = json.load(sys.stdin)
    limits = Limits(**request["limits"])
    signal.alarm(limits.seconds + 5)  # In case the process that watches this one has died.
    try:
        connection = confined_connection(Warehouse(request["root"]), limits)
        reply = answer(connection, request["query"], limits)
    except duckdb.OutOfMemoryException:
        reply = {"error": too_much_memory(limits)}
    except duckdb.PermissionException:
        reply = {"error": f"The console reads the views, and no files. {UNLIMITED}"}
    except (duckdb.Error, OSError, WarehouseError) as error:
        reply = {"error": str(error)}
    text = json.dumps(reply)
    if len(text) > limits.result_mb << 20:
        text = json.dumps({"error": f"The result is over {limits.result_mb} MB. {UNLIMITED}"})
    print(text)


if __name__ == "__main__":
    main()
