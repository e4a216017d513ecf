"""`depthlens sql` and `depthlens snapshot`."""

import json
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal
lazy from sqlite3 import complete_statement  # It knows a ; inside quotes from a final one.

import typer
lazy import duckdb
lazy from duckdb import DuckDBPyConnection

import depthlens
from depthlens.cli.options import WarehouseDir, option
from depthlens.cli.terminal import print_table, say
from depthlens.errors import Error
lazy from reports.spreadsheet import write_csv
lazy from warehouse import reader
lazy from warehouse.layout import Warehouse
lazy from warehouse.reader import explain

Format = Literal["table", "csv", "json"]
TABLE_ROWS = 1000


def sql(
    query: Annotated[str | None, typer.Argument(help="Without one: a shell, or stdin.")] = None,
    output: Annotated[Format, typer.Option("--format")] = "table",
    warehouse: WarehouseDir = None,
) -> None:
    """Query the views. `show tables` lists them, and `describe VIEW` gives the columns."""
    store = Warehouse(warehouse)
    if not store.exists():
        say(f"Every view is empty. {store.first_step()}")
    connection = reader.connect(store)
    if query is None and sys.stdin.isatty():
        _shell(connection, output)
    else:
        _answer(connection, sys.stdin.read() if query is None else query, output)


def snapshot(
    file: Annotated[Path, typer.Argument(metavar="FILE.duckdb")],
    run: Annotated[list[str] | None, option("--run", "NAME", "Repeatable; default: all.")] = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Write a stand-alone DuckDB database with every table and view."""
    say(f"Wrote {depthlens.snapshot(file, run=run, warehouse=warehouse)}")


def _answer(connection: DuckDBPyConnection, query: str, output: Format) -> None:
    try:
        result = connection.execute(query)
        columns = [column[0] for column in result.description] if result else []
        if columns in ([], ["Success"]):  # No statement, or one such as `set`.
            return
        if output == "csv":
            write_csv(columns, _rows(result), sys.stdout)
        elif output == "json":
            _print_json(columns, _rows(result))
        else:
            rows = result.fetchmany(TABLE_ROWS + 1)
            print_table(columns, rows[:TABLE_ROWS])
            if len(rows) > TABLE_ROWS:
                say(f"The first {TABLE_ROWS:,} rows. For all of them, use --format csv or json.")
    except duckdb.Error as error:
        raise Error(explain(error)) from None


def _rows(result: DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while batch := result.fetchmany(10_000):
        yield from batch


def _print_json(columns: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    if repeated := {name for name in columns if columns.count(name) > 1}:
        raise Error(f"JSON needs distinct column names. Rename: {', '.join(sorted(repeated))}")
    separator = "["
    for row in rows:
        record = dict(zip(columns, map(_json_value, row), strict=True))
        print(separator, json.dumps(record, ensure_ascii=False, default=str), sep="\n", end="")
        separator = ","
    print("[]" if separator == "[" else "\n]")


def _json_value(value: Any) -> Any:
    """JSON has no infinity. "Infinity" is the text that both float() and Number() read."""
    if isinstance(value, list):
        return [_json_value(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return float(value) if isinstance(value, Decimal) else value


def _shell(connection: DuckDBPyConnection, output: Format) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  Gives input() editing and history.

    say("End a statement with ; and leave with Ctrl-D. Try: show tables;")
    statement = ""
    while True:
        try:
            statement += input("        ...> " if statement else "depthlens> ") + "\n"
            if complete_statement(statement):
                query, statement = statement, ""
                _answer(connection, query, output)
        except Error as error:
            say(str(error))
        except KeyboardInterrupt, RuntimeError:  # DuckDB raises the second for Ctrl-C.
            statement = ""
            print()
        except EOFError:
            return
