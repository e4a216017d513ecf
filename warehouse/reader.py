"""Each reader has its own in-memory DuckDB, so it neither takes nor waits for a lock."""

import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb

from warehouse import WarehouseError
from warehouse.schemas import TABLES
from warehouse.store import EMPTY, Warehouse
from warehouse.views import DEFERRED, definitions, parquet_view


def connect(warehouse: Warehouse) -> duckdb.DuckDBPyConnection:
    # DuckDB would spill into the working folder, which may be shared or read-only.
    spill = Path(tempfile.gettempdir(), f"depthlens-{uuid.uuid4().hex}")
    settings = {"autoinstall_known_extensions": "false", "temp_directory": str(spill)}
    connection = duckdb.connect(config={**settings})
    connection.execute("set global parquet_metadata_cache = true")
    for table in TABLES.values():
        if warehouse.folder(EMPTY, table.kind, "0", table.filename).exists():
            connection.execute(parquet_view(table, warehouse.root, DEFERRED))
        else:
            connection.from_arrow(table.schema.empty_table()).create(table.relation)
    for statement in definitions(DEFERRED):
        connection.execute(statement)
    return connection


def fetch(
    warehouse: Warehouse, query: str, parameters: Sequence[object] = ()
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The column names and rows of one of our own queries."""
    try:
        with connect(warehouse) as connection:
            result = connection.execute(query, parameters)
            return [column[0] for column in result.description], result.fetchall()
    except duckdb.Error as error:
        raise WarehouseError(explain(error)) from None


def explain(error: duckdb.Error) -> str:
    """Our own queries fail only on files that cannot be read."""
    return f"{str(error).splitlines()[0]}. To find damaged parts, run: depthlens runs check"
