"""Two runs, paired on the files and targets that they share."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import altair as alt
import pandas as pd
from sqlalchemy import column

from reports import charts, tables
from reports.pages.overview import SCOPES
from reports.pages.pairing import METRICS, Pair, choose_pair
from reports.panels import Note, Page, Panel, counted
from reports.selection import Selection
from reports.tables import Table

MOST_DOTS = 3000  # More would hide each other, and take a browser seconds.


def differences(selection: Selection, pair: Pair) -> Iterator[Panel | Note]:
    rows = selection.read("run_differences", "scope", "metric", other_run=pair.other)
    scoped = rows.frame[rows.frame["scope"] == pair.scope]
    frame = scoped[scoped["metric"] == pair.metric]
    if frame.empty:
        yield Note("No shared target has this metric in this scope.")
        return
    name, scale, digits, direction = METRICS[pair.metric]
    number = partial(tables.number, digits=digits, scale=scale, group=name)
    columns = [
        tables.text("Language", "label"),
        tables.number("Files", "files"),
        tables.number("Predictions", "predictions"),
        number(selection.run, "value"),
        number(pair.other, "other_value"),
        number("Difference", "difference"),
    ]
    yield Panel(
        "differences",
        f"{selection.run} minus {pair.other}",
        f"{SCOPES[pair.scope]}. Each file is compared with itself. Where the 95% interval leaves "
        f"out zero, other files of the same source should show the difference too. A single file "
        f"or repository gives no interval. {direction}",
        _size(frame),
        rows,
        table=Table.of(frame, columns),
        chart=_forest(frame, pair),
    )
    if scoped["metric"].nunique() > 1:
        yield Panel(
            "every-metric",
            "The difference in every metric",
            f"{SCOPES[pair.scope]}: {selection.run} minus {pair.other}, with 95% intervals. The "
            "two depth metrics use the files where both runs have a right prediction.",
            _size(scoped[scoped["metric"] == "top1"]),
            rows,
            table=_every_metric(scoped),
        )


def _size(frame: pd.DataFrame) -> str:
    predictions, files = frame["predictions"].sum(), frame["files"].sum()
    return f"{counted(predictions, 'prediction')} in {counted(files, 'shared file')}"


def _every_metric(scoped: pd.DataFrame) -> Table:
    rows = {label: {"label": label} for label in scoped["label"]}
    for row in scoped.to_dict("records"):
        for end in ("", "_low", "_high"):
            rows[row["label"]][row["metric"] + end] = row[f"difference{end}"]
    columns = [tables.number(m.name, key, m.digits, scale=m.scale) for key, m in METRICS.items()]
    return Table([tables.text("Language", "label"), *columns], list(rows.values()))


def _forest(frame: pd.DataFrame, pair: Pair) -> alt.LayerChart:
    name, scale, digits, _ = METRICS[pair.metric]
    ends = ["difference", "difference_low", "difference_high"]
    scaled = frame[["label"]].join(frame[ends] * scale)
    reach = max(scaled[ends].abs().max(axis=None), 10 ** (1 - digits))
    axis: dict[str, Any] = {
        "title": f"Difference in {name.replace(' %', ', in percentage points')}",
        "scale": alt.Scale(domain=[-reach, reach], padding=16),
        "axis": alt.Axis(tickCount=8, grid=True),
    }
    base = alt.Chart(scaled).encode(
        charts.language_axis(list(frame["label"])),
        tooltip=[
            charts.tip("label", "Language"),
            charts.tip("difference", "Difference", f"+.{digits}f"),
        ],
    )
    marks = [
        alt.Chart(pd.DataFrame({"zero": [0]}))
        .mark_rule(color=charts.GREY)
        .encode(alt.X("zero:Q", **axis)),
        base.mark_rule(color=charts.BLUE, strokeWidth=2).encode(
            alt.X("difference_low:Q", **axis), x2="difference_high"
        ),
        base.mark_circle(color=charts.BLUE, size=90, opacity=1).encode(
            alt.X("difference:Q", **axis)
        ),
    ]
    return alt.LayerChart(layer=marks, width=charts.WIDTH, height=alt.Step(30))


def by_file(selection: Selection, pair: Pair) -> Iterator[Panel]:
    columns = "language", "file_id", "value", "other_value", "difference"
    equal = {"other_run": pair.other, "scope": pair.scope, "metric": pair.metric}
    query = selection.query("file_differences", *columns, **equal)
    rows = selection.fetch(query.order_by(column("difference"), column("file_id")))
    paths = selection.fetch(selection.query("files", "language", "file_id", "path", split="test"))
    frame = rows.frame.merge(paths.frame)
    name, scale, digits, direction = METRICS[pair.metric]
    drawn = frame.sort_values("file_id").head(MOST_DOTS)  # Ids are hashes, so this is at random.
    points = drawn[["label", "path"]].join(drawn[["value", "other_value"]] * scale)
    ends = points[["value", "other_value"]].stack().agg(["min", "max"]).fillna(0).tolist()
    both = alt.Scale(domain=ends, padding=14, nice=False, zero=False)
    x = alt.X("other_value:Q", title=f"{name}: {pair.other}", scale=both).axis(tickCount=6)
    y = alt.Y("value:Q", title=f"{name}: {selection.run}", scale=both).axis(tickCount=6)
    diagonal = alt.Chart(pd.DataFrame({"value": ends, "other_value": ends})).mark_line(
        color=charts.GREY, strokeWidth=1, strokeDash=[4, 4]
    )
    dots = alt.Chart(points).mark_circle(size=60 if len(points) < 500 else 16, opacity=0.8)
    tooltip = [
        charts.tip("path", "File"),
        charts.tip("value", "This run", f".{digits}f"),
        charts.tip("other_value", "The other", f".{digits}f"),
    ]
    colour = charts.language_colour(list(selection.labels.values()))
    chart = diagonal.encode(x, y) + dots.encode(x, y, colour, tooltip=tooltip)
    yield Panel(
        "by-file",
        "File by file",
        f"{SCOPES[pair.scope]}. Each dot is a file, and on the dashed line the two runs are "
        f"equal. {direction}"
        + (f" {len(drawn):,} files are drawn, at random." if len(drawn) < len(frame) else ""),
        counted(len(frame), "shared file"),
        rows,
        chart=chart.properties(width=charts.WIDTH, height=440),
    )


def _paired(
    panels: Callable[[Selection, Pair], Iterator[Panel | Note]], selection: Selection
) -> Iterator[Panel | Note]:
    pair, notes = choose_pair(selection)
    if selection.controls.interactive or panels is differences:  # The export says them once.
        yield from notes
    if pair:
        yield from panels(replace(selection, others=(pair.other,)), pair)


PAGE = Page(
    "compare",
    "Compare",
    "compare_arrows",
    "What another model, lens or stride changes, on the files that both runs have scored.",
    {"By language": partial(_paired, differences), "By file": partial(_paired, by_file)},
)
