"""How faithful a run's lens is. Depths are only as good as that."""

from collections.abc import Iterator

import altair as alt

from reports import charts
from reports.panels import Note, Panel, counted
from reports.selection import Selection

MEASURES = {
    "kl": ("KL from the model, in nats", ".1f"),
    "agreement": ("Agreement with the model", ".0%"),
}
LENSES = {"": "This lens", "logit_": "Logit lens"}


def lens_card(selection: Selection) -> Iterator[Panel | Note]:
    rows = selection.read("lens_cards", "layer")
    if rows.frame.empty:
        yield Note(
            "Depths are read through a lens, and this one has no report card yet. Make it with:",
            selection.command("lens", "check"),
        )
        return
    colour = charts.language_colour(rows.frame["label"].unique().tolist())
    dashes = alt.Scale(domain=list(LENSES.values()), range=[[1, 0], [4, 3]])
    legend = alt.Legend(orient="top", symbolType="stroke", symbolStrokeColor=charts.GREY)
    halves = [
        alt.Chart(rows.frame, width=390, height=220)
        .transform_fold([prefix + measure for prefix in LENSES])
        .transform_calculate(lens=alt.expr.if_(alt.datum.key == measure, *LENSES.values()))
        .mark_line(strokeWidth=1.5)
        .encode(
            alt.X("layer:O", title="Layer", axis=charts.bare_axis(labelOverlap=True)),
            alt.Y("value:Q", title=title, axis=alt.Axis(format=number_format, tickCount=5)),
            colour,
            alt.StrokeDash("lens:N", title=None, scale=dashes, legend=legend),
            tooltip=[
                charts.tip("label", "Language"),
                charts.tip("lens", "Lens"),
                charts.tip("layer", "Layer"),
                charts.tip("value", title, ".3f"),
            ],
        )
        for measure, (title, number_format) in MEASURES.items()
    ]
    languages = rows.frame.drop_duplicates("language")
    tokens, files = languages["tokens"].sum(), languages["files"].sum()
    yield Panel(
        "lens-card",
        "The lens's report card",
        "How close each inner layer, read through the lens, comes to the model's output, on files "
        "that the lens was not fitted on. A fitted lens should have a lower KL than the logit "
        "lens everywhere. If it fits one language worse, that language's depths look later.",
        f"{counted(tokens, 'token')} in {counted(files, 'file')}",
        rows,
        chart=alt.hconcat(*halves),
    )
