"""CSV that a spreadsheet opens without running any of it."""

import csv
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_as_text, columns))
    writer.writerows(map(_as_text, row) for row in rows)


def _as_text(value: Any) -> Any:
    """Text that starts with an apostrophe gets one too, so dropping one always restores it."""
    if isinstance(value, str) and (value.lstrip().startswith(FORMULA_STARTS) or value[:1] == "'"):
        return f"'{value}"
    return value
