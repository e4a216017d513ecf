"""Whether heads that attend to the first token can be switched off more cheaply than others."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts, tables
from reports.pages import sweeps
from reports.panels import Note, Panel, answer
from reports.results import Rows
from reports.selection import Selection
from reports.tables import Table

ORDERS = {"null_ratio": "Most null", "output_norm": "Smallest output", "random": "Random"}
QUOTED_SHARE = 0.25


def idle_heads(selection: Selection) -> Iterator[Panel | Note]:
    rows = selection.read("ablation_curves", "fill", "share", "chosen_by", scope=selection.scope)
    if rows.frame.empty:
        question = "Whether null heads are idle shows only when they are switched off."
        yield sweeps.not_swept(selection, question)
        return
    for fill, frame in sweeps.by_fill(selection, rows.frame):
        quoted = frame[frame["share"] == QUOTED_SHARE]
        yield answer(_verdict(quoted[quoted["chosen_by"] == "null_ratio"]))
        yield from sweeps.unlike_means(frame)
        group = f"Change in Top-1 without {QUOTED_SHARE:.0%} of the heads"
        columns = [
            tables.text("Language", "label"),
            *(
                tables.percent(t, f"{order}_top1_change", group=group)
                for order, t in ORDERS.items()
            ),
            tables.percent("Null, less random", "null_ratio_top1_over_random"),
        ]
        yield Panel(
            f"idle-{fill}",
            "Are null heads idle?",
            "The change in Top-1, in points, as more heads are switched off, with 95% intervals. "
            "If null heads are idle, their line stays near zero and above that of random heads. "
            + sweeps.method(frame),
            sweeps.swept(frame),
            Rows(frame, rows.sql),
            chart=_curves(frame),
            table=Table.of(tables.per_language(quoted, "chosen_by"), columns),
            caption=f"Points of Top-1, with 95% intervals. {sweeps.method(frame)}",
        )


def _verdict(null: pd.DataFrame) -> str:
    worst = null.loc[null["top1_change"].idxmin()].to_dict()
    groups = {
        "cheaper to lose than random heads in": null["top1_over_random_low"] > 0,
        "costlier to lose than random heads in": null["top1_over_random_high"] < 0,
    }
    unclear = ~pd.concat(groups.values(), axis=1).any(axis=1)
    groups["not clearly different from random heads in"] = unclear
    said = [
        f"{text} {', '.join(null['label'][where])}" for text, where in groups.items() if where.any()
    ]
    more = " More --files narrow the intervals." if unclear.any() else ""
    return (
        f"The {QUOTED_SHARE:.0%} of heads with the highest null ratio are {', and '.join(said)}. "
        f"Without them, Top-1 changes by {sweeps.points(worst, 'top1_change')} in "
        f"{worst['label']}{', which fares worst' if len(null) > 1 else ''}.{more}"
    )


def _curves(frame: pd.DataFrame) -> alt.FacetChart:
    changes = ["top1_change", "top1_change_low", "top1_change_high"]
    intact = frame.drop_duplicates(["language", "chosen_by"]).assign(
        share=0.0, **dict.fromkeys(changes, 0.0)
    )
    drawn = pd.concat([intact, frame])[["label", "chosen_by", "share", *changes]]
    drawn[changes] *= 100
    drawn["order"] = drawn["chosen_by"].map(ORDERS)
    colours = alt.Scale(
        domain=list(ORDERS.values()), range=[charts.BLUE, charts.ORANGE, charts.GREY]
    )
    base = alt.Chart().encode(
        alt.X(
            "share:Q", title="Heads off", axis=alt.Axis(format=".0%", values=[0, 0.1, 0.25, 0.5])
        ),
        alt.Color("order:N", title=None, scale=colours, legend=charts.top_legend()),
    )
    lines = base.mark_line(point=True, strokeWidth=1.5).encode(
        alt.Y("top1_change:Q", title="Top-1, points", axis=alt.Axis(tickCount=5)),
        tooltip=[
            charts.tip("order", "Heads"),
            charts.tip("share", "Switched off", ".0%"),
            *(
                charts.tip(*each, "+.1f")
                for each in zip(changes, ["Change", "From", "To"], strict=True)
            ),
        ],
    )
    bands = base.mark_area(opacity=0.15).encode(y="top1_change_low:Q", y2="top1_change_high")
    cell = alt.LayerChart(layer=[lines, bands], width=charts.NARROW_CELL, height=150)
    return charts.by_language(cell, drawn)
