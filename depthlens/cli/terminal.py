"""Results go to stdout, and everything else to stderr."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}


def say(message: str) -> None:
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)  # Above a progress bar, not through it.


def progress_bar(description: str, unit: str, total: int | None = None, initial: int = 0) -> Any:
    """With rate and time left. In a log file it writes twice a minute."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=description,
        unit=f" {unit}",
        total=total,
        initial=initial,
        mininterval=interval,
        maxinterval=interval,
        delay=0.5,
        smoothing=0.05,
    )


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers align right. Control characters in users' text are shown, never obeyed."""
    from rich.cells import cell_len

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
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.1f}"
    return "∅" if value is None else str(value).translate(ESCAPES)


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, int | float)
