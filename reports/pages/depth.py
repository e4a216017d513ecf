"""The layer at which predictions settle (the thesis's Figure 5), and whether to trust it."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts, tables
from reports.pages.lens_card import lens_card
from reports.pages.stopping_early import stopping_early
from reports.pages.syntax import lexemes, syntax_classes
from reports.panels import Note, Page, Panel, answer, counted
from reports.results import Rows
from reports.sections import by_scope
from reports.selection import Selection
from reports.tables import Table
from reports.verdicts import Effect

OUTCOMES = {True: "Right predictions", False: "Wrong predictions"}
HALF_WIDTH = 270
LATER = Effect(
    "gap",
    "Wrong predictions settle later",
    "Wrong ones settle earlier",
    "layers",
    0.5,
    noun="any gap in depth between right and wrong predictions",
)


def depth_answer(selection: Selection) -> Note:
    gaps, run = selection.read("depth_gaps", scope=selection.scope).frame, selection.settings
    if gaps["right_depth"].isna().all():
        return answer(f"No prediction is right, {selection.targets}.")
    return answer(
        f"Right predictions settle at layer {gaps['right_depth'].mean():.1f} of {run['layers']} "
        f"on average ({selection.targets}, through the lens {run['lens']!r}).",
        LATER.verdict(gaps),
    )


def depths(selection: Selection) -> Iterator[Panel | Note]:
    yield depth_answer(selection)
    rows = selection.read("depth_histogram_by_scope", "correct", "depth", scope=selection.scope)
    if rows.frame.empty:
        return
    frame = rows.frame.assign(outcome=rows.frame["correct"].map(OUTCOMES))
    yield histogram(selection, rows, frame)
    yield probability_by_depth(selection, rows, frame)


def depths_and_lens(selection: Selection) -> Iterator[Panel | Note]:
    yield from by_scope(depths)(selection)
    yield from lens_card(selection)


def histogram(selection: Selection, rows: Rows, frame: pd.DataFrame) -> Panel:
    layers = selection.settings["layers"]
    colours = alt.Scale(domain=list(OUTCOMES.values()), range=[charts.BLUE, charts.ORANGE])
    share = alt.Y(
        "share:Q",
        title="Share",
        scale=alt.Scale(domain=[0, 1.22 * frame["share"].max()], nice=False),
        axis=alt.Axis(format=".0%", tickCount=3),
    )
    base = alt.Chart().encode(_depth_axis(layers), share, tooltip=_tooltip())
    bars = base.mark_bar().encode(alt.Color("outcome:N", scale=colours, legend=None))
    numbers = (
        base.transform_calculate(percent=alt.datum.mean_probability * 100)
        .mark_text(baseline="bottom", dy=-2, fontSize=11, color="currentColor")
        .encode(alt.Text("percent:Q", format=".0f"))
    )
    languages = alt.Row(
        "label:N",
        title=None,
        sort=list(selection.labels.values()),
        header=charts.facet_header(labelAngle=0, labelAlign="left"),
    )
    has_room = layers <= 16
    height = 84 if len(selection.labels) > 2 else 170
    cell = alt.LayerChart(
        layer=[bars, numbers] if has_room else [bars], width=HALF_WIDTH, height=height
    )
    return Panel(
        "histogram",
        "Where predictions settle",
        "Depth is the first layer from which the prediction no longer changes. Bars are shares "
        "of the language's right, or wrong, predictions (thesis Figure 5)."
        + (" The number on each is their mean probability in percent." if has_room else ""),
        _size(rows),
        rows,
        chart=cell.facet(row=languages, column=_outcomes(), data=frame, spacing=16),
    )


def probability_by_depth(selection: Selection, rows: Rows, frame: pd.DataFrame) -> Panel:
    lines = alt.Chart(frame, width=HALF_WIDTH + 20, height=220).encode(
        _depth_axis(selection.settings["layers"]),
        charts.share_axis(alt.Y, "mean_probability", "Mean probability"),
        charts.language_colour(list(selection.labels.values())),
        tooltip=_tooltip(),
    )
    return Panel(
        "probability",
        "Probability by depth",
        "A falling line means that the two measures of confidence agree: the later a prediction "
        "settles, the less probability the model gives it.",
        _size(rows),
        rows,
        chart=lines.mark_line(point=True, strokeWidth=1.5).facet(column=_outcomes()),
    )


def calibration(selection: Selection) -> Iterator[Panel | Note]:
    rows = selection.read("calibration_by_scope", "bin", scope=selection.scope)
    if rows.frame.empty:
        yield Note(f"There is no target {selection.targets}.")
        return
    yield _calibration_answer(rows.frame)
    labels = list(selection.labels.values())
    stated = charts.share_axis(alt.X, "mean_probability", "Probability given")
    base = alt.Chart().encode(stated, charts.language_colour(labels).legend(None))
    observed = base.mark_line(point=True, strokeWidth=1.5).encode(
        charts.share_axis(alt.Y, "top1", "Share right"),
        tooltip=[
            charts.tip("mean_probability", "Probability given", ".1%"),
            charts.tip("top1", "Share right", ".1%"),
            charts.tip("predictions", "Predictions", ","),
        ],
    )
    band = base.mark_area(opacity=0.2).encode(y="top1_low:Q", y2="top1_high")
    diagonal = alt.Chart().mark_rule(color=charts.GREY, strokeDash=[3, 3], strokeWidth=0.5)
    ideal = diagonal.encode(x=alt.datum(0), y=alt.datum(0), x2=alt.datum(1), y2=alt.datum(1))
    cell = alt.LayerChart(layer=[observed, band, ideal], width=charts.NARROW_CELL, height=160)
    errors = rows.frame.drop_duplicates("language")
    columns = [
        tables.text("Language", "label"),
        tables.percent("Expected calibration error, in points", "calibration_error", 2),
    ]
    yield Panel(
        "calibration",
        "Does the probability mean what it says?",
        "Predictions in ten bins of probability, with 95% intervals. On the diagonal, the model "
        "is right as often as it claims; below it, the model is overconfident.",
        _size(rows),
        rows,
        chart=charts.by_language(cell, rows.frame),
        table=Table.of(errors, columns),
        caption="The mean gap between probability and accuracy, over ten bins of probability.",
    )


def _calibration_answer(frame: pd.DataFrame) -> Note:
    worst = frame[frame["label"] == frame["label"][frame["calibration_error"].idxmax()]]
    excess = ((worst["mean_probability"] - worst["top1"]) * worst["predictions"]).sum()
    where = ", where it is furthest" if frame["label"].nunique() > 1 else ""
    return answer(
        f"In {worst['label'].iloc[0]}{where}, the model's probability is "
        f"{100 * worst['calibration_error'].iloc[0]:.1f} points from its accuracy on average. "
        f"On the whole it claims too {'much' if excess > 0 else 'little'} there."
    )


def _size(rows: Rows) -> str:
    return counted(rows.frame["predictions"].sum(), "prediction")


def _depth_axis(layers: int) -> alt.X:
    every = list(range(1, layers + 1))
    labelled = every if layers <= 16 else [1, *every[4::5]]
    axis = charts.bare_axis(values=labelled)
    return alt.X("depth:O", title="Depth", scale=alt.Scale(domain=every), axis=axis)


def _outcomes() -> alt.Column:
    order = list(OUTCOMES.values())
    return alt.Column("outcome:N", title=None, sort=order, header=charts.facet_header())


def _tooltip() -> list[alt.Tooltip]:
    return [
        charts.tip("label", "Language"),
        charts.tip("depth", "Depth"),
        charts.tip("predictions", "Predictions", ","),
        charts.tip("share", "Share", ".1%"),
        charts.tip("mean_probability", "Mean probability", ".1%"),
    ]


PAGE = Page(
    "depth",
    "Depth",
    "layers",
    "How early the model makes up its mind, how sure it is, and on what kind of code.",
    {
        "Depths": depths_and_lens,
        "Early exit": stopping_early,
        "Calibration": by_scope(calibration),
        "Syntax": by_scope(syntax_classes),
        "Lexemes": lexemes,
    },
)
