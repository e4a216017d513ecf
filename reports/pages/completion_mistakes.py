"""Where a completion first leaves the file's text, and how early the model settled on that."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts
from reports.pages.completion_filters import each_unit, too_few
from reports.panels import Note, Panel, answer, counted
from reports.selection import Selection


def first_mistakes(selection: Selection) -> Iterator[Panel | Note]:
    layers = selection.settings["layers"]
    for unit in each_unit(selection):
        by_syntax = selection.read("completion_mistakes_by_syntax", "syntax", unit=unit)
        by_depth = selection.read("completion_mistakes_by_depth", "depth", unit=unit)
        if by_syntax.frame.empty:
            yield Note(f"No {unit} here has a wrong token.")
            continue
        classes = by_syntax.frame.groupby("syntax")["mistakes"].sum().sort_values(ascending=False)
        noun = f"wrong {unit}"
        yield answer(too_few(classes.sum(), noun) or _answer(classes, by_depth.frame, noun, layers))
        n = counted(classes.sum(), noun)
        yield Panel(
            f"mistakes-{unit}-syntax",
            f"Where {unit}s first go wrong",
            "The syntax class of the file's token at the first place where the model wrote "
            f"another, in percent of each language's {noun}s. Bare punctuation counts too.",
            n,
            by_syntax,
            chart=_classes(by_syntax.frame, list(classes.index)),
        )
        yield Panel(
            f"mistakes-{unit}-depth",
            f"The depth of a {unit}'s first wrong token",
            "The first layer from which every layer predicts that token, through the lens "
            f"{selection.settings['lens']!r}. A low depth is a mistake that no later layer doubts.",
            n,
            by_depth,
            chart=_depths(by_depth.frame, layers),
        )


def _answer(classes: pd.Series, by_depth: pd.DataFrame, noun: str, layers: int) -> str:
    so_far = by_depth.groupby("depth")["mistakes"].sum().cumsum()
    median = so_far.index[so_far >= classes.sum() / 2][0]
    return (
        f"{classes.iloc[0] / classes.sum():.0%} of {noun}s first go wrong at a token of the class "
        f"{classes.index[0]}, the largest share. The median depth of a first wrong token is "
        f"{median} of {layers} layers."
    )


def _tips(first: alt.Tooltip) -> list[alt.Tooltip]:
    return [
        first,
        charts.tip("mistakes", "Mistakes", ","),
        charts.tip("share", "Share", ".1%"),
        charts.tip("share_low", "From", ".1%"),
        charts.tip("share_high", "To", ".1%"),
    ]


def _classes(frame: pd.DataFrame, order: list[str]) -> alt.LayerChart:
    x = alt.X("syntax:N", title=None, sort=order, axis=charts.bare_axis(orient="top"))
    y = charts.language_axis(frame["label"].unique().tolist())
    tips = [*_tips(charts.tip("syntax", "Class")), charts.tip("mean_depth", "Mean depth", ".1f")]
    return charts.heatmap(frame, x, y, "share", tips)


def _depths(frame: pd.DataFrame, layers: int) -> alt.FacetChart:
    scale = alt.Scale(domain=[0.5, layers + 0.5], nice=False)
    axis = alt.Axis(tickMinStep=1, format="d", grid=False)
    bars = (
        alt.Chart()
        .mark_bar(color=charts.BLUE, size=max(1, 0.8 * charts.NARROW_CELL / layers))
        .encode(
            alt.X("depth:Q", title="Depth", scale=scale, axis=axis),
            alt.Y("share:Q", title="Share", axis=alt.Axis(format=".0%", tickCount=4)),
            tooltip=_tips(charts.tip("depth", "Depth")),
        )
    )
    cell = alt.LayerChart(layer=[bars], width=charts.NARROW_CELL, height=130)
    return charts.by_language(cell, frame)
