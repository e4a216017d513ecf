"""Null attention by layer and by head."""

import altair as alt

from reports import charts
from reports.panels import Panel, counted
from reports.selection import Selection


def layer_heatmap(selection: Selection) -> Panel:
    rows = selection.read("null_attention_by_layer", "layer")
    chart = charts.heatmap(
        rows.frame,
        alt.X("layer:O", title="Layer", axis=charts.bare_axis()),
        charts.language_axis(list(selection.labels.values())),
        "null_ratio",
        "Null ratio",
        [charts.tip("label", "Language"), charts.tip("null_ratio", "Null ratio", ".1%")],
    )
    return Panel(
        "null-by-layer", "Null attention by layer", "", counted(0, "file"), rows, chart=chart
    )
