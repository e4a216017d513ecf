"""The controls and wording that the Completions page's tabs share."""

from collections.abc import Iterator

import pandas as pd

from reports.panels import Note, Panel, Section, counted
from reports.selection import Selection

UNITS = {"line": "Lines", "statement": "Statements", "block": "Blocks"}
SCOPES = {"non_punctuation": "Without bare punctuation", "all": "All"}
SCOPE_REMARKS = {
    "non_punctuation": "Those that are only punctuation are left out.",
    "all": "Those that are only punctuation count too.",
}
MEASURES = {"exact": "Exact match", "edit_similarity": "Edit similarity"}
# With fewer completions than this, a page draws no conclusion.
ENOUGH = 30


def units_of(frame: pd.DataFrame) -> dict[str, str]:
    return {unit: title for unit, title in UNITS.items() if unit in set(frame["unit"])}


def each_unit(selection: Selection) -> list[str]:
    stored = selection.read("completion_accuracy", "unit", "scope").frame
    return selection.controls.each("unit", "Unit", units_of(stored))


def choose_scope(selection: Selection) -> str:
    stored = set(selection.read("completion_accuracy", "unit", "scope").frame["scope"])
    options = {scope: title for scope, title in SCOPES.items() if scope in stored}
    return selection.controls.choose("counting", "Completions", options)


def too_few(count: int, noun: str) -> str | None:
    """The sentence that then stands in for an answer."""
    return f"With {counted(count, noun)}, the data are too thin to say." if count < ENOUGH else None


def once_completed(section: Section) -> Section:
    def guarded(selection: Selection) -> Iterator[Panel | Note]:
        if selection.read("completion_accuracy", "unit", "scope").frame.empty:
            yield Note(
                "There is no completion for this selection yet.", selection.command("complete")
            )
        else:
            yield from section(selection)

    return guarded
