"""Null attention by layer (the thesis's Figure 6) and by head."""

from collections.abc import Iterator

import altair as alt

from reports import charts, tables
from reports.panels import Note, Panel, answer, selection_size
from reports.selection import Selection
from reports.tables import Table

MEASURES = {"null_ratio": "Null ratio", "null_weight": "Null weight"}
EVERY_TARGET = "It is a mean over all targets, whichever are chosen."


def null_answer(selection: Selection) -> Note:
    ratios = selection.read("null_attention_by_layer", "layer").frame
    by_layer = ratios.groupby("layer")["null_ratio"].mean()
    deep = selection.read("null_attention_by_language").frame.sort_values("mean")
    first, lowest, highest = deep["first_layer"].min(), deep.iloc[0], deep.iloc[-1]
    early = by_layer[by_layer.index < first]
    return answer(
        f"From layer {first} on, a head puts nearly all its attention on the first token for "
        f"{deep['mean'].mean():.1%} of the context"
        + (f", against {early.mean():.1%} in earlier layers." if len(early) else "."),
        f"That null ratio runs from {lowest['mean']:.1%} in {lowest['label']} to "
        f"{highest['mean']:.1%} in {highest['label']}." * (len(deep) > 1),
    )


def layers(selection: Selection) -> Iterator[Panel | Note]:
    yield null_answer(selection)
    yield layer_heatmap(selection)
    yield deep_layer_table(selection)


def layer_heatmap(selection: Selection) -> Panel:
    rows = selection.read("null_attention_by_layer", "layer")
    chart = charts.heatmap(
        rows.frame,
        alt.X("layer:O", title="Layer", axis=charts.bare_axis()),
        charts.language_axis(list(selection.labels.values())),
        "null_ratio",
        [
            charts.tip("label", "Language"),
            charts.tip("layer", "Layer"),
            charts.tip("null_ratio", "All heads", ".2%"),
            charts.tip("sampled_null_ratio", "Sampled heads", ".2%"),
        ],
    )
    return Panel(
        "null-by-layer",
        "Null attention by layer",
        f"The percentage of context tokens that put at least {selection.settings['null_threshold']}"
        " of their attention on the window's first token, as a mean over all heads. The thesis "
        "reads this as a head finding nothing useful to attend to (its Figure 6). " + EVERY_TARGET,
        selection_size(selection),
        rows,
        chart=chart,
    )


def deep_layer_table(selection: Selection) -> Panel:
    rows = selection.read("null_attention_by_language")
    every, sampled = "All heads", "One sampled head per layer"
    columns = [
        tables.text("Language", "label"),
        tables.percent("Mean %", "mean", 2, every),
        tables.percent("SD", "sd", 2, every),
        tables.percent("Mean %", "sampled_mean", 2, sampled),
        tables.percent("SD", "sampled_sd", 2, sampled),
    ]
    first, last = rows.frame["first_layer"].min(), rows.frame["last_layer"].max()
    return Panel(
        "deep-layers",
        f"The deep layers, {first} to {last}",
        "The mean of those layers' null ratios, and their SD in percentage points: how much the "
        "layers differ from each other. The thesis samples one head per layer and prediction.",
        selection_size(selection),
        rows,
        table=Table.of(rows.frame, columns),
    )


def heads(selection: Selection) -> Iterator[Panel | Note]:
    measure = selection.controls.choose("measure", "Measure", MEASURES)
    languages = selection.controls.each("language", "Language", selection.labels)
    frame = selection.read("null_attention_by_head", "layer", "head").frame
    means = frame[frame["language"].isin(languages)].groupby(["layer", "head"])[measure].mean()
    top = means.reset_index().loc[means.argmax()]
    yield answer(
        f"Head {top['layer']:.0f}.{top['head']:.0f} has the highest {MEASURES[measure].lower()}, "
        f"at {top[measure]:.0%}. The median head has {means.median():.0%}."
    )
    for language in languages:
        yield head_map(selection.narrowed(language), measure)


def head_map(selection: Selection, measure: str) -> Panel:
    [(language, label)] = selection.labels.items()
    rows = selection.read("null_attention_by_head", "layer", "head")
    chart = charts.heatmap(
        rows.frame,
        alt.X("layer:O", title="Layer", axis=charts.bare_axis()),
        alt.Y("head:O", title="Head", axis=charts.bare_axis()),
        measure,
        [
            charts.tip("layer", "Layer"),
            charts.tip("head", "Head"),
            *(charts.tip(field, title, ".1%") for field, title in MEASURES.items()),
        ],
    )
    meaning = {
        "null_ratio": "The percentage of context tokens whose attention is null, for each head.",
        "null_weight": "The percentage of the predicting token's attention that each head puts "
        "on the window's first token.",
    }
    return Panel(
        f"heads-{language}",
        f"{MEASURES[measure]} by layer and head: {label}",
        f"{meaning[measure]} Where a layer's heads differ widely, one sampled head says little "
        "about it. Layers count from 1 and heads from 0. " + EVERY_TARGET,
        selection_size(selection),
        rows,
        chart=chart.properties(height=alt.Step(28)),
    )
