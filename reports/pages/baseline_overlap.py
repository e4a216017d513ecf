"""The Baselines page's section on the right predictions that n-grams make too."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts
from reports.pages.syntax import class_axis
from reports.panels import Note, Panel, answer, counted
from reports.results import Rows
from reports.selection import SCOPES, Selection

STORED_SCOPES = ("all", "non_whitespace")


def overlap(selection: Selection) -> Iterator[Panel | Note]:
    if selection.tag:
        yield Note("Shared predictions are stored for whole languages, and not by tag.")
        return
    baseline = choose_baseline(selection)
    for scope in selection.each_scope(STORED_SCOPES):
        rows = selection.read("ngram_overlap_by_depth", "depth", baseline=baseline, scope=scope)
        if not rows.frame.empty:
            yield answer(f"{SCOPES[scope]}:", _shared_early_and_late(rows.frame, baseline))
        yield _overlap_panel(
            selection,
            rows,
            alt.X("depth:O", title="Depth", axis=charts.bare_axis()),
            f"depth-{scope.replace('_', '-')}",
            f"by depth: {SCOPES[scope].lower()}",
            "If early predictions are only local statistics, the share is near 100% at depth 1 "
            "and falls with depth.",
        )
    yield _overlap_panel(
        selection,
        selection.read("ngram_overlap_by_syntax", "syntax", baseline=baseline),
        class_axis("Syntax class of the target"),
        "syntax",
        "by syntax class",
        "A low share marks the tokens for which the transformer knows more than the counts.",
    )


def _shared_early_and_late(frame: pd.DataFrame, baseline: str) -> str:
    when = frame["depth"].map(lambda depth: "at depth 1" if depth == 1 else "later")
    shares = [
        f"{own['shared'].sum() / own['model_hits'].sum():.0%} of the "
        f"{counted(own['model_hits'].sum(), 'right prediction')} that the model settles on {name}"
        for name, own in frame.groupby(when)
    ]
    return f"{baseline} also gets {', and '.join(shares)}."


def _overlap_panel(
    selection: Selection, rows: Rows, x: alt.X, name: str, title: str, reading: str
) -> Panel | Note:
    if rows.frame.empty:
        return Note(f"The transformer has no right prediction to show {title}.")
    tips = [
        charts.tip("label", "Language"),
        charts.tip("model_hits", "Transformer right", ","),
        charts.tip("shared", "Baseline right too", ","),
    ]
    y = charts.language_axis(list(selection.labels.values()))
    return Panel(
        f"shared-{name}",
        f"Right predictions that the baseline shares, {title}",
        "Of the targets that the transformer gets right, the percentage that "
        f"{rows.frame['baseline'].iloc[0]} gets too. {reading}",
        counted(rows.frame["model_hits"].sum(), "right prediction"),
        rows,
        chart=charts.heatmap(rows.frame, x, y, "share", tips),
    )


def choose_baseline(selection: Selection) -> str:
    names = {name: name for name in best_baselines(selection)}
    return selection.controls.choose("baseline", "Baseline, the most accurate first", names)


def best_baselines(selection: Selection) -> list[str]:
    """Those with the most languages first. Means are over the languages that all of those have."""
    frame = selection.read("ngram_accuracy", "baseline").frame
    top1 = frame.pivot(index="baseline", columns="language", values="top1")
    covered = top1.count(axis=1)
    shared = top1[covered == covered.max()].dropna(axis=1).columns
    ranking = pd.DataFrame({"covered": covered, "top1": top1[shared].mean(axis=1)})
    return list(ranking.sort_values(list(ranking), ascending=False, kind="stable").index)
