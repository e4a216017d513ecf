"""Results go to stdout, and everything else to stderr."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from rich.cells import cell_len

from depthlens.api.calling import STDERR
lazy from warehouse.layout import Warehouse

ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}

say = STDERR.say


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt, SystemExit:
        say("Stopped. Finished files are stored; repeat the command to go on.")
        raise


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers align right. Control characters in users' text are shown, never obeyed."""
    values = list(rows)
    lines = [[_cell(value) for value in row] for row in [columns, *values]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    numeric = [all(_is_number(row[index]) for row in values) for index in range(len(columns))]
    lines.insert(1, ["─" * width for width in widths])
    for line in lines:
        cells = []
        for text, width, right in zip(line, widths, numeric, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if right else text + padding)
        print("  ".join(cells).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, float) and math.isnan(value):  # How a DataFrame holds NULL.
        value = None
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.1f}"
    return "∅" if value is None else str(value).translate(ESCAPES)


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, int | float)


def suggest_next(folder: Path, *commands: list[str]) -> None:
    """The reports come first."""
    lines = (f"  {Warehouse(folder).command(*words)}" for words in [["report"], *commands])
    say("\n".join(["\nNext:", *lines]))
