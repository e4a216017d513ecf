"""Colours and chart shapes that the pages share. They suit light and dark backgrounds."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

# With its axes, a chart fits beside the sidebar in a window of 1,024 pixels.
WIDTH, ROW_HEIGHT = 600, 32
NARROW_CELL = 170  # Three abreast.
BLUE, ORANGE, GREY = "#3f7fdb", "#e07b28", "#7f8796"
# Okabe and Ito's colours, which colour-blind readers can tell apart, and four more.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#56b4e9", "#cc79a7", "#d55e00"]
PALETTE += ["#8c6bd6", "#a39b1f", "#7f8796", "#9c6644"]
BLUES = ["#f1f6fc", "#a9cbea", "#4c93cf", "#1b5aa3", "#0b2f63"]


def language_colour(labels: Sequence[str]) -> alt.Color:
    scale = alt.Scale(domain=list(labels), range=PALETTE)
    return alt.Color("label:N", title=None, scale=scale, legend=top_legend())


def language_axis(labels: Sequence[str]) -> alt.Y:
    return alt.Y("label:N", title=None, sort=list(labels), axis=bare_axis())


def bare_axis(**more: Any) -> alt.Axis:
    return alt.Axis(
        labelAngle=0,
        labelPadding=6,
        labelFlush=False,
        ticks=False,
        domain=False,
        grid=False,
        **more,
    )


def heatmap(
    frame: pd.DataFrame, x: alt.X, y: alt.Y, share: str, tooltip: Sequence[alt.Tooltip]
) -> alt.LayerChart:
    """Shares as colours, each with its percentage written on it."""
    top = float(frame[share].max()) or 1.0
    columns = frame[_spec(x)["field"]].nunique()
    digits = 1 if columns <= 14 else 0
    base = alt.Chart(frame).encode(
        x=x.scale(paddingInner=2 * columns / WIDTH, paddingOuter=0),  # Gaps of two pixels.
        y=y.scale(paddingInner=2 / ROW_HEIGHT, paddingOuter=0),
        tooltip=list(tooltip),
    )
    base = base.transform_calculate(percent=alt.datum[share] * 100)
    cells = numbered_cells(base, "percent", 0, 100 * top, digits)
    return cells.properties(width=WIDTH, height=alt.Step(ROW_HEIGHT))


def numbered_cells(
    base: alt.Chart, field: str, low: float, high: float, digits: int
) -> alt.LayerChart:
    """The numbers stand in for a legend: Vega's gradients fail on a URL that holds a `(`."""
    scale = alt.Scale(domain=[low, high], range=BLUES, interpolate="lab")
    cells = base.mark_rect().encode(color=alt.Color(f"{field}:Q", scale=scale, legend=None))
    ink = alt.when(alt.datum[field] > (low + high) / 2).then(alt.value("white"))
    numbers = base.mark_text(fontSize=12 if digits else 11).encode(
        text=alt.Text(f"{field}:Q", format=f".{digits}f"), color=ink.otherwise(alt.value("#14213a"))
    )
    return alt.LayerChart(layer=[cells, numbers])


def intervals(
    frame: pd.DataFrame, value: str, axis: alt.X, series: str, names: Mapping[str, str]
) -> alt.LayerChart:
    """For each language, a dot per series with a line from `VALUE_low` to `VALUE_high`."""
    frame = frame.assign(series=frame[series].map(names))
    order = list(names.values())
    scale = alt.Scale(domain=order, range=[BLUE, ORANGE, GREY])
    number_format = _spec(axis)["axis"]["format"].replace(".0%", ".1%")
    base = alt.Chart(frame).encode(
        y=language_axis(frame["label"].unique().tolist()).scale(paddingInner=0.3),
        yOffset=alt.YOffset("series:N", sort=order),
        color=alt.Color("series:N", title=None, scale=scale, legend=top_legend()),
        tooltip=[
            tip("label", "Language"),
            tip("series", "Series"),
            tip(value, "Value", number_format),
            tip(f"{value}_low", "From", number_format),
            tip(f"{value}_high", "To", number_format),
        ],
    )
    lines = base.mark_rule(strokeWidth=1.5).encode(x=f"{value}_low:Q", x2=f"{value}_high")
    dots = base.mark_circle(size=64, opacity=1).encode(axis)
    step = 10 if frame["series"].nunique() > 1 else 20  # Each language needs room for its name.
    return alt.LayerChart(layer=[dots, lines], width=WIDTH, height=alt.Step(step))


def share_axis[Channel: (alt.X, alt.Y)](channel: type[Channel], share: str, title: str) -> Channel:
    """From 0 to 100%."""
    axis = alt.Axis(format=".0%", tickCount=5, grid=True)
    return channel(f"{share}:Q", title=title, scale=alt.Scale(domain=[0, 1]), axis=axis)


def by_language(cell: alt.LayerChart, frame: pd.DataFrame) -> alt.FacetChart:
    """Small multiples, three abreast."""
    labels = frame["label"].unique().tolist()
    facet = alt.Facet("label:N", title=None, sort=labels, header=facet_header())
    return cell.facet(facet, data=frame, columns=3, spacing=28)


def top_legend() -> alt.Legend:
    return alt.Legend(orient="top", labelLimit=0)


def facet_header(**more: Any) -> alt.Header:
    return alt.Header(labelFontSize=13, labelFontWeight=600, labelColor=GREY, **more)


def tip(field: str, title: str, number_format: str | None = None) -> alt.Tooltip:
    if number_format is None:
        return alt.Tooltip(f"{field}:N", title=title)
    return alt.Tooltip(f"{field}:Q", title=title, format=number_format)


def _spec(channel: alt.X) -> Any:
    return channel.to_dict()
