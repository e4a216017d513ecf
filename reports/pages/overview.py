"""A run's answers at a glance, its accuracy, and the thesis's Table 2."""

from collections.abc import Iterator
from dataclasses import replace

import altair as alt
from sqlalchemy import column

from reports import charts, tables
from reports.metrics import METRICS
from reports.pages import baselines, between_languages, depth, null_layers
from reports.panels import Note, Page, Panel, answer, selection_size, size
from reports.results import from_view
from reports.selection import SCOPES, Selection
from reports.tables import Cell, Column, Row, Table


def summary(selection: Selection) -> Iterator[Panel | Note]:
    yield accuracy_answer(selection)
    answers = {
        "depth": depth.depth_answer,
        "null-attention": null_layers.null_answer,
        "baselines": baselines.baseline_answer,
    }
    for page, find in answers.items():
        yield replace(find(selection), link=selection.link(page))
    for scope in selection.each_scope():
        yield accuracy_table(selection, scope)
    yield scope_chart(selection)
    yield null_layers.layer_heatmap(selection)


def accuracy_answer(selection: Selection) -> Note:
    frame = selection.read("accuracy", scope=selection.scope).frame.sort_values("top1")
    if frame.empty:
        return Note(f"There is no target {selection.targets}.")
    ends = [frame.iloc[-1], frame.iloc[0]][: len(frame)]
    cells = [(tables.percent("", "top1").cell(row.to_dict()), row["label"]) for row in ends]
    shares = [" ".join(filter(None, [f"{c.text}%", c.note, f"in {name}"])) for c, name in cells]
    return answer(
        f"{SCOPES[selection.scope]}: the model's Top-1 is {', down to '.join(shares)}.",
        between_languages.widest_gap_in_top1(selection) if len(frame) > 1 else "",
    )


def accuracy_table(selection: Selection, scope: str) -> Panel:
    rows = selection.read("accuracy", scope=scope)
    finished = selection.read("run_languages").frame[["language", "finished"]]
    frame = rows.frame.merge(finished, on="language")
    shares = ("top1", "rank_mrr", "mrr", "inverse_mean_depth")
    columns = [
        Column("Language", _language),
        tables.number("Files", "files"),
        *(tables.percent(METRICS[key].title, key) for key in shares),
        tables.number("Perplexity", "perplexity", 2),
        tables.number("Bits/byte", "bits_per_byte", 3),
    ]
    caption = (
        "Means over files, with 95% intervals. Rank MRR is the mean of 1/rank of the true token. "
        "Depth MRR is the thesis's: the mean of 1/depth over right predictions."
    )
    return Panel(
        f"accuracy-{scope.replace('_', '-')}",
        f"Accuracy by language: {SCOPES[scope].lower()}",
        f"{caption} The higher it is, the earlier the model settles.",
        size(frame["predictions"].sum(), frame["files"].sum()),
        rows,
        table=Table.of(frame, columns),
        caption=caption,
    )


def scope_chart(selection: Selection) -> Panel:
    drawn = selection.query("accuracy", "language", "scope", "top1", "top1_low", "top1_high")
    rows = selection.fetch(drawn.order_by(column("scope")))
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
        rows,
        chart=charts.intervals(rows.frame, "top1", top1, "scope", SCOPES),
    )


def beside_the_thesis(selection: Selection) -> Iterator[Panel | Note]:
    rows = selection.read("accuracy", scope="all")
    published = selection.fetch(from_view("published_accuracy").order_by(column("place")))
    frame = rows.frame.merge(published.frame, on="language", suffixes=("", "_published"))
    if frame.empty:
        yield Note("The thesis has none of these languages.")
        return
    ours, theirs = "This run", "CodeGPT, as published"
    columns = [
        Column("Language", lambda row: Cell(row["label"] + "*" * row["fine_tuned"])),
        tables.text("Resources", "resource_level"),
        tables.percent("Top-1 %", "top1", group=ours),
        tables.percent("1/mean depth %", "inverse_mean_depth", group=ours),
        tables.percent("Top-1 %", "top1_published", 2, group=theirs),
        tables.percent("“MRR” %", "mrr_published", 2, group=theirs),
    ]
    caption = (
        "All targets count, as in the thesis. The last two columns are its Table 2, and not "
        "results of this run. Its “MRR” is closest to 1/mean depth, and * marks the languages that "
        "CodeGPT was fine-tuned on."
    )
    yield Panel(
        "thesis",
        "Beside the thesis's figures for CodeGPT",
        caption,
        size(frame["predictions"].sum(), frame["files"].sum()),
        rows,
        table=Table.of(frame, columns),
        more_rows={"published": published},
        caption=caption,
    )


def _language(row: Row) -> Cell:
    return Cell(row["label"], note="" if row["finished"] else "unfinished")


PAGE = Page(
    "overview",
    "Overview",
    "dashboard",
    "How often the model is right in each language, and how early it settles on its answer.",
    {
        "Summary": summary,
        "Between languages": between_languages.tests,
        "The thesis": beside_the_thesis,
    },
)
