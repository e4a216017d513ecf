"""Puts estimates with intervals into words, one language to a row."""

import math
from dataclasses import dataclass

import pandas as pd

from reports import tables
from reports.metrics import listed
from reports.tables import Row

NO_INTERVAL = "the data are too thin for an interval, which needs two files or repositories"


@dataclass(frozen=True)
class Effect:
    """A column that has `_low` and `_high`, and how to speak of it."""

    key: str
    above: str  # As in "Wrong predictions settle later".
    below: str
    unit: str
    smallest: float  # Of the effects that matter.
    scale: int = 1
    digits: int = 1
    noun: str = "any gap"  # For where no sentence before has said what is measured.

    def size(self, row: Row) -> str:
        """As in "1.2 points [0.4, 2.0]"."""
        cell = tables.number("", self.key, self.digits, scale=self.scale).cell(row)
        return " ".join(filter(None, [cell.text, self.unit, cell.note]))

    def verdict(self, frame: pd.DataFrame) -> str:
        """`frame` has a `label` and a number of `units` in each row."""
        rows = frame.dropna(subset=self.key).to_dict("records")
        known = [row for row in rows if tables.has_interval(row, self.key)]
        above = [row for row in known if row[f"{self.key}_low"] > 0]
        below = [row for row in known if row[f"{self.key}_high"] < 0]
        sentences = [self._clear(self.above, above, 1), self._clear(self.below, below, -1)]
        if unclear := [row for row in known if row not in above + below]:
            noun = "any gap" if above or below else self.noun
            sentences.append(f"In {_labels(unclear)} {noun} is within noise. {self.need(unclear)}")
        if thin := [row for row in rows if row not in known]:
            sentences.append(f"In {_labels(thin)} {NO_INTERVAL}.")
        return " ".join(filter(None, sentences)).strip()

    def need(self, rows: list[Row]) -> str:
        """A margin shrinks with the root of the number of units."""
        margins = [(row[f"{self.key}_high"] - row[f"{self.key}_low"]) / 2 for row in rows]
        if (widest := max(margins)) <= self.smallest:
            return ""
        units = rows[margins.index(widest)]["units"] * (widest / self.smallest) ** 2
        gap = f"{self.smallest * self.scale:g} {self.unit}".strip()
        return (
            f"About {10 * math.ceil(units / 10):,} files or repositories in each language would "
            f"show a gap of {gap}."
        )

    def _clear(self, claim: str, rows: list[Row], sign: int) -> str:
        if not rows:
            return ""
        top = dict(max(rows, key=lambda row: sign * row[self.key]))
        ends = sorted(sign * top[f"{self.key}{end}"] for end in ("_low", "", "_high"))
        top |= dict(zip([f"{self.key}_low", self.key, f"{self.key}_high"], ends, strict=True))
        most = f", most of all in {top['label']}" if len(rows) > 1 else ""
        return f"{claim} in {_labels(rows)}{most}, by {self.size(top)}."


def _labels(rows: list[Row]) -> str:
    return listed([row["label"] for row in rows])
