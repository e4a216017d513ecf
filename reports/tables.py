"""Tables as cells of plain text. HTML and LaTeX escape them on the way out."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import pandas as pd

from reports.diffs import DiffLine

type Row = Mapping[Any, Any]
MISSING = "–"
SIGNIFICANT = 0.05
STARS = "*, ** and *** mark p below 0.05, 0.01 and 0.001."


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # Small print, such as an interval.
    code: bool = False  # A token or source text: monospaced, with its white space made visible.
    tone: str = ""  # A colour of `assets/report.css`, such as a token category.
    link: str | None = None
    around: tuple[str, str] = ("", "")  # The code before and after a token.
    diff: Sequence[DiffLine] = ()  # HTML shows it in place of the text.


@dataclass(frozen=True)
class Column:
    title: str
    cell: Callable[[Row], Cell]
    numeric: bool = False
    group: str = ""  # A heading over neighbouring columns.


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Row]
    legend: Mapping[str, str] = field(default_factory=dict)  # What each tone means.

    @classmethod
    def of(cls, frame: pd.DataFrame, columns: Iterable[Column], **legend: str) -> Table:
        return cls(list(columns), frame.to_dict("records"), legend)

    @property
    def cells(self) -> list[list[Cell]]:
        return [[column.cell(row) for column in self.columns] for row in self.rows]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each heading and how many columns it spans; nothing if there is no heading."""
        headings = [column.group for column in self.columns]
        spans = [(heading, len(list(members))) for heading, members in groupby(headings)]
        return spans if any(headings) else []


def text(title: str, key: str, group: str = "") -> Column:
    return Column(
        title, lambda row: Cell(MISSING if pd.isna(row[key]) else str(row[key])), group=group
    )


def token(title: str, key: str, group: str = "") -> Column:
    return Column(title, lambda row: Cell(row[key], code=True), group=group)


def number(title: str, key: str, digits: int = 0, group: str = "", scale: int = 1) -> Column:
    """Where the row has `KEY_low` and `KEY_high`, the interval goes beside the value."""

    def cell(row: Row) -> Cell:
        value, low, high = (
            formatted(row.get(key + end), digits, scale) for end in ("", "_low", "_high")
        )
        return Cell(value, f"[{low}, {high}]" if has_interval(row, key) else "")

    return Column(title, cell, numeric=True, group=group)


def has_interval(row: Row, key: str) -> bool:
    """Where all units agree exactly, as three may by chance, they say nothing about the spread."""
    low, high = row.get(f"{key}_low", math.nan), row.get(f"{key}_high", math.nan)
    return bool(pd.notna(low) and pd.notna(high) and high - low > 1e-6)


def percent(title: str, key: str, digits: int = 1, group: str = "") -> Column:
    return number(title, key, digits, group, scale=100)


def p_value(title: str, key: str, group: str = "") -> Column:
    return Column(title, lambda row: Cell(formatted_p(row[key])), numeric=True, group=group)


def formatted_p(p: Any) -> str:
    """With a star where it is significant, since 0.050 can lie on either side of the level."""
    if pd.isna(p):
        return MISSING
    return ("<0.001" if p < 0.001 else f"{p:.3f}") + stars(p)[:1]


def stars(p: Any) -> str:
    return "" if pd.isna(p) else "*" * sum(p < level for level in (SIGNIFICANT, 0.01, 0.001))


def formatted(value: Any, digits: int = 0, scale: int = 1, signed: bool = False) -> str:
    if pd.isna(value):
        return MISSING
    text = f"{value * scale:{'+' if signed else ''}z,.{digits}f}"
    return "∞" if value == math.inf else text.replace("-", "−")


def per_language(frame: pd.DataFrame, key: str) -> pd.DataFrame:
    """One row per `label`, with a column VALUE_COLUMN for each value of `key` and each column."""
    wide = frame.pivot(index="label", columns=key).reindex(frame["label"].unique())
    wide.columns = pd.Index([f"{value}_{name}" for name, value in wide.columns])
    return wide.reset_index()
