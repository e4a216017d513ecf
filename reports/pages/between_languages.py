"""Whether one run's languages differ by more than chance, and by more than their syntax."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from reports import tables
from reports.metrics import METRICS, SCOPES, Metric
from reports.panels import Note, Panel, counted, selection_size
from reports.results import Rows
from reports.selection import Selection
from reports.tables import SIGNIFICANT, Table


def tests(selection: Selection) -> Iterator[Panel | Note]:
    if len(selection.labels) < 2:
        if selection.controls.interactive:
            yield Note("A test between languages needs results in at least two.")
        return
    labels = {key: metric.label for key, metric in METRICS.items()}
    key = selection.controls.choose("metric", "Metric", labels)
    for scope in selection.controls.each("scope", "Targets", SCOPES):
        languages = list(selection.labels)
        rows = selection.read(
            "language_differences", scope=scope, metric=key, other_language=languages
        )
        pairs = _pairs(rows.frame, METRICS[key], selection.labels)
        if pairs.empty:
            yield Note(f"{SCOPES[scope]}: no two languages have this metric.")
        else:
            yield _answer(pairs, METRICS[key], scope)
            yield _panel(selection, rows, pairs, METRICS[key], scope)


def _pairs(frame: pd.DataFrame, metric: Metric, labels: dict[str, str]) -> pd.DataFrame:
    """Each pair once, with the language that leads first, and the largest gap at the top."""
    raw, adjusted = frame[~frame["adjusted"]], frame[frame["adjusted"]]
    raw = raw.assign(lead=metric.sign * raw["difference"], other=raw["other_language"].map(labels))
    is_first = (raw["lead"] > 0) | ((raw["lead"] == 0) & (raw["language"] < raw["other_language"]))
    adjusted = adjusted.set_index(["language", "other_language"]).add_prefix("adjusted_")
    pairs = raw[is_first].join(adjusted, on=["language", "other_language"])
    return pairs.sort_values(["lead", "language", "other_language"], ascending=[False, True, True])


def _answer(pairs: pd.DataFrame, metric: Metric, scope: str) -> Note:
    opening = f"{SCOPES[scope]}: "
    if pairs["p_value"].isna().all():
        return Note(
            f"{opening}the data are too thin for a test, which needs two files or repositories in "
            "each language."
        )
    differing = pairs[pairs["p_value"] < SIGNIFICANT]
    if differing.empty:
        return Note(f"{opening}no two languages differ significantly in {metric.noun}.")
    is_same_way = differing["adjusted_difference"] * differing["difference"] > 0
    remaining = ((differing["adjusted_p_value"] < SIGNIFICANT) & is_same_way).sum()
    top = differing.iloc[0]
    return Note(
        f"{opening}{metric.noun} differs significantly in {len(differing)} of "
        f"{counted(len(pairs), 'pair')} of languages, and in {remaining} of those also with one "
        f"mix of syntax classes. The widest gap is {metric.size(top['lead'])}{metric.unit}, where "
        f"{top['label']} has {metric.ahead} {metric.noun} than {top['other']}."
    )


def _panel(
    selection: Selection, rows: Rows, pairs: pd.DataFrame, metric: Metric, scope: str
) -> Panel:
    number = partial(tables.number, digits=metric.digits, scale=metric.scale)
    columns = [tables.text("Language", "label"), tables.text("Against", "other")]
    for prefix, group in {"": "As scored", "adjusted_": "With one mix of syntax"}.items():
        columns += [
            number("Difference", f"{prefix}difference", group=group),
            tables.p_value("p", f"{prefix}p_value", group),
        ]
    caption = (
        f"{metric.difference_title}, with 95% intervals. {metric.direction} The p-values have "
        "Holm's correction over all pairs, and * marks those below 0.05. The last two columns give "
        "each syntax class the same weight in every language"
    )
    coverage = pairs["adjusted_coverage"].max()
    caption += f", over classes that hold {coverage:.0%} of the run." if coverage < 0.995 else "."
    return Panel(
        f"between-languages-{scope.replace('_', '-')}",
        f"{metric.label} between languages: {SCOPES[scope].lower()}",
        f"{caption} A gap that closes there comes from what the languages consist of, such as more "
        "white space or punctuation.",
        selection_size(selection),
        rows,
        table=Table.of(pairs, columns),
        caption=caption,
    )
