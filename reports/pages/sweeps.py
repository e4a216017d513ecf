"""What the panels about sweeps share."""

from collections.abc import Iterator

import pandas as pd

from reports import tables
from reports.panels import Note, counted
from reports.selection import SCOPES, Selection
from reports.tables import Row

FILLS = {"mean": "Their mean", "zero": "Zero"}


def not_swept(selection: Selection, question: str, *flags: str) -> Note:
    if pd.notna(base := selection.settings["base_run"]):
        return Note(f"This run is already ablated. Sweeps belong to its base, {base}.")
    return Note(f"{question} To measure it, run:", selection.command("ablate", *flags))


def by_fill(selection: Selection, frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    stored = {fill: title for fill, title in FILLS.items() if fill in set(frame["fill"])}
    for fill in selection.controls.each("fill", "Heads are replaced by", stored):
        yield fill, frame[frame["fill"] == fill]


def unlike_means(frame: pd.DataFrame) -> Iterator[Note]:
    if frame["mean_id"].nunique() > 1:
        yield Note(
            "These languages were swept with means from different files. To compare them, repeat "
            "the sweep for all of them at once.",
            warning=True,
        )


def method(frame: pd.DataFrame) -> str:
    sources = " and ".join(frame["mean_source"].dropna().unique())
    fill = f"its mean output over {sources}" if sources else "zero"
    return f"A head is replaced by {fill}. {SCOPES[frame['scope'].iloc[0]]}."


def swept(frame: pd.DataFrame) -> str:
    return counted(frame.drop_duplicates("language")["predictions"].sum(), "prediction")


def points(row: Row, key: str) -> str:
    """As in "−1.2 points [−2.0, −0.4]"."""
    cell = tables.percent("", key).cell(row)
    return f"{cell.text} points {cell.note}".strip()
