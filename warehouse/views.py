"""Turns the files of `sql/` into statements, each view after those that it reads."""

import glob
import re
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from itertools import takewhile
from pathlib import Path

from warehouse.schemas import TABLES, Table

# A view is then checked when it is first read, so connecting lists no files.
DEFERRED = " with (defer_binding)"


@dataclass(frozen=True)
class View:
    name: str
    sql: str

    @property
    def header(self) -> list[str]:
        """The opening comment, line by line."""
        comments = takewhile(lambda line: line.startswith("--"), self.sql.splitlines())
        return [line.removeprefix("--").strip() for line in comments]

    @property
    def reads(self) -> set[str]:
        code = re.sub(r"--.*", "", self.sql)
        return set(re.findall(r"\b(?:from|join)\s+(\w+)", code)) - {self.name}


def sql_folder() -> Path:
    """Inside this package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / "sql" if (package / "sql").is_dir() else package.parent / "sql"


@cache
def views() -> dict[str, View]:
    found = {
        path.stem: View(path.stem, path.read_text(encoding="utf-8"))
        for path in sorted(sql_folder().glob("*.sql"))
    }
    graph = {name: sorted(view.reads & found.keys()) for name, view in found.items()}
    return {name: found[name] for name in TopologicalSorter(graph).static_order()}


def definitions(options: str = "") -> list[str]:
    """Macros and views, for a database that already has the `stored_*` relations."""
    macros = (sql_folder() / "macros" / "macros.sql").read_text(encoding="utf-8")
    return [macros, *(f"create view {v.name}{options} as\n{v.sql};\n" for v in views().values())]


def parquet_view(table: Table, root: Path, options: str = "") -> str:
    """The glob is expanded by every query, so an open connection sees new parts."""
    pattern = f"{glob.escape(root.as_posix())}/parts/*/{table.kind}/*/{table.filename}"
    return (
        f"create view {table.relation}{options} as "
        f"from read_parquet({quote(pattern)}, hive_partitioning = false);\n"
    )


def portable_script() -> str:
    """`views.sql`. Its paths are relative, so that the folder can be moved."""
    stored = [parquet_view(table, Path()) for table in TABLES.values()]
    usage = "-- Written by depthlens. In this folder, run: duckdb -init views.sql\n"
    return "\n".join([usage, *stored, *definitions()])


def quote(text: str) -> str:
    """A string literal, for statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"
