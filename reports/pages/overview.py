"""The thesis's Table 2 for a run, and its null attention at a glance."""

from collections.abc import Iterator

import altair as alt
from sqlalchemy import column

from reports import charts, tables
from reports.metrics import SCOPES
from reports.pages import between_languages
from reports.pages.null_layers import layer_heatmap
from reports.panels import Page, Panel, selection_size, size
from reports.results import Rows, from_view
from reports.selection import Selection
from reports.tables import Cell, Column, Row, Table


def summary(selection: Selection) -> Iterator[Panel]:
    accuracy = selection.read("accuracy", "scope")
    for scope in selection.controls.each("scope", "Targets", SCOPES):
        yield accuracy_table(selection, accuracy, scope)
    yield scope_chart(selection, accuracy)
    yield layer_heatmap(selection)


def accuracy_table(selection: Selection, accuracy: Rows, scope: str) -> Panel:
    published = selection.fetch(from_view("published_accuracy").order_by(column("place")))
    scoped = accuracy.frame[accuracy.frame["scope"] == scope]
    finished = selection.read("run_languages").frame[["language", "finished"]]
    frame = scoped.merge(finished, on="language").merge(
        published.frame, how="left", on="language", suffixes=("", "_published")
    )
    ours, theirs = "This run", "CodeGPT, as published"
    columns = [
        Column("Language", _language),
        tables.text("Resources", "resource_level"),
        tables.number("Files", "files", group=ours),
        tables.percent("Top-1 %", "top1", group=ours),
        tables.percent("MRR %", "mrr", group=ours),
        tables.percent("1/mean depth %", "inverse_mean_depth", group=ours),
        tables.percent("Rank MRR %", "rank_mrr", group=ours),
        tables.number("Perplexity", "perplexity", 2, group=ours),
        tables.number("Bits/byte", "bits_per_byte", 3, group=ours),
        tables.percent("Top-1 %", "top1_published", 2, group=theirs),
        tables.percent("“MRR” %", "mrr_published", 2, group=theirs),
    ]
    return Panel(
        f"accuracy-{scope.replace('_', '-')}",
        f"Accuracy by language: {SCOPES[scope].lower()}",
        "Means over files, with 95% intervals. MRR is the mean of 1/depth over right predictions, "
        "so higher means settled earlier; rank MRR is the mean of 1/rank of the true token. The "
        "last two columns are the thesis's Table 2, not results of this run: its “MRR” "
        "is closest to 1/mean depth, and * marks the languages that CodeGPT was fine-tuned on.",
        size(scoped["predictions"].sum(), scoped["files"].sum()),
        accuracy,
        table=Table.of(frame, columns),
        more_rows={"published": published},
    )


def scope_chart(selection: Selection, accuracy: Rows) -> Panel:
    top1 = alt.X(
        "top1:Q",
        title="Top-1 accuracy",
        scale=alt.Scale(zero=False),
        axis=alt.Axis(format=".0%", tickCount=8, grid=True),
    )
    return Panel(
        "scopes",
        "What the easy tokens add",
        "White space and common punctuation are frequent and often easy, and each language has "
        "its own amount of them. Compare languages without them too. Lines are 95% intervals.",
        selection_size(selection),
        accuracy,
        chart=charts.intervals(accuracy.frame, "top1", top1, "scope", SCOPES),
    )


def _language(row: Row) -> Cell:
    star = "*" if row["fine_tuned"] is True else ""
    return Cell(row["label"] + star, note="" if row["finished"] else "unfinished")


PAGE = Page(
    "overview",
    "Overview",
    "dashboard",
    "How often the model is right in each language, and how early it settles on its answer.",
    {"Summary": summary, "Between languages": between_languages.tests},
)
