"""Whole lines, statements and blocks: exact match and edit similarity, also beside n-grams."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts, tables
from reports.pages.completion_confidence import confidence
from reports.pages.completion_examples import examples
from reports.pages.completion_filters import (
    MEASURES,
    SCOPE_REMARKS,
    UNITS,
    choose_scope,
    each_unit,
    once_completed,
    too_few,
    units_of,
)
from reports.pages.completion_mistakes import first_mistakes
from reports.panels import Note, Page, Panel, answer, counted
from reports.results import Rows
from reports.selection import Selection
from reports.tables import Table

DEFINITIONS = {
    "exact": "The share that equal the file's text, apart from white space at the ends of lines.",
    "edit_similarity": "One minus the Levenshtein distance over the longer length, in characters.",
}


def accuracy(selection: Selection) -> Iterator[Panel | Note]:
    scope = choose_scope(selection)
    rows = selection.read("completion_accuracy", "unit", scope=scope)
    frame, units = rows.frame, units_of(rows.frame)
    yield answer(_answer(frame, next(iter(units))), SCOPE_REMARKS[scope])
    n = counted(frame["completions"].sum(), "completion")
    for measure, title in MEASURES.items():
        axis = charts.share_axis(alt.X, measure, title)
        yield Panel(
            measure.replace("_", "-"),
            title,
            f"{DEFINITIONS[measure]} Bars are 95% intervals. {SCOPE_REMARKS[scope]}",
            n,
            rows,
            chart=charts.intervals(frame, measure, axis, "unit", units),
        )
    columns = [
        tables.text("Unit", "unit"),
        tables.text("Language", "label"),
        tables.number("Files", "files"),
        tables.number("Written", "completions"),
        tables.percent("Exact %", "exact"),
        tables.percent("Similarity %", "edit_similarity"),
        tables.number("Tokens", "token_limit", group="Limit"),
        tables.percent("Reached %", "reached_limit", group="Limit"),
        tables.percent("Too low %", "too_long", group="Limit"),
    ]
    yield Panel(
        "table",
        "Every unit and language",
        "Brackets hold 95% intervals. A completion that reached the limit was cut off. Where the "
        f"limit is too low for the true text, no model could match it. {SCOPE_REMARKS[scope]}",
        n,
        rows,
        table=Table.of(pd.concat(frame[frame["unit"] == unit] for unit in units), columns),
    )


def _answer(frame: pd.DataFrame, unit: str) -> str:
    own = frame[frame["unit"] == unit].sort_values("exact")
    if thin := too_few(own["completions"].sum(), unit):
        return thin
    worst, best = own.iloc[0], own.iloc[-1]
    found = f"The model writes {best['exact']:.0%} of {best['label']} {unit}s exactly"
    if len(own) == 1:
        return f"{found}, and their edit similarity is {best['edit_similarity']:.0%}."
    found += f", and {worst['exact']:.0%} of {worst['label']} {unit}s, its lowest share."
    are_apart = worst["exact_high"] < best["exact_low"]
    return found if are_apart else f"{found} The intervals do not set the two apart."


def baselines(selection: Selection) -> Iterator[Panel | Note]:
    command = selection.command("ngram", "complete")
    if selection.read("ngram_baselines", "baseline").frame.empty:
        yield Note("There is no n-gram baseline yet.", selection.command("ngram", "fit"))
        return
    units, scope = each_unit(selection), choose_scope(selection)
    for unit in units:
        rows = selection.read("ngram_completion_accuracy", "baseline", unit=unit, scope=scope)
        if rows.frame.empty:
            yield Note(f"No baseline has written these {unit}s yet.", command)
            continue
        best = rows.frame.loc[rows.frame.groupby("language", sort=False)["exact"].idxmax()]
        yield answer(_lead(best, unit))
        asked = selection.read("completion_accuracy", "unit", scope=scope).frame
        if best["completions"].sum() < asked["completions"][asked["unit"] == unit].sum():
            yield Note(f"The model has written more {unit}s than these.", command, warning=True)
        yield _baseline_table(rows, unit, scope, best["completions"].sum())


def _lead(best: pd.DataFrame, unit: str) -> str:
    if thin := too_few(best["completions"].sum(), unit):
        return thin
    closest = best.loc[best["exact_lead"].idxmin()]
    remark = ", where its lead is smallest" if len(best) > 1 else ""
    return (
        f"In {closest['label']}{remark}, the transformer writes {closest['model_exact']:.0%} of "
        f"{unit}s exactly. The best baseline, {closest['baseline']}, writes {closest['exact']:.0%}."
    )


def _baseline_table(rows: Rows, unit: str, scope: str, completions: int) -> Panel:
    columns = [tables.text("Language", "label"), tables.text("Baseline", "baseline")]
    for measure, group in MEASURES.items():
        columns += [
            tables.percent("N-gram %", measure, group=group),
            tables.percent("Model %", f"model_{measure}", group=group),
            tables.percent("Lead", f"{measure}_lead", group=group),
        ]
    return Panel(
        f"baselines-{unit}",
        f"{UNITS[unit]} by n-grams and by the transformer",
        "Both write the same units from the same context. The lead is the transformer's, in "
        f"points, and brackets hold 95% intervals. {SCOPE_REMARKS[scope]}",
        counted(completions, unit),
        rows,
        table=Table.of(rows.frame, columns),
    )


PAGE = Page(
    "completions",
    "Completions",
    "keyboard_tab",
    "How often the model writes a whole line, statement or block as the file has it.",
    {
        "Accuracy": once_completed(accuracy),
        "Confidence": once_completed(confidence),
        "First mistakes": once_completed(first_mistakes),
        "Examples": once_completed(examples),
        "Baselines": once_completed(baselines),
    },
)
