"""The layer × token grid of the thesis's Appendix A."""

from typing import Any

import altair as alt
import pandas as pd

from reports import charts
from reports.tokens import visible

COLUMNS, CELL_WIDTH, CELL_HEIGHT = 8, 80, 21
TRUE, FINAL, OTHER = "The true token", "Otherwise, the final prediction", "Another token"
TOP_ROW = "Code"
TOKEN_TEXT: dict[str, Any] = {
    "font": "Source Code Pro, monospace",
    "fontSize": 12,
    "color": "currentColor",
}


def lens_grid(
    guesses: pd.DataFrame, targets: pd.DataFrame, chosen: int | None = None
) -> alt.LayerChart:
    """`guesses` has position, layer, token_id and token; `targets` position, target_id, target.

    Where `targets` has a depth, that layer is outlined.
    """
    layers = int(guesses["layer"].max())
    final = guesses[guesses["layer"] == layers].set_index("position")["token_id"]
    cells = guesses.merge(targets, on="position")
    cells["kind"] = OTHER
    cells.loc[cells["token_id"] == cells["position"].map(final), "kind"] = FINAL
    is_true = cells["token_id"] == cells["target_id"]
    cells.loc[is_true, "kind"] = TRUE
    cells.loc[is_true, "token"] = cells["target"]  # It knows the character that it is part of.
    cells = cells.assign(row=cells["layer"].astype(str), shown=cells["token"].map(visible))
    heading = targets.assign(row=TOP_ROW, shown=targets["target"].map(visible))

    rows = alt.Scale(domain=[TOP_ROW, *map(str, range(layers, 0, -1))], paddingInner=0.08)
    place: dict[str, Any] = {
        "x": alt.X("position:O", axis=None, scale=alt.Scale(paddingInner=0.03)),
        "y": alt.Y("row:O", title="Layer", scale=rows, axis=charts.bare_axis()),
    }
    tooltip = [charts.tip("position", "Position"), charts.tip("shown", "Token")]
    colours = alt.Scale(
        domain=[TRUE, FINAL, OTHER],
        range=["rgba(63,127,219,0.42)", "rgba(224,123,40,0.45)", "rgba(127,135,150,0.1)"],
    )
    legend = alt.Legend(orient="bottom", direction="vertical", labelLimit=0, symbolType="square")
    body = alt.Chart(cells[["position", "row", "shown", "kind"]]).encode(**place, tooltip=tooltip)
    top = alt.Chart(heading[["position", "row", "shown"]]).encode(**place, tooltip=tooltip)
    room = alt.expr("bandwidth('x') - 6")
    marks = [
        body.mark_rect(cornerRadius=3).encode(
            fill=alt.Fill("kind:N", title=None, scale=colours, legend=legend)
        ),
        body.mark_text(**TOKEN_TEXT, limit=room).encode(text="shown:N"),
        top.mark_text(**TOKEN_TEXT, limit=room, fontWeight=700).encode(text="shown:N"),
    ]
    if "depth" in cells:
        settled = cells.loc[cells["layer"] == cells["depth"], ["position", "row"]]
        marks.append(_outline(settled, "currentColor", 1).encode(**place))
    if chosen is not None:
        marked = pd.DataFrame({"position": [chosen], "row": TOP_ROW})
        marks.append(_outline(marked, charts.BLUE, 2).encode(**place))
    width = CELL_WIDTH * len(targets)
    return alt.LayerChart(layer=marks, width=width, height=alt.Step(CELL_HEIGHT))


def ending_grid(
    tokens: pd.DataFrame, guesses: pd.DataFrame, following: pd.DataFrame | None
) -> alt.LayerChart:
    """A window's last tokens and the one after it, whose row is `following` if it is known.

    Here a guess has the position of the token that it follows.
    """
    guesses, end = ending_guesses(guesses), int(tokens["position"].max()) + 1
    unknown = pd.DataFrame({"token_id": [-1], "token": "(next)"})
    last = (unknown if following is None else following).assign(position=end)
    targets = pd.concat([tokens[1:], last]).tail(COLUMNS)
    targets = targets.rename(columns={"token_id": "target_id", "token": "target"})
    return lens_grid(guesses, targets, end)


def ending_guesses(guesses: pd.DataFrame) -> pd.DataFrame:
    """Those that fit in a grid, each moved to the position that it is a guess at."""
    ending = guesses[guesses["position"] > guesses["position"].max() - COLUMNS]
    return ending.assign(position=ending["position"] + 1)


def _outline(cells: pd.DataFrame, colour: str, width: int) -> alt.Chart:
    return alt.Chart(cells).mark_rect(
        filled=False, stroke=colour, strokeWidth=width, cornerRadius=3
    )
