"""Turns the files of `sql/` into statements, each view after those that it reads."""

import re
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from itertools import takewhile
from pathlib import Path

# A view is then checked when it is first read, so connecting lists no files.
DEFERRED = " with (defer_binding)"


@dataclass(frozen=True)
class View:
    name: str
    sql: str
    is_step: bool = False  # It serves other views, more than people.

    @property
    def header(self) -> list[str]:
        """The opening comment, line by line. One that continues a column's text is indented."""
        comments = takewhile(lambda line: line.startswith("--"), self.sql.splitlines())
        return [line.removeprefix("--").removeprefix(" ") for line in comments]

    @property
    def reads(self) -> set[str]:
        code = re.sub(r"--.*", "", self.sql)
        # A macro is given the name of what it reads as a string.
        return set(re.findall(r"(?:\b(?:from|join)\s+|\(')(\w+)", code)) - {self.name}


def sql_folder() -> Path:
    """Inside this package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / "sql" if (package / "sql").is_dir() else package.parent / "sql"


@cache
def views() -> dict[str, View]:
    found = {
        name: View(name, sql, is_step)
        for is_step, folder in [(False, sql_folder()), (True, sql_folder() / "steps")]
        for name, sql in _read_all(folder).items()
    }
    graph = {name: sorted(view.reads & found.keys()) for name, view in found.items()}
    return {name: found[name] for name in TopologicalSorter(graph).static_order()}


@cache
def macros() -> str:
    """Each file of `sums/` becomes a macro NAME_of(source), which sums any rows of its table."""
    sums = [
        f"create or replace macro {name}_of(source) as table\n{sql};\n"
        for name, sql in _read_all(sql_folder() / "sums").items()
    ]
    return "\n".join([*_read_all(sql_folder() / "macros").values(), *sums])


def definitions(options: str = "") -> list[str]:
    """The views, for a database that already has the macros and the `stored_*` relations."""
    return [f"create or replace view {v.name}{options} as\n{v.sql};\n" for v in views().values()]


def quote(text: str) -> str:
    """A string literal, for statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _read_all(folder: Path) -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.sql"))}
