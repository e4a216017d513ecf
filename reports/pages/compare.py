"""Any number of runs against a base, paired on the files and targets that they share."""

from collections.abc import Callable, Iterator
from functools import partial

import altair as alt
import pandas as pd

from reports import tables
from reports.metrics import METRICS, Metric
from reports.pages import compare_charts, compare_notes
from reports.pages.pairing import Comparison, choose_metric, choose_runs
from reports.panels import Note, Page, Panel, counted
from reports.results import Rows
from reports.sections import scoped_name
from reports.selection import SCOPES, Selection
from reports.tables import STARS, Cell, Column, Row, Table

MOST_DOTS = 3000  # More would hide each other, and take a browser seconds.

# From the rows of `series_metrics`, a metric and the scopes that can be compared.
type Panels = Callable[[Comparison, Rows, str, dict[str, str]], Iterator[Panel | Note]]


def by_language(
    comparison: Comparison, everything: Rows, metric: str, scopes: dict[str, str]
) -> Iterator[Panel | Note]:
    chosen = comparison.selection.each_scope(scopes)
    for scope in chosen:
        scoped = comparison.narrowed(everything, scope=scope)
        rows = comparison.narrowed(everything, scope=scope, metric=metric)
        if rows.frame["files"].isna().all():
            yield Note(f"{SCOPES[scope]}: no shared target has this metric.")
            continue
        yield compare_notes.answer(comparison, rows.frame, metric, scope)
        if scope == chosen[0]:
            yield from _context(comparison, metric)
        yield _differences(comparison, rows, METRICS[metric], scope)
        if len(comparison.names) > 2 or compare_charts.has_steps(scoped.frame):
            yield _values(scoped, scope)
        featured = comparison.narrowed(everything, scope=scope, run=comparison.featured)
        if featured.frame.dropna(subset="difference")["metric"].nunique() > 1:
            yield _every_metric(comparison, featured, scope)


def _differences(comparison: Comparison, rows: Rows, metric: Metric, scope: str) -> Panel:
    frame, base = rows.frame, comparison.names[comparison.base]
    paired = frame[frame["run"] != comparison.base].dropna(subset="difference")
    tests = counted(paired["p_value"].count(), "test")
    if len(comparison.challengers) == 1:
        title = f"{comparison.names[comparison.featured]} minus {base}"
        table = _table_of_two(comparison, paired, metric)
        caption = "Differences are paired by file, with 95% intervals in brackets."
    else:
        title = f"{metric.label} of each run, against {base}"
        table = _table_of_many(comparison, frame, metric)
        caption = f"Small figures are paired differences from the base. {STARS}"
    caption = f"{SCOPES[scope]}. {metric.direction} {caption} All p-values have Holm's correction"
    caption += f" for {tests}." if not comparison.selection.only else ", over every language."
    chart: alt.TopLevelMixin
    if compare_charts.has_steps(frame) and paired["step"].notna().all():
        chart = compare_charts.differences_over_steps(frame, metric)
        reading = f"{caption} Bands are 95% intervals, and filled dots are significant."
    else:
        chart = compare_charts.forest(paired, metric)
        reading = f"{caption} Lines are 95% intervals, which are not corrected."
    name = scoped_name("differences", scope)
    return Panel(name, title, reading, _size(paired), rows, table, chart, caption=caption)


def _table_of_two(comparison: Comparison, paired: pd.DataFrame, metric: Metric) -> Table:
    number = partial(tables.number, digits=metric.digits, scale=metric.scale, group=metric.title)
    columns = [
        tables.text("Language", "label"),
        tables.number("Files", "files"),
        tables.number("Predictions", "predictions"),
        number(comparison.names[comparison.featured], "paired_value"),
        number(comparison.names[comparison.base], "base_value"),
        number("Difference", "difference"),
        tables.p_value("p", "p_value"),
    ]
    return Table.of(paired, columns)


def _table_of_many(comparison: Comparison, frame: pd.DataFrame, metric: Metric) -> Table:
    def cell(label: str, row: Row) -> Cell:
        own = row.get(label, {})
        value = tables.formatted(own.get("value"), metric.digits, metric.scale)
        if pd.isna(own.get("files")):
            return Cell(value)
        change = tables.formatted(own["difference"], metric.digits, metric.scale, signed=True)
        return Cell(value, change + tables.stars(own["p_value"]))

    def name(row: Row) -> Cell:
        return Cell(comparison.names[row[None]], "base" if row[None] == comparison.base else "")

    rows: dict[str, dict[str | None, object]] = {run: {None: run} for run in comparison.names}
    for found in frame.to_dict("records"):
        rows[found["run"]][found["label"]] = found
    labels = comparison.selection.labels.values()
    columns = [Column(label, partial(cell, label), True, metric.title) for label in labels]
    return Table([Column("Run", name), *columns], list(rows.values()))


def _values(rows: Rows, scope: str) -> Panel:
    frame = rows.frame
    reading = f"{SCOPES[scope]}. Each run's own values, in each language."
    is_stepped = compare_charts.has_steps(frame)
    if is_stepped and len(level := frame[frame["step"].isna()]["name"].unique()):
        reading += f" Dashed lines are runs without a step: {', '.join(level)}."
    return Panel(
        scoped_name("steps", scope),
        "Every metric over the steps" if is_stepped else "Every metric in every run",
        reading,
        counted(frame["run"].nunique(), "run"),
        rows,
        chart=compare_charts.every_metric(frame),
    )


def _every_metric(comparison: Comparison, rows: Rows, scope: str) -> Panel:
    def cell(label: str, row: Row) -> Cell:
        metric, own = row[None], row.get(label, {"difference": None, "p_value": None})
        plain = tables.number("", "difference", metric.digits, scale=metric.scale).cell(own)
        return Cell(plain.text + tables.stars(own["p_value"]), plain.note)

    by_metric: dict[str, dict[str | None, object]] = {k: {None: m} for k, m in METRICS.items()}
    for found in rows.frame.to_dict("records"):
        by_metric[found["metric"]][found["label"]] = found
    labels = comparison.selection.labels.values()
    columns = [
        Column("Metric", lambda row: Cell(row[None].title)),
        *(Column(label, partial(cell, label), numeric=True) for label in labels),
    ]
    run, base = (comparison.names[each] for each in (comparison.featured, comparison.base))
    return Panel(
        scoped_name("every-metric", scope),
        "The difference in every metric",
        f"{SCOPES[scope]}: {run} minus {base}, with 95% intervals. {STARS} Each metric has its own "
        "Holm correction. The depth metrics use the files where both runs have a right prediction.",
        _size(rows.frame[rows.frame["metric"] == "top1"]),
        rows,
        table=Table(columns, list(by_metric.values())),
    )


def by_file(
    comparison: Comparison, everything: Rows, metric: str, scopes: dict[str, str]
) -> Iterator[Panel | Note]:
    selection, run = comparison.selection, comparison.featured
    scope = selection.each_scope(scopes)[0]
    if selection.controls.interactive:  # The export has said it already.
        yield from _context(comparison, metric)
    columns = "run", "language", "file_id", "value", "base_value", "difference"
    rows = comparison.read("base_file_differences", *columns, run=run, scope=scope, metric=metric)
    query = selection.query("files", "language", "file_id", "path", split="test", run=run)
    frame = rows.frame.merge(selection.fetch(query).frame).sort_values(["difference", "file_id"])
    drawn = frame.sort_values("file_id").head(MOST_DOTS)  # Ids are hashes, so this is at random.
    names = comparison.names[run], comparison.names[comparison.base]
    yield Panel(
        "by-file",
        "File by file",
        f"{SCOPES[scope]}. Each dot is a file, and on the dashed line the two runs are "
        f"equal. {METRICS[metric].direction}"
        + (f" {len(drawn):,} files are drawn, at random." if len(drawn) < len(frame) else ""),
        counted(len(frame), "shared file"),
        Rows(frame, rows.sql),
        chart=compare_charts.files(drawn, METRICS[metric], *names, [*selection.labels.values()]),
    )


def _context(comparison: Comparison, metric: str) -> Iterator[Note]:
    columns = "run", "language", "file_id", "same_tokenizer", "whole_slice", "targets"
    files = comparison.read("matched_files", *columns, other_run=comparison.base).frame
    yield from compare_notes.what_differs(comparison)
    yield from compare_notes.limits(comparison, files, metric)


def _size(paired: pd.DataFrame) -> str:
    """That of the run which shares most with the base."""
    predictions, files = paired.groupby("run")[["predictions", "files"]].sum().max()
    return f"{counted(predictions, 'prediction')} in {counted(files, 'shared file')}"


def _compared(panels: Panels, selection: Selection) -> Iterator[Panel | Note]:
    comparison = choose_runs(selection)
    if isinstance(comparison, Comparison):
        everything = comparison.read("series_metrics")
        paired = everything.frame.dropna(subset="files")
        if len(paired):
            scopes = {key: name for key, name in SCOPES.items() if key in set(paired["scope"])}
            yield from panels(comparison, everything, choose_metric(comparison, paired), scopes)
            return
        comparison = Note(
            f"{comparison.base} has no target in common with the others: they scored other slices "
            "or other files. To score this run's text, add your model, lens or stride to:",
            selection.command_like(),
        )
    if selection.controls.interactive or panels is by_language:  # The export says it once.
        yield comparison


PAGE = Page(
    "compare",
    "Compare",
    "compare_arrows",
    "What another checkpoint, model, lens or stride changes, on the text that the runs share.",
    {"By language": partial(_compared, by_language), "By file": partial(_compared, by_file)},
)
