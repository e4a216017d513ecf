"""Runs queries on the views, and remembers the answers until the warehouse changes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
from sqlalchemy import ColumnElement, Select, column, literal_column, select, table, text
from sqlalchemy.dialects.postgresql.base import PGDialect

from warehouse import WarehouseError, reader
from warehouse.layout import Warehouse
from warehouse.repair import listable_runs
from warehouse.views import quote

type Query = Select[Any]


@dataclass(frozen=True)
class Rows:
    """An answer, with a statement that gives it in `depthlens sql`."""

    frame: pd.DataFrame
    sql: str


@dataclass(frozen=True)
class Slicing:
    """What a query sees. It is not slowed by other runs, nor refused for their damage."""

    runs: tuple[str, ...] = ()
    excluded: str | None = None  # Characters, in place of the default set.
    tag: str | None = None
    compared: tuple[str, ...] = ()  # What `series_metrics` holds, in place of the stored series.
    base: str | None = None

    @property
    def variables(self) -> dict[str, str | list[str]]:
        values: dict[str, str | list[str] | None] = {
            "excluded_characters": self.excluded,
            reader.ONLY_TAG: self.tag,
            "compared_runs": list(self.compared) or None,
            "base_run": self.base,
        }
        return {name: value for name, value in values.items() if value is not None}


def from_view(view: str, /, *columns: str, **equal: object) -> Query:
    """The named columns, or all. A keyword filters on a value, or on a list of values."""
    conditions = [_matches(name, value) for name, value in equal.items()]
    chosen: list[ColumnElement[Any]] = [column(name) for name in columns] or [literal_column("*")]
    return select(*chosen).select_from(table(view)).where(*conditions)


def describing(view: str) -> Query:
    """The names and types of a view's columns. `view` must be one of our own names."""
    chosen: list[ColumnElement[Any]] = [column("column_name"), column("column_type")]
    return select(*chosen).select_from(text(f"(describe {view})"))


def _matches(name: str, value: object) -> ColumnElement[bool]:
    """DuckDB carries an equality to both sides of a join, and a list only to one."""
    values = value if isinstance(value, list) else [value]
    return column(name) == values[0] if len(values) == 1 else column(name).in_(values)


def _literal(value: str | list[str]) -> str:
    return quote(value) if isinstance(value, str) else f"[{', '.join(map(quote, value))}]"


class Results:
    """The warehouse in one state. Threads may share it."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self._remembered = lru_cache(maxsize=256)(self._execute)
        self._dialect = PGDialect(paramstyle="qmark")
        self._dialect._backslash_escapes = False  # As in DuckDB's string literals.

    def fetch(self, query: Query, slicing: Slicing) -> Rows:
        frame = self._remembered(*self._compile(query), slicing)
        return Rows(frame.copy(), self.statement(query, slicing))

    def statement(self, query: Query, slicing: Slicing) -> str:
        shown = str(query.compile(dialect=self._dialect, compile_kwargs={"literal_binds": True}))
        settings = [f"SET VARIABLE {k} = {_literal(v)};\n" for k, v in slicing.variables.items()]
        return "".join([*settings, shown])

    def frame(self, query: Query, slicing: Slicing) -> pd.DataFrame:
        """An answer that is not remembered, as it may be large."""
        return self._execute(*self._compile(query), slicing)

    def listable_runs(self, on_fault: Callable[[str], object] | None = None) -> tuple[str, ...]:
        return tuple(listable_runs(self.warehouse, on_fault))

    def _compile(self, query: Query) -> tuple[str, tuple[object, ...]]:
        bound = query.compile(dialect=self._dialect, compile_kwargs={"render_postcompile": True})
        return str(bound), tuple(bound.params[name] for name in bound.positiontup or ())

    def _execute(
        self, statement: str, values: tuple[object, ...], slicing: Slicing
    ) -> pd.DataFrame:
        try:
            with reader.view_cursor(self.warehouse, slicing.runs) as cursor:
                for name, value in slicing.variables.items():
                    cursor.execute(f"set variable {name} = ?", [value])
                return cursor.execute(statement, values).df()
        except duckdb.Error as error:
            raise WarehouseError(reader.explain(error)) from None


def current_results(warehouse: Warehouse) -> Results:
    """Parts never change, so their names say whether old answers still hold."""
    state = tuple((each.owner, each.state) for each in reader.list_contents(warehouse))
    return _results(warehouse.root, state)


@lru_cache(maxsize=1)
def _results(root: Path, state: object) -> Results:
    return Results(Warehouse(root))
