"""How good each layer's guess is, and what stopping early would cost."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts
from reports.panels import Note, Panel, answer, counted, size
from reports.results import Rows
from reports.selection import SCOPES, Selection

# Stopping early is said to be cheap if it loses no more Top-1 than this in any language.
AFFORDABLE = 0.02


def stopping_early(selection: Selection) -> Iterator[Panel | Note]:
    scope = selection.scope
    by_layer = selection.read("layer_accuracy", "layer", scope=scope)
    exits = selection.read("early_exit", "patience", scope=scope)
    if by_layer.frame.empty:
        yield Note(f"There is no target {selection.targets}.")
        return
    method, lens = f"{SCOPES[scope]}.", f"Lens: {selection.settings['lens']}."
    yield answer(_trade_off(exits.frame, selection.settings["layers"]), method, lens)

    layer = alt.X("layer:Q", title="Layer")
    yield Panel(
        "layer-accuracy",
        "Accuracy by layer",
        f"Top-1 if the model stopped at that layer, with 95% intervals. {method} {lens}",
        _size(by_layer),
        by_layer,
        chart=_curves(selection, by_layer.frame, layer, "layer", [charts.tip("layer", "Layer")]),
        footnote=lens,
    )
    used = alt.X("mean_layers:Q", title="Mean layers used")
    tips = [charts.tip("patience", "Layers in a row"), charts.tip("mean_layers", "Used", ".1f")]
    yield Panel(
        "early-exit",
        "Stopping once layers agree",
        "From left to right, the model stops once 1, 2, 3 or more layers in a row make the same "
        "guess. Earlier tokens keep all their layers here, and reading a layer is taken to be "
        f"free, so a real early exit would gain less. {method}",
        _size(exits),
        exits,
        chart=_curves(selection, exits.frame, used, "patience", tips),
    )


def _trade_off(exits: pd.DataFrame, layers: int) -> str:
    """With a patience of all layers, the model never stops early."""
    whole = exits[exits["patience"] == layers].set_index("language")["top1"]
    lost = (exits["language"].map(whole) - exits["top1"]).groupby(exits["patience"]).max()
    patience = lost.index[lost <= AFFORDABLE].min()
    used = exits["mean_layers"][exits["patience"] == patience].mean()
    if patience == layers:
        return f"Any early exit costs over {100 * AFFORDABLE:.0f} points of Top-1 in some language."
    return (
        f"Stopping once a guess has held for {counted(patience, 'layer')} uses {used:.1f} of "
        f"{layers} layers on average, and costs at most {100 * max(0, lost[patience]):.1f} points "
        "of Top-1 here."
    )


def _size(rows: Rows) -> str:
    languages = rows.frame.drop_duplicates("language")
    return size(languages["predictions"].sum(), languages["files"].sum())


def _curves(
    selection: Selection, frame: pd.DataFrame, x: alt.X, order: str, tips: list[alt.Tooltip]
) -> alt.LayerChart:
    x = x.scale(domain=[1, selection.settings["layers"]], nice=False).axis(
        tickMinStep=1, format="d"
    )
    base = alt.Chart(frame).encode(x, charts.language_colour(list(selection.labels.values())))
    lines = base.mark_line(point=True, strokeWidth=1.5).encode(
        alt.Y("top1:Q", title="Top-1", axis=alt.Axis(format=".0%", tickCount=5)),
        alt.Order(f"{order}:Q"),
        tooltip=[charts.tip("label", "Language"), *tips, charts.tip("top1", "Top-1", ".1%")],
    )
    bands = base.mark_area(opacity=0.08).encode(y="top1_low:Q", y2="top1_high")
    return alt.LayerChart(layer=[lines, bands], width=charts.WIDTH, height=340)
