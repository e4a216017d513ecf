"""What an editor would gain by showing a completion only when the model is sure of it."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts, tables
from reports.pages.completion_filters import (
    ENOUGH,
    MEASURES,
    SCOPE_REMARKS,
    UNITS,
    choose_scope,
    each_unit,
)
from reports.panels import Note, Panel, answer, counted
from reports.selection import Selection
from reports.tables import Table

CONFIDENCES = {"lowest": "Lowest probability", "mean": "Mean probability"}
THRESHOLDS = {f"{tenths / 10}": f"{tenths / 10}" for tenths in range(1, 10)}


def confidence(selection: Selection) -> Iterator[Panel | Note]:
    controls = selection.controls
    units, scope = each_unit(selection), choose_scope(selection)
    kind = controls.choose("confidence", "Confidence", CONFIDENCES)
    threshold = float(controls.choose("threshold", "Threshold", THRESHOLDS, default="0.5"))
    for unit in units:
        chosen = {"unit": unit, "scope": scope, "confidence": kind}
        rows = selection.read("completion_thresholds", "threshold", **chosen)
        frame = rows.frame
        if frame.empty:
            yield Note(f"Every {unit} here is only punctuation.")
            continue
        everything, sure = (frame[frame["threshold"] == each] for each in (0, threshold))
        condition = f"{kind} probability is at least {threshold}"
        yield answer(_answer(everything, sure, unit, condition))
        n = counted(everything["completions"].sum(), unit)
        for measure, title in MEASURES.items():
            yield Panel(
                f"thresholds-{unit}-{measure.replace('_', '-')}",
                f"{title} of the {unit}s that are shown",
                f"From right to left, the threshold on a completion's {kind} probability rises "
                f"from 0 to 0.9, so fewer are shown. {SCOPE_REMARKS[scope]}",
                n,
                rows,
                chart=_curves(selection, frame, measure),
            )
        if not sure.empty:
            yield Panel(
                f"threshold-{unit}",
                f"{UNITS[unit]} whose {condition}",
                "The gain is in exact match, against showing all. The last column is the share of "
                "all exact completions that are still shown. Brackets hold 95% intervals.",
                n,
                rows,
                table=Table.of(sure, _columns()),
            )


def _answer(everything: pd.DataFrame, sure: pd.DataFrame, unit: str, condition: str) -> str:
    shown = sure["completions"].sum()
    if shown < ENOUGH:
        return f"The {condition} for only {counted(shown, unit)}, so the data are too thin to say."
    before, after = (
        (rows["exact"] * rows["completions"]).sum() / rows["completions"].sum()
        for rows in (everything, sure)
    )
    return (
        f"Showing only {unit}s whose {condition} keeps "
        f"{shown / everything['completions'].sum():.0%} of them, and takes exact match from "
        f"{before:.0%} to {after:.0%}."
    )


def _columns() -> list[tables.Column]:
    return [
        tables.text("Language", "label"),
        tables.percent("Shown %", "shown"),
        tables.percent("Exact %", "exact"),
        tables.percent("Similarity %", "edit_similarity"),
        tables.percent("Gain, points", "gain"),
        tables.percent("Matches kept %", "matches_kept"),
    ]


def _curves(selection: Selection, frame: pd.DataFrame, measure: str) -> alt.Chart:
    tips = [
        charts.tip("label", "Language"),
        charts.tip("threshold", "Threshold", ".1f"),
        charts.tip("completions", "Completions", ","),
        charts.tip(measure, MEASURES[measure], ".1%"),
        charts.tip(f"{measure}_low", "From", ".1%"),
        charts.tip(f"{measure}_high", "To", ".1%"),
    ]
    return (
        alt.Chart(frame, width=charts.WIDTH, height=380)
        .mark_line(point=True, strokeWidth=1.5)
        .encode(
            charts.share_axis(alt.X, "shown", "Share that is shown"),
            charts.share_axis(alt.Y, measure, MEASURES[measure]),
            charts.language_colour(list(selection.labels.values())),
            alt.Order("threshold:Q"),
            tooltip=tips,
        )
    )
