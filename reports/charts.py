"""Colours and chart shapes that the pages share. They suit light and dark backgrounds."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

WIDTH = 820
BLUE, ORANGE, GREY = "#3f7fdb", "#e07b28", "#7f8796"
# Okabe and Ito's colours, which colour-blind readers can tell apart, and four more.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#56b4e9", "#cc79a7", "#d55e00"]
PALETTE += ["#8c6bd6", "#a39b1f", "#7f8796", "#9c6644"]
BLUES = ["#f1f6fc", "#a9cbea", "#4c93cf", "#1b5aa3", "#0b2f63"]


def language_colour(labels: Sequence[str]) -> alt.Color:
    scale = alt.Scale(domain=list(labels), range=PALETTE)
    return alt.Color("label:N", title=None, scale=scale, legend=alt.Legend(orient="top"))


def language_axis(labels: Sequence[str]) -> alt.Y:
    return alt.Y("label:N", title=None, sort=list(labels), axis=bare_axis())


def bare_axis(**more: Any) -> alt.Axis:
    return alt.Axis(labelAngle=0, ticks=False, domain=False, grid=False, labelPadding=6, **more)


def heatmap(
    frame: pd.DataFrame, x: alt.X, y: alt.Y, share: str, title: str, tooltip: Sequence[alt.Tooltip]
) -> alt.LayerChart:
    """Shares as colours, each with its percentage written on it."""
    top = float(frame[share].max()) or 1.0
    digits = 1 if frame[x.to_dict()["field"]].nunique() <= 16 else 0
    base = alt.Chart(frame).encode(x=x, y=y, tooltip=list(tooltip))
    cells = base.mark_rect(cornerRadius=2).encode(color=share_colour(share, title, top))
    ink = alt.when(alt.datum[share] > top * 0.5).then(alt.value("white"))
    numbers = (
        base.transform_calculate(percent=alt.datum[share] * 100)
        .mark_text(fontSize=12 if digits else 10)
        .encode(
            text=alt.Text("percent:Q", format=f".{digits}f"),
            color=ink.otherwise(alt.value("#14213a")),
        )
    )
    return alt.LayerChart(layer=[cells, numbers], width=WIDTH, height=alt.Step(32))


def share_colour(share: str, title: str, top: float) -> alt.Color:
    scale = alt.Scale(domain=[0, top], range=BLUES, interpolate="lab")
    legend = alt.Legend(format=".0%", gradientLength=110, gradientThickness=10, tickCount=3)
    return alt.Color(f"{share}:Q", title=title, scale=scale, legend=legend)


def tip(field: str, title: str, number_format: str | None = None) -> alt.Tooltip:
    if number_format is None:
        return alt.Tooltip(f"{field}:N", title=title)
    return alt.Tooltip(f"{field}:Q", title=title, format=number_format)
