"""Puts estimates with intervals into words, one language to a row."""

import math
from dataclasses import dataclass

import pandas as pd
lazy from scipy.special import stdtrit

from reports import tables
from reports.metrics import listed
from reports.tables import Row

NORMAL_975 = 1.96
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
        """How many units the least certain row would need, if that can be told."""
        # Opposite ends may both be held at what is possible, and then hide the margin.
        if any(row[f"{self.key}_low"] == -row[f"{self.key}_high"] for row in rows):
            return ""
        if not (units := max(map(self._units_needed, rows))):
            return ""
        gap = f"{self.smallest * self.scale:g} {self.unit}".strip()
        return (
            f"About {10 * math.ceil(units / 10):,} files or repositories in each language would "
            f"show a gap of {gap}."
        )

    def _units_needed(self, row: Row) -> float:
        """0 if it has enough. A standard error shrinks with the root of their number."""
        value, units = row[self.key], row["units"]
        margin = max(value - row[f"{self.key}_low"], row[f"{self.key}_high"] - value)
        if margin <= self.smallest:
            return 0
        error = margin / stdtrit(max(1, units - 1), 0.975)  # Student's t is large for few units.
        return max(units + 1, units * (NORMAL_975 * error / self.smallest) ** 2)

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
