"""How faithful a run's lens is. Depths are only as good as that."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts
from reports.panels import Note, Panel, answer, counted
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
    yield _verdict(rows.frame, selection.settings["lens"])
    languages = rows.frame.drop_duplicates("language")
    tokens, files = languages["tokens"].sum(), languages["files"].sum()
    lens = f"Lens: {selection.settings['lens']}."
    yield Panel(
        "lens-card",
        "The lens's report card",
        "How close each inner layer, read through the lens, comes to the model's output, on files "
        "that the lens was not fitted on. Lines are means over languages, and bands their range. "
        f"All targets count. {lens}",
        f"{counted(tokens, 'token')} in {counted(files, 'file')}",
        rows,
        chart=alt.hconcat(*(_curves(rows.frame, measure) for measure in MEASURES)),
        footnote=lens,
    )


def _verdict(frame: pd.DataFrame, lens: str) -> Note:
    if lens == "logit":
        return Note(
            f"This is the logit lens, and inner layers agree with the model on "
            f"{frame['agreement'].mean():.0%} of tokens. A fitted lens usually reads early layers "
            "better, so depths here may look too late.",
            warning=True,
        )
    by_layer = frame.groupby("layer")[["kl", "logit_kl"]].mean()
    wins = (by_layer["kl"] < by_layer["logit_kl"]).sum()
    found = (
        f"The lens is closer to the model than the logit lens in {wins} of "
        f"{counted(len(by_layer), 'inner layer')}, with a mean KL of {by_layer['kl'].mean():.2f} "
        f"nats against {by_layer['logit_kl'].mean():.2f}."
    )
    if by_layer["kl"].mean() >= by_layer["logit_kl"].mean():
        return Note(f"{found} Do not trust its depths: fit a lens on this code.", warning=True)
    by_language = frame.groupby("label")["kl"].mean()
    if len(by_language) == 1:
        return answer(found)
    return answer(
        found,
        f"On these tokens it fits {by_language.idxmin()} best ({by_language.min():.2f}) and "
        f"{by_language.idxmax()} worst ({by_language.max():.2f}). A worse fit makes depths look "
        "later.",
    )


def _curves(frame: pd.DataFrame, measure: str) -> alt.LayerChart:
    title, number_format = MEASURES[measure]
    both = pd.concat(
        frame[["layer"]].assign(lens=name, value=frame[prefix + measure])
        for prefix, name in LENSES.items()
    )
    spread = both.groupby(["lens", "layer"], as_index=False)["value"].agg(["mean", "min", "max"])
    colours = alt.Scale(domain=list(LENSES.values()), range=[charts.BLUE, charts.GREY])
    base = alt.Chart(spread).encode(
        alt.X("layer:O", title="Layer", axis=charts.bare_axis(labelOverlap=True)),
        alt.Color("lens:N", title=None, scale=colours, legend=charts.top_legend()),
    )
    lines = base.mark_line(strokeWidth=2).encode(
        alt.Y("mean:Q", title=title, axis=alt.Axis(format=number_format, tickCount=5)),
        tooltip=[charts.tip("layer", "Layer"), charts.tip("mean", title, ".3f")],
    )
    bands = base.mark_area(opacity=0.2).encode(y="min:Q", y2="max")
    return alt.LayerChart(layer=[lines, bands], width=250, height=220)
