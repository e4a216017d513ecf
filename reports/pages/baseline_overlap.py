"""The Baselines page's section on the right predictions that n-grams make too."""

from collections.abc import Iterator

import altair as alt

from reports import charts
from reports.panels import Panel, counted
from reports.results import Rows
from reports.selection import Selection

SCOPES = {"all": "All tokens", "non_whitespace": "Without white space"}


def overlap(selection: Selection) -> Iterator[Panel]:
    baseline = choose_baseline(selection)
    for scope in selection.controls.each("scope", "Targets", SCOPES):
        yield _overlap_panel(
            selection,
            selection.read("ngram_overlap_by_depth", "depth", baseline=baseline, scope=scope),
            alt.X("depth:O", title="Depth", axis=charts.bare_axis()),
            f"depth-{scope.replace('_', '-')}",
            f"by depth: {SCOPES[scope].lower()}",
            "If early predictions are only local statistics, the share is near 100% at depth 1 "
            "and falls with depth.",
        )
    yield _overlap_panel(
        selection,
        selection.read("ngram_overlap_by_syntax", "syntax", baseline=baseline),
        alt.X("syntax:N", title="Syntax class of the target", axis=charts.bare_axis()),
        "syntax",
        "by syntax class",
        "A low share marks the tokens for which the transformer knows more than the counts.",
    )


def _overlap_panel(
    selection: Selection, rows: Rows, x: alt.X, name: str, title: str, reading: str
) -> Panel:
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
        f"{', '.join(rows.frame['baseline'].unique()) or 'the baseline'} gets too. {reading}",
        counted(rows.frame["model_hits"].sum(), "right prediction"),
        rows,
        chart=charts.heatmap(rows.frame, x, y, "share", "Shared", tips),
    )


def choose_baseline(selection: Selection) -> str:
    """The most accurate one comes first."""
    top1 = selection.read("ngram_accuracy", "baseline").frame.groupby("baseline")["top1"].mean()
    names = top1.sort_values(ascending=False, kind="stable").index
    return selection.controls.choose("baseline", "Baseline", {name: name for name in names})
