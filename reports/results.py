"""Runs queries on the views, and remembers the answers until the warehouse changes."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
from sqlalchemy import ColumnElement, Select, column, literal_column, select, table
from sqlalchemy.dialects.postgresql.base import PGDialect

from warehouse import WarehouseError, reader
from warehouse.store import EMPTY, Warehouse
from warehouse.views import quote

Query = Select[Any]
State = tuple[tuple[Path, int], ...]


@dataclass(frozen=True)
class Rows:
    """An answer, with a statement that gives it in `depthlens sql`."""

    frame: pd.DataFrame
    sql: str


def from_view(view: str, /, *columns: str, **equal: object) -> Query:
    """The named columns, or all. A keyword filters on a value, or on a list of values."""
    conditions = [_matches(name, value) for name, value in equal.items()]
    chosen: list[ColumnElement[Any]] = [column(name) for name in columns] or [literal_column("*")]
    return select(*chosen).select_from(table(view)).where(*conditions)


def _matches(name: str, value: object) -> ColumnElement[bool]:
    """DuckDB carries an equality to both sides of a join, and a list only to one."""
    values = value if isinstance(value, list) else [value]
    return column(name) == values[0] if len(values) == 1 else column(name).in_(values)


class Results:
    """The warehouse in one state. Threads may share it."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self._execute = lru_cache(maxsize=256)(self._execute_uncached)
        self._dialect = PGDialect(paramstyle="qmark")
        self._dialect._backslash_escapes = False  # As in DuckDB's string literals.
        self._connection = _connection(warehouse.root, _state(warehouse, EMPTY))

    def fetch(self, query: Query, excluded: str | None = None) -> Rows:
        """`excluded` replaces the default set of excluded characters."""
        bound = query.compile(dialect=self._dialect, compile_kwargs={"render_postcompile": True})
        values = tuple(bound.params[name] for name in bound.positiontup or ())
        shown = str(query.compile(dialect=self._dialect, compile_kwargs={"literal_binds": True}))
        if excluded is not None:
            shown = f"SET VARIABLE excluded_characters = {quote(excluded)};\n{shown}"
        return Rows(self._execute(str(bound), values, excluded).copy(), shown)

    def _execute_uncached(
        self, statement: str, values: tuple[object, ...], excluded: str | None
    ) -> pd.DataFrame:
        try:
            with self._connection.cursor() as cursor:
                if excluded is not None:
                    cursor.execute("set variable excluded_characters = ?", [excluded])
                return cursor.execute(statement, values).df()
        except duckdb.Error as error:
            raise WarehouseError(reader.explain(error)) from None


def current_results(warehouse: Warehouse) -> Results:
    return _results(warehouse.root, _state(warehouse, "*"))


def _state(warehouse: Warehouse, owner: str) -> State:
    """Parts never change, so their names and times say whether old answers still hold."""
    try:
        return tuple((part, part.stat().st_mtime_ns) for part in warehouse.parts(owner=owner))
    except FileNotFoundError:  # A run was deleted just now.
        return _state(warehouse, owner)


@lru_cache(maxsize=1)
def _results(root: Path, parts: State) -> Results:
    return Results(Warehouse(root))


@lru_cache(maxsize=1)
def _connection(root: Path, empty_parts: State) -> duckdb.DuckDBPyConnection:
    """It sees new parts by itself, of every kind that had its empty part when it was opened."""
    return reader.connect(Warehouse(root))
