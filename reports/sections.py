"""What is added to every section's panels: which targets count, and which lens was used."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from reports.metrics import DEPTH_METRICS, listed
from reports.panels import Note, Panel, Section
from reports.results import Rows
from reports.selection import SCOPES, Selection, run_row

# A column or metric of one of these names has been read through a lens.
THROUGH_LENS = {*DEPTH_METRICS, "depth", "depths", "mean_depth", "wrong_depth", "patience"}


def by_scope(section: Section) -> Section:
    """For a section that follows `selection.scope`. The export also gets it for all targets."""

    def scoped(selection: Selection) -> Iterator[Panel | Note]:
        for item in section(selection):
            yield _naming_scope(item, selection) if isinstance(item, Panel) else item
        if not selection.controls.interactive and selection.scope != "all":
            yield from (i for i in scoped(replace(selection, scope="all")) if isinstance(i, Panel))

    return scoped


def scoped_name(name: str, scope: str) -> str:
    return name if scope == "all" else f"{name}-{scope.replace('_', '-')}"


def items_of(section: Section, selection: Selection) -> Iterator[Panel | Note]:
    """As they are drawn and exported."""
    for item in section(selection):
        if isinstance(item, Panel):
            first_sentence = re.split(r"(?<=\.) ", item.reading)[0]
            item = naming_lens(replace(item, caption=item.caption or first_sentence), selection)
        yield item


def naming_lens(panel: Panel, selection: Selection) -> Panel:
    """In its text, and as a column of its rows."""
    frame = panel.rows.frame
    if frame.empty or not _is_read_through_lens(frame):
        return panel
    runs = frame["run"] if "run" in frame else pd.Series(selection.run, frame.index)
    lenses = runs.map({run: run_row(selection.results, run)["lens"] for run in runs.unique()})
    remark = f"Lens: {listed(list(lenses.unique()))}."
    return replace(
        panel,
        reading=f"{panel.reading} {remark}",
        caption=f"{panel.caption} {remark}",
        footnote=_with_remark(panel.footnote, remark),
        rows=Rows(frame.assign(lens=lenses.to_numpy()), panel.rows.sql),
    )


def _is_read_through_lens(frame: pd.DataFrame) -> bool:
    names = {*frame.columns, *frame.get("metric", []), *frame.get("outcome", [])}
    return not THROUGH_LENS.isdisjoint(names)


def _naming_scope(panel: Panel, selection: Selection) -> Panel:
    name = scoped_name(panel.name, selection.scope)
    footnote = _with_remark(panel.footnote, f"{SCOPES[selection.scope]}.")
    return replace(
        panel, name=name, title=f"{panel.title} ({selection.targets})", footnote=footnote
    )


def _with_remark(footnote: str, remark: str) -> str:
    return footnote if remark in footnote else f"{footnote} {remark}".strip()
