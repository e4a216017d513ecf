"""Readers have in-memory databases, so they neither take nor wait for a lock.

Their `stored_*` views ask Python for their SQL whenever a query uses them. That is how an open
connection sees new parts, and how every query verifies what it reads.
"""

import re
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import duckdb

from warehouse import WarehouseError, scans
from warehouse.contents import Contents
from warehouse.layout import LENSES, Warehouse
from warehouse.schemas import TABLES
from warehouse.views import DEFERRED, definitions, macros, quote

# A connection that sets this variable to a list of names sees those runs and no others.
ONLY_RUNS = "only_runs"
# One that sets this to a tag sees only the files that have it.
ONLY_TAG = "only_tag"

# Parsing the views and macros again would take a third of the time of each new connection.
_parsed: dict[str, list[duckdb.Statement]] = {}


def connect(warehouse: Warehouse) -> duckdb.DuckDBPyConnection:
    """A database of the caller's own."""
    return _database_with_views(quote(str(warehouse.root)))


def view_cursor(
    warehouse: Warehouse, runs: Sequence[str] | None = None
) -> duckdb.DuckDBPyConnection:
    """For our own queries, which change nothing. Making a database takes longer than most do."""
    cursor = _shared_database().cursor()
    cursor.execute(f"set variable warehouse_root = {quote(str(warehouse.root))}")
    if runs is not None:
        cursor.execute(f"set variable {ONLY_RUNS} = [{', '.join(map(quote, runs))}]::text[]")
    return cursor


def new_database(path: str | Path = ":memory:", **settings: Any) -> duckdb.DuckDBPyConnection:
    """With the macros, which scans need, and no view."""
    # DuckDB would spill into the working folder, which may be shared or read-only.
    spill = Path(tempfile.gettempdir(), f"depthlens-{uuid.uuid4().hex}")
    defaults: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": str(spill)}
    connection = duckdb.connect(path, config=defaults | settings)
    _define(connection, macros())
    return connection


def job_cursor() -> duckdb.DuckDBPyConnection:
    """For a job's own reading and summing. It has one thread, as the model needs the others."""
    return _job_database().cursor()


def fetch(
    warehouse: Warehouse,
    query: str,
    parameters: Sequence[object] = (),
    runs: Sequence[str] | None = None,
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The column names and rows of one of our own queries."""
    try:
        with view_cursor(warehouse, runs) as cursor:
            result = cursor.execute(query, parameters)
            return [column[0] for column in result.description], result.fetchall()
    except duckdb.Error as error:
        raise WarehouseError(explain(error)) from None


def explain(error: duckdb.Error) -> str:
    """A refusal's own words, without DuckDB's around them."""
    refusal = re.match(r"Invalid Input Error: (The part .*)", str(error))
    return refusal[1] if refusal else str(error)


def list_contents(warehouse: Warehouse, runs: Iterable[str] | None = None) -> list[Contents]:
    """Of the lenses, and of these runs or else all."""
    owners = [LENSES, *(warehouse.run_names() if runs is None else dict.fromkeys(runs))]
    return [Contents(warehouse, owner) for owner in owners]


def _database_with_views(root: str) -> duckdb.DuckDBPyConnection:
    """`root` is a SQL expression for the warehouse's folder."""
    connection = new_database()
    connection.create_function(
        "stored_sql",
        _stored_sql,
        [duckdb.sqltype(name) for name in ("text", "text", "text[]", "text", "text")],
        duckdb.sqltype("text"),
        null_handling="special",  # type: ignore[call-overload]
    )
    moment = f"{quote(uuid.uuid4().hex)} || txid_current()"
    place = f"{root}, getvariable('{ONLY_RUNS}'), getvariable('{ONLY_TAG}')"
    stored = [
        f"create view {table.relation}{DEFERRED} as "
        f"from query(stored_sql('{table.name}', {place}, {moment}));"
        for table in TABLES.values()
    ]
    connection.execute("\n".join(["begin;", *stored, "commit;"]))
    _define(connection, "\n".join(definitions(DEFERRED)))
    return connection


@cache
def _shared_database() -> duckdb.DuckDBPyConnection:
    return _database_with_views("getvariable('warehouse_root')")


def _define(connection: duckdb.DuckDBPyConnection, script: str) -> None:
    """In one transaction, which is much quicker than one for each statement."""
    if script not in _parsed:
        _parsed[script] = connection.extract_statements(script)
    connection.begin()
    for statement in _parsed[script]:
        connection.execute(statement)
    connection.commit()


@cache
def _job_database() -> duckdb.DuckDBPyConnection:
    # Its own cache of files would grow with the job.
    return new_database(threads=1, enable_external_file_cache=False)


# A plain function and no closure: DuckDB does not keep it alive for a connection's cursors.
def _stored_sql(table: str, root: str, runs: list[str] | None, tag: str | None, moment: str) -> str:
    try:
        return _relation(table, root, None if runs is None else tuple(runs), tag, moment)
    except WarehouseError as error:
        return f"from query(error({quote(str(error))}))"


@lru_cache(maxsize=64)
def _relation(
    table: str, root: str, runs: tuple[str, ...] | None, tag: str | None, moment: str
) -> str:
    owners = _contents(root, runs, moment)
    if tag is None:
        return scans.relation(TABLES[table], owners)
    return scans.tagged_relation(TABLES[table], owners, tag)


@lru_cache(maxsize=8)
def _contents(root: str, runs: tuple[str, ...] | None, moment: str) -> list[Contents]:
    """Listed once for each query, so that all its tables are of the same moment."""
    return list_contents(Warehouse(root), runs)
