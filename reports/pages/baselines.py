"""N-gram baselines beside the transformer, on the same targets."""

from collections.abc import Iterator

import altair as alt
import numpy as np
import pandas as pd

from reports import charts, tables
from reports.metrics import listed
from reports.pages import baseline_counts
from reports.pages.baseline_overlap import best_baselines, choose_baseline, overlap
from reports.panels import Note, Page, Panel, Section, answer, size
from reports.results import Rows
from reports.sections import by_scope
from reports.selection import Selection
from reports.tables import Table
from reports.verdicts import Effect

SMOOTHINGS = ["mle", "laplace", "add-k", "interpolation", "stupid-backoff", "kneser-ney", "cache"]
MEASURES = {"top1": "Top-1 accuracy", "perplexity": "Perplexity"}
ABOUT = {
    "counts": "{} is an n-gram model, which predicts from counts over other files.",
    "cache": "{} is an n-gram model that also counts in the target's own context, so it can copy "
    "names as a transformer does.",
}


def baseline_answer(selection: Selection, baseline: str | None = None) -> Note:
    """By default against the best one."""
    if not (ranked := best_baselines(selection)):
        return Note("There is no n-gram baseline for this selection yet.", _fit(selection, "--all"))
    baseline = baseline or ranked[0]
    frame = _comparison(selection, baseline=baseline).frame
    if frame.empty:
        return Note(f"The baselines have no results {selection.targets}.", _fit(selection))
    leads, trails = f"The model's Top-1 leads that of {baseline}", f"It trails {baseline}"
    gap = f"the gap in Top-1 between the model and {baseline}"
    return answer(
        Effect("lead", leads, trails, "points", 0.02, scale=100, noun=gap).verdict(frame),
        ABOUT["cache" if frame["smoothing"].iloc[0] == "cache" else "counts"].format(baseline),
    )


def accuracy(selection: Selection) -> Iterator[Panel | Note]:
    baseline = choose_baseline(selection)
    yield baseline_answer(selection, baseline)
    if (rows := _comparison(selection)).frame.empty:
        return
    yield from _training(selection)
    yield lead_table(_comparison(selection, baseline=baseline), baseline)
    if rows.frame["baseline"].nunique() > 1:
        drawable = {key: title for key, title in MEASURES.items() if _finite(rows, key).any()}
        for measure in selection.controls.each("measure", "Measure", drawable):
            yield order_chart(rows, measure)
        yield grid_table(rows)


def _comparison(selection: Selection, **equal: str) -> Rows:
    order = "ngram_order", "baseline"
    return selection.read("ngram_comparison_by_scope", *order, scope=selection.scope, **equal)


def _training(selection: Selection) -> Iterator[Note]:
    frame = selection.read("ngram_training").frame
    if len(related := frame[frame["is_related"]]):
        yield Note(
            f"In {listed(list(related['label']))} the baselines were trained on files that may be "
            "of the scored projects, which favours them. To rule that out, fit them again with "
            "another --source."
        )


def lead_table(rows: Rows, baseline: str) -> Panel:
    frame = rows.frame
    columns = [tables.text("Language", "label"), tables.number("Files", "files")]
    for group, prefix in ((baseline, ""), ("Transformer", "model_")):
        columns += [
            tables.percent("Top-1 %", f"{prefix}top1", group=group),
            tables.number("Perplexity", f"{prefix}perplexity", 2, group=group),
            tables.number("Bits/byte", f"{prefix}bits_per_byte", 3, group=group),
        ]
    return Panel(
        "lead",
        f"The transformer against {baseline}",
        "Both predict the same targets. The lead is the transformer's Top-1 minus the baseline's, "
        "paired by file. Brackets hold 95% intervals.",
        _size(frame),
        rows,
        table=Table.of(frame, [*columns, tables.percent("Lead, points", "lead")]),
        caption="The lead is the transformer's in Top-1, paired by file, with 95% intervals.",
    )


def order_chart(rows: Rows, measure: str) -> Panel:
    frame = rows.frame[_finite(rows, measure)]
    frame = frame[["label", "baseline", "smoothing", "ngram_order", measure, f"model_{measure}"]]
    is_share = measure == "top1"
    scale = alt.Scale(zero=True) if is_share else alt.Scale(type="log")
    axis = alt.Axis(format=".0%" if is_share else "~s", tickCount=4)
    present = [name for name in SMOOTHINGS if name in set(frame["smoothing"])]
    colours = alt.Scale(domain=SMOOTHINGS, range=charts.PALETTE)
    legend = alt.Legend(orient="top", values=present)
    lines = (
        alt.Chart()
        .mark_line(point=True, strokeWidth=1.5)
        .encode(
            x=alt.X("ngram_order:O", title="Order", axis=charts.bare_axis()),
            y=alt.Y(f"{measure}:Q", title=MEASURES[measure], scale=scale, axis=axis),
            color=alt.Color("smoothing:N", title=None, scale=colours, legend=legend),
            tooltip=[
                charts.tip("baseline", "Baseline"),
                charts.tip(measure, MEASURES[measure], ".1%" if is_share else ",.2f"),
            ],
        )
    )
    rule = alt.Chart().mark_rule(color=charts.GREY, strokeDash=[5, 3], strokeWidth=1.5)
    layers = [lines, rule.encode(y=f"mean(model_{measure}):Q")]
    cell = alt.LayerChart(layer=layers, width=charts.NARROW_CELL, height=180)
    remark = (
        "mle, laplace and add-k rank tokens alike, so their lines coincide."
        if is_share
        else "Infinite perplexities (mle) and undefined ones (stupid-backoff) are not drawn."
    )
    return Panel(
        f"orders-{measure}",
        f"{MEASURES[measure]} by order and smoothing",
        f"The dashed line is the transformer. {remark}",
        _size(rows.frame),
        rows,
        chart=charts.by_language(cell, frame),
    )


def grid_table(rows: Rows) -> Panel:
    frame = rows.frame.sort_values(
        "smoothing", key=lambda s: s.map(SMOOTHINGS.index), kind="stable"
    )
    transformer = frame.drop_duplicates("language").assign(
        baseline="The transformer",
        top1=lambda first: first["model_top1"],
        perplexity=lambda first: first["model_perplexity"],
    )
    long = pd.concat([transformer, frame])
    wide = long.pivot(index="baseline", columns="language", values=list(MEASURES))
    wide = wide.loc[long["baseline"].unique()].set_axis(map(" ".join, wide.columns), axis=1)
    columns = [tables.text("Baseline", "baseline")]
    for language, label in rows.frame[["language", "label"]].drop_duplicates().to_numpy():
        columns += [
            tables.percent("Top-1 %", f"top1 {language}", group=label),
            tables.number("Perplexity", f"perplexity {language}", 1, group=label),
        ]
    return Panel(
        "grid",
        "Every baseline",
        "Perplexity is infinite where mle met an n-gram that it never saw. Stupid backoff has "
        "none, since its scores are not probabilities.",
        _size(frame),
        rows,
        table=Table.of(wide.reset_index(), columns),
        caption="Each baseline beside the transformer, on the same targets.",
    )


def _finite(rows: Rows, measure: str) -> np.ndarray:
    return np.isfinite(rows.frame[measure].to_numpy(float))


def _size(frame: pd.DataFrame) -> str:
    once = frame.drop_duplicates("language")
    return size(once["predictions"].sum(), once["files"].sum())


def _fit(selection: Selection, *flags: str) -> str:
    return selection.command("ngram", "fit", *flags)


def _once_fitted(section: Section) -> Section:
    def guarded(selection: Selection) -> Iterator[Panel | Note]:
        frame = selection.read("ngram_accuracy", "baseline").frame
        if frame.empty:
            yield baseline_answer(selection)
            return
        command = _fit(selection)
        if unfitted := [name for name in selection.labels.values() if name not in set(frame.label)]:
            yield Note(f"There is no baseline for {listed(unfitted)} yet.", command, warning=True)
        if (frame["files"] < frame["files_scored"]).any():
            text = (
                "The run has grown since these baselines were fitted. Its new files are left out."
            )
            yield Note(text, command, warning=True)
        yield from section(selection)

    return guarded


PAGE = Page(
    "baselines",
    "Baselines",
    "stacked_line_chart",
    "How much of the transformer's accuracy plain n-gram counts reach on the same targets.",
    {
        "Accuracy": _once_fitted(by_scope(accuracy)),
        "Shared predictions": _once_fitted(overlap),
        "Across languages": _once_fitted(baseline_counts.transfer),
        "Zipf's law": _once_fitted(baseline_counts.zipf),
        "Suggestions and samples": _once_fitted(baseline_counts.examples),
    },
)
