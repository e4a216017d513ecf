"""The views and figures by name, for notebooks."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import altair as alt
import pandas as pd
from sqlalchemy import literal_column

from reports import ReportError
from reports.caveats import caveats, key_settings
from reports.markup import asset, html
from reports.pages import PAGES
from reports.pages.overview import accuracy_table
from reports.panels import Page, Panel, with_footnote
from reports.results import Slicing, current_results, describing, from_view
from reports.sections import items_of
from reports.selection import Controls, Selection, language_labels, run_tags
from warehouse.layout import Warehouse
from warehouse.views import views

# These have a row for each token, and are left in their stored order.
UNSORTED = {"predictions", "layer_predictions", "ngram_predictions", "file_tokens"}


def checked_selection(
    warehouse: Warehouse, run: str, languages: Sequence[str], tag: str | None, excluded: str | None
) -> Selection:
    """A language or tag that the run lacks is refused, since empty rows would not say why."""
    results = current_results(warehouse)
    if languages:
        _require_among(languages, list(language_labels(results, run)), run, "language")
    if tag is not None:
        _require_among([tag], run_tags(results, run), run, "tag")
    return Selection(results, run, Controls(), languages, excluded, tag)


def view_rows(selection: Selection, view: str) -> pd.DataFrame:
    columns = view_columns(selection, view)
    if columns & {"other_run", "base"}:
        selection = replace(selection, others=selection.results.listable_runs())
    chosen = {"run": selection.run, "language": list(selection.only)}
    return _sorted_rows(selection, view, {k: v for k, v in chosen.items() if v and k in columns})


def series_rows(selection: Selection, series: str, view: str) -> pd.DataFrame:
    """The series' runs are the selection's `others`."""
    columns = view_columns(selection, view)
    chosen = {"series": series, "run": list(selection.others)}
    return _sorted_rows(selection, view, {k: v for k, v in chosen.items() if k in columns})


def view_columns(selection: Selection, view: str) -> set[str]:
    if view not in views():
        close = difflib.get_close_matches(view, views(), n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ReportError(
            f"There is no view {view!r}.{hint} They are: {', '.join(sorted(views()))}"
        )
    return set(selection.results.fetch(describing(view), Slicing()).frame["column_name"])


def _sorted_rows(selection: Selection, view: str, equal: Mapping[str, object]) -> pd.DataFrame:
    query = from_view(view, **equal)
    if view not in UNSORTED:
        query = query.order_by(literal_column("all"))
    return selection.results.frame(query, selection.slicing)


def find_chart(selection: Selection, name: str) -> alt.TopLevelMixin:
    """By `PAGE/FIGURE` as in the export, or by either of the two alone."""
    page_name = name.partition("/")[0]
    pages = [page for page in PAGES if page.path == page_name] or PAGES
    for page, figure, chart in _charts(selection, pages):
        if name in (f"{page}/{figure}", page, figure):
            return _self_contained(chart)
    names = ", ".join(chart_names(selection))
    raise ReportError(f"Run {selection.run!r} has no figure {name!r}. It has: {names}")


def chart_names(selection: Selection) -> list[str]:
    return [f"{page}/{figure}" for page, figure, _ in _charts(selection, PAGES)]


def summary_html(selection: Selection) -> str:
    pieces = [f"<style>{asset('report.css')}</style>", html("heading", selection.run, "")]
    if selection.labels:
        table = accuracy_table(selection, "all").table
        pieces += [html("facts", key_settings(selection)), html("table", table)]
    return "\n".join([*pieces, *(html("note", note) for note in caveats(selection))])


def _charts(selection: Selection, pages: Sequence[Page]) -> Iterator[tuple[str, str, Any]]:
    if not selection.labels:
        raise ReportError(f"Run {selection.run!r} has no results here yet.")
    for page in pages:
        for section in page.sections.values():
            for item in items_of(section, selection):
                if isinstance(item, Panel) and item.chart is not None:
                    yield page.path, item.name, with_footnote(item)


def _self_contained(chart: Any) -> alt.TopLevelMixin:
    """Altair refuses to draw over 5,000 rows, unless they are written into the chart already."""
    try:
        chart.to_dict(validate=False)
    except alt.MaxRowsError:
        with alt.data_transformers.disable_max_rows():
            return alt.Chart.from_dict(chart.to_dict())
    return chart


def _require_among(wanted: Sequence[str], present: Sequence[str], run: str, what: str) -> None:
    for name in wanted:
        if name not in present:
            has = ", ".join(present) or "none"
            raise ReportError(f"Run {run!r} has no {what} {name!r}. It has: {has}")
