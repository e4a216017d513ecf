"""What is lost when one head is switched off."""

from collections.abc import Iterator

import pandas as pd

from reports import tables
from reports.pages import sweeps
from reports.panels import Note, Panel, answer
from reports.results import Rows
from reports.selection import Selection
from reports.tables import Cell, Column, Table
from reports.verdicts import NO_INTERVAL

LISTED = 3
CHANGES = [
    tables.percent("Top-1, in points", "top1_change", 1, "Change"),
    tables.number("Bits per byte", "bits_per_byte_change", 3, "Change"),
]


def costs(selection: Selection) -> Iterator[Panel | Note]:
    rows = _effects(selection)
    if rows.frame.empty:
        yield _not_swept(selection)
        return
    for fill, frame in sweeps.by_fill(selection, rows.frame):
        ranked = frame.sort_values("bits_per_byte_change", ascending=False, kind="stable")
        by_language = [ranked[ranked["label"] == label] for label in frame["label"].unique()]
        yield answer(_costliest(ranked))
        yield from sweeps.unlike_means(frame)
        head = Column(
            "Head", lambda row: Cell(row["heads"], link=selection.link("heads", head=row["heads"]))
        )
        yield Panel(
            f"costliest-{fill}",
            "The heads that are missed most",
            "The change when one head is switched off, with 95% intervals. Others may stand in "
            f"for a head, so a low cost does not show that it does nothing. {sweeps.method(frame)}",
            sweeps.swept(frame),
            Rows(frame, rows.sql),
            table=Table.of(
                pd.concat(each.head(LISTED) for each in by_language),
                [tables.text("Language", "label"), head, *CHANGES],
            ),
            caption=f"The change without one head, with 95% intervals. {sweeps.method(frame)}",
        )


def cost_of_head(selection: Selection, name: str) -> Iterator[Panel | Note]:
    rows = _effects(selection, heads=name)
    if rows.frame.empty:
        yield _not_swept(selection)
        return
    fill = Column("Replaced by", lambda row: Cell(row["fill"]))
    yield Panel(
        "head-cost",
        f"Head {name}: its cost when switched off",
        f"The change from the intact model on the same windows ({selection.targets}), with 95% "
        "intervals.",
        sweeps.swept(rows.frame),
        rows,
        table=Table.of(rows.frame, [tables.text("Language", "label"), fill, *CHANGES]),
    )


def _effects(selection: Selection, **equal: str) -> Rows:
    single = {"chosen_by": "each_head", "scope": selection.scope, "syntax": "all"}
    return selection.read("ablation_effects", "fill", "heads", **single, **equal)


def _not_swept(selection: Selection) -> Note:
    question = "What a single head is worth is not known for these files yet."
    return sweeps.not_swept(selection, question, "--each-head")


def _costliest(ranked: pd.DataFrame) -> str:
    worst = ranked.iloc[0].to_dict()
    found = (
        f"Head {worst['heads']} is missed most, in {worst['label']}: without it, bits per byte "
        f"change by {worst['bits_per_byte_change']:+.3f} and Top-1 by "
        f"{sweeps.points(worst, 'top1_change')}."
    )
    if pd.isna(worst["bits_per_byte_change_low"]):
        return f"{found} That may be noise: {NO_INTERVAL}."
    if worst["bits_per_byte_change_low"] > 0:
        return found
    return f"{found} That is within noise; four times as many --files would halve the intervals."
