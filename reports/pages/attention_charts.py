"""One head's attention, drawn two ways. `links` has from, to, their tokens and a weight."""

from collections.abc import Callable
from typing import Any

import altair as alt
import pandas as pd

from reports import charts
from reports.pages.lens_grid import TOKEN_TEXT

SIDE, LARGEST_CELL, LINES_WIDTH, LABEL_WIDTH = 364, 42, 84, 68
FAINTEST_LINE = 0.01


def share_fill(share: str, title: str | None, top: float = 1, **legend_options: Any) -> alt.Fill:
    """From the background's colour to blue, so that small shares recede in both themes."""
    ramp = ["rgba(127,150,190,0.1)", "rgba(47,112,214,1)"]
    scale = alt.Scale(domain=[0, top], range=ramp, interpolate="rgb")
    options: dict[str, Any] = {"format": ".0%"} | legend_options
    legend = alt.Legend(type="symbol", symbolType="square", values=[top, top / 2, 0], **options)
    return alt.Fill(f"{share}:Q", title=title, scale=scale, legend=legend)


def heatmap(labels: list[str], links: pd.DataFrame) -> alt.LayerChart:
    side = _side(labels)
    cells = alt.Chart(links).mark_rect(cornerRadius=2)
    cells = cells.encode(
        _slots(alt.X, "to", labels),
        _slots(alt.Y, "from", labels),
        share_fill("weight", "Attention", orient="none", legendX=max(side - 70, 150), legendY=0),
        tooltip=_tips(),
    )
    left = _names(labels, alt.Y, align="right", dx=-6).encode(x=alt.value(0))
    below = _names(labels, alt.X, align="right", dx=-6, angle=270).encode(y=alt.value(side))
    return alt.LayerChart(layer=[cells, left, below], width=side, height=side)


def lines(labels: list[str], links: pd.DataFrame) -> alt.LayerChart:
    pointed = alt.selection_point(fields=["from"], on="pointerover", clear="pointerout")
    opacity = alt.Opacity("weight:Q", legend=None).scale(domain=[0, 1], range=[0.12, 0.9])
    width = alt.StrokeWidth("weight:Q", legend=None).scale(domain=[0, 1], range=[0.5, 3.5])
    rules = alt.Chart(links[links["weight"] >= FAINTEST_LINE]).mark_rule(color=charts.BLUE)
    rules = rules.add_params(pointed).encode(
        _slots(alt.Y, "from", labels),
        width,
        y2="to:O",
        x=alt.value(0),
        x2=alt.value(LINES_WIDTH),
        opacity=alt.when(pointed).then(opacity).otherwise(alt.value(0.03)),
        tooltip=_tips(),
    )
    left = _names(labels, alt.Y, align="right", dx=-6).encode(x=alt.value(0))
    right = _names(labels, alt.Y, align="left", dx=6).encode(x=alt.value(LINES_WIDTH))
    return alt.LayerChart(layer=[rules, left, right], width=LINES_WIDTH, height=_side(labels))


def _side(labels: list[str]) -> int:
    return min(SIDE, LARGEST_CELL * len(labels))


def _slots(channel: Callable[..., Any], field: str, labels: list[str]) -> Any:
    slots = list(range(len(labels)))
    scale = alt.Scale(type="band", domain=slots, paddingInner=0.06, paddingOuter=0)
    return channel(f"{field}:O", axis=None, scale=scale, bandPosition=0.5)


def _names(labels: list[str], channel: Callable[..., Any], **style: Any) -> alt.Chart:
    frame = pd.DataFrame({"slot": range(len(labels)), "shown": labels})
    names = alt.Chart(frame).mark_text(**TOKEN_TEXT, limit=LABEL_WIDTH, **style)
    return names.encode(_slots(channel, "slot", labels), text="shown:N")


def _tips() -> list[alt.Tooltip]:
    return [
        charts.tip("from_token", "From"),
        charts.tip("to_token", "To"),
        charts.tip("weight", "Attention", ".1%"),
    ]
