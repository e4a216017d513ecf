"""The confined side of the SQL console: one request on stdin, one reply on stdout.

DuckDB gets no file system at all, since a folder that it may read is one that `copy … to` may
overwrite. Arrow reads the parts for it.
"""

import json
import signal
import sys
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow.dataset

from warehouse import WarehouseError
from warehouse.console import UNLIMITED, Limits, too_much_memory
from warehouse.schemas import TABLES
from warehouse.snapshot import current_files
from warehouse.store import Warehouse
from warehouse.views import definitions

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
    threads = min(THREADS, pyarrow.cpu_count())
    memory = f"{limits.memory_mb}MiB"
    connection = duckdb.connect(config={"memory_limit": memory, "threads": threads})
    for name, files in current_files(warehouse).items():
        table = TABLES[name]
        connection.register(table.relation, pyarrow.dataset.dataset(files, schema=table.schema))
    for statement in [*definitions(), CONFINEMENT]:
        connection.execute(statement)
    return connection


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
