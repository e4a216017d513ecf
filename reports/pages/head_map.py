"""What the panels about heads share: the roles' names, and the map of layers and heads."""

import altair as alt
import pandas as pd

from reports import charts
from reports.panels import Note, counted
from reports.selection import Selection

OUTLINE = "#e5343a"  # No cluster has this colour.
ROLES = {
    "induction": "Induction",
    "previous_token": "Previous token",
    "duplicate_token": "Duplicate token",
    "null_weight": "Null weight",
    "same_line": "Same line",
    "matching_bracket": "Matching bracket",
}
# Each score's title, its digits, and its factor, which is 100 for a percentage.
SCORES = {
    **{role: (title, 1, 100) for role, title in ROLES.items()},
    "sink_rate": ("Sink rate", 0, 100),
    "output_norm": ("Output size", 2, 1),
    "entropy": ("Entropy", 2, 1),
    "distance": ("Distance", 1, 1),
}


def not_read(selection: Selection) -> Note:
    return Note(
        "No head has been read for these files yet. Read them with:", selection.command("heads")
    )


def named(frame: pd.DataFrame) -> pd.DataFrame:
    """Each head gets its `name`, such as 6.1."""
    return frame.assign(name=frame["layer"].astype(str) + "." + frame["head"].astype(str))


def rows_read(roles: pd.DataFrame) -> str:
    languages = roles.drop_duplicates("language")
    return (
        f"{counted(languages['rows'].sum(), 'row')} in {counted(languages['files'].sum(), 'file')}"
    )


def clickable_map(
    frame: pd.DataFrame, fill: alt.Fill, value: alt.Tooltip, outlined: str
) -> alt.TopLevelMixin:
    """`frame` has a row for each head, with its `name`."""
    layers = charts.bare_axis(labelOverlap=True)
    base = alt.Chart().encode(
        alt.X("layer:O", title="Layer", axis=layers).scale(paddingInner=0.06),
        alt.Y("head:O", title="Head", axis=charts.bare_axis()).scale(paddingInner=0.1),
    )
    cells = base.mark_rect(cornerRadius=2, cursor="pointer").encode(
        fill=fill, tooltip=[charts.tip("name", "Head"), value]
    )
    outline = base.mark_rect(filled=False, stroke=OUTLINE, strokeWidth=3)
    click = alt.selection_point("cell", fields=["name"], toggle=False)
    chart = alt.layer(cells.add_params(click), outline.transform_filter(name=outlined), data=frame)
    return chart.properties(width=charts.WIDTH, height=alt.Step(22))
