"""The figures of the Compare page, from rows of `series_metrics` and `base_file_differences`."""

from typing import Any

import altair as alt
import pandas as pd

from reports import charts
from reports.metrics import METRICS, Metric
from reports.tables import SIGNIFICANT

ENDS = ["difference", "difference_low", "difference_high"]
CELL_HEIGHT = 130


def has_steps(frame: pd.DataFrame) -> bool:
    """Whether the runs that have a step can be drawn as one line over those."""
    steps = frame.drop_duplicates("run")["step"].dropna()
    return len(steps) > 1 and steps.is_unique


def every_metric(frame: pd.DataFrame) -> alt.FacetChart:
    """One cell for each metric, with a line for each language."""
    metrics = frame["metric"].map(METRICS)
    points = frame[["name", "label"]].assign(
        step=frame["step"].astype(float),
        metric=[metric.title for metric in metrics],
        value=frame["value"] * [metric.scale for metric in metrics],
    )
    base = alt.Chart().encode(
        alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4)),
        charts.language_colour(list(frame["label"].unique())),
        tooltip=[
            charts.tip("name", "Run"),
            charts.tip("label", "Language"),
            charts.tip("value", "Value", ".3f"),
        ],
    )
    if has_steps(frame):
        stepped = base.transform_filter("isValid(datum.step)").encode(_step_axis(frame))
        level = base.transform_filter("!isValid(datum.step)").mark_rule(strokeDash=[3, 3])
        marks = [level, stepped.mark_line(strokeWidth=1.5), stepped.mark_circle(size=24, opacity=1)]
    else:
        axis = alt.Axis(labelAngle=-35, labelLimit=110)
        runs = alt.X("name:N", title=None, sort=list(frame["name"].unique()), axis=axis)
        marks = [base.mark_circle(size=48, opacity=1).encode(runs)]
    cell = alt.LayerChart(layer=marks, width=charts.NARROW_CELL, height=CELL_HEIGHT)
    order = [metric.title for metric in METRICS.values()]
    facet = alt.Facet("metric:N", title=None, sort=order, header=charts.facet_header())
    cells = cell.facet(facet, data=points, columns=3, spacing=16)
    return cells.resolve_scale(y="independent").resolve_axis(x="independent")


def differences_over_steps(frame: pd.DataFrame, metric: Metric) -> alt.FacetChart:
    points = _scaled(frame, metric).assign(step=frame["step"].astype(float))
    # The base is at zero without any doubt, so the band opens from there.
    points.loc[frame["run"] == frame["base"], ENDS] = 0.0
    y: dict[str, Any] = {"title": f"Δ {metric.title}", "axis": alt.Axis(tickCount=5)}
    base = alt.Chart().encode(_step_axis(frame))
    line = base.encode(alt.Y("difference:Q", **y))
    fill = alt.when(alt.datum.significant).then(alt.value(charts.BLUE))
    marks = [
        alt.Chart().mark_rule(color=charts.GREY).encode(y=alt.datum(0)),
        base.mark_area(color=charts.BLUE, opacity=0.18).encode(
            alt.Y("difference_low:Q", **y), y2="difference_high"
        ),
        line.mark_line(color=charts.BLUE, strokeWidth=1.5),
        line.mark_point(color=charts.BLUE, size=36, strokeWidth=1.5, opacity=1).encode(
            fill=fill.otherwise(alt.value("white")), tooltip=_tooltip(metric)
        ),
    ]
    columns = 2 if points["label"].nunique() in (2, 4) else 3
    cell = alt.LayerChart(layer=marks, width=charts.NARROW_CELL * 3 // columns, height=CELL_HEIGHT)
    cells = charts.by_language(cell, points.dropna(subset=["step", "difference"]))
    return cells.properties(columns=columns).resolve_axis(x="independent")


def forest(frame: pd.DataFrame, metric: Metric) -> alt.LayerChart:
    """For each language, every run's difference with its interval."""
    points = _scaled(frame, metric)
    runs = list(points["name"].unique())
    reach = max(points[ENDS].abs().max().max(), 10 ** (1 - metric.digits))
    axis: dict[str, Any] = {
        "title": metric.difference_title,
        "scale": alt.Scale(domain=[-reach, reach], padding=16),
        "axis": alt.Axis(tickCount=8, grid=True),
    }
    scale = alt.Scale(domain=runs, range=charts.PALETTE if len(runs) > 1 else [charts.BLUE])
    legend = alt.Legend(orient="top", labelLimit=0, columns=2) if len(runs) > 1 else None
    base = alt.Chart(points).encode(
        charts.language_axis(list(points["label"].unique())).scale(paddingInner=0.3),
        alt.YOffset("name:N", sort=runs),
        alt.Color("name:N", title=None, scale=scale, legend=legend),
        tooltip=_tooltip(metric),
    )
    zero = alt.Chart(pd.DataFrame({"zero": [0]})).mark_rule(color=charts.GREY)
    marks = [
        base.mark_rule(strokeWidth=2).encode(
            alt.X("difference_low:Q", **axis), x2="difference_high"
        ),
        base.mark_circle(size=80, opacity=1).encode(alt.X("difference:Q", **axis)),
        zero.encode(alt.X("zero:Q", **axis)),
    ]
    step = alt.Step(12 if len(runs) > 1 else 22)
    return alt.LayerChart(layer=marks, width=charts.WIDTH, height=step)


def files(
    frame: pd.DataFrame, metric: Metric, run: str, base: str, labels: list[str]
) -> alt.LayerChart:
    points = frame[["label", "path"]].join(frame[["value", "base_value"]] * metric.scale)
    ends = points[["value", "base_value"]].stack().agg(["min", "max"]).fillna(0).tolist()
    both = alt.Scale(domain=ends, padding=14, nice=False, zero=False)
    x = alt.X("base_value:Q", title=f"{metric.title}: {base}", scale=both).axis(tickCount=6)
    y = alt.Y("value:Q", title=f"{metric.title}: {run}", scale=both).axis(tickCount=6)
    diagonal = alt.Chart(pd.DataFrame({"value": ends, "base_value": ends})).mark_line(
        color=charts.GREY, strokeWidth=1, strokeDash=[4, 4]
    )
    dots = alt.Chart(points).mark_circle(size=60 if len(points) < 500 else 16, opacity=0.8)
    tooltip = [
        charts.tip("path", "File"),
        charts.tip("value", "This run", f".{metric.digits}f"),
        charts.tip("base_value", "The base", f".{metric.digits}f"),
    ]
    dots = dots.encode(x, y, charts.language_colour(labels), tooltip=tooltip)
    return alt.LayerChart(layer=[diagonal.encode(x, y), dots], width=charts.WIDTH, height=440)


def _scaled(frame: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    points = frame[["name", "label", "p_value"]].join(frame[ENDS] * metric.scale)
    return points.assign(significant=frame["p_value"] < SIGNIFICANT)


def _step_axis(frame: pd.DataFrame) -> alt.X:
    steps = sorted(map(int, frame["step"].dropna().unique()))
    ticks: dict[str, Any] = {"values": steps} if len(steps) <= 5 else {"tickCount": 4}
    axis = alt.Axis(format="~s", grid=False, labelOverlap=True, **ticks)
    scale = alt.Scale(zero=False, nice=False, padding=8)
    return alt.X("step:Q", title="Step", scale=scale, axis=axis)


def _tooltip(metric: Metric) -> list[alt.Tooltip]:
    return [
        charts.tip("name", "Run"),
        charts.tip("label", "Language"),
        charts.tip("difference", "Difference", f"+.{metric.digits}f"),
        charts.tip("p_value", "Corrected p", ".2g"),
    ]
