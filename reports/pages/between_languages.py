"""Whether one run's languages differ by more than chance, and by more than their syntax."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from reports import tables
from reports.metrics import METRICS, Metric
from reports.panels import Note, Panel, answer, selection_size
from reports.results import Rows
from reports.selection import SCOPES, Selection
from reports.tables import SIGNIFICANT, Table
from reports.verdicts import NO_INTERVAL, Effect

SMALLEST_GAP = 0.05


def tests(selection: Selection) -> Iterator[Panel | Note]:
    if len(selection.labels) < 2:
        if selection.controls.interactive:
            yield Note("A test between languages needs results in at least two.")
        return
    labels = {key: metric.label for key, metric in METRICS.items()}
    key = selection.controls.choose("metric", "Metric", labels)
    for scope in selection.each_scope():
        rows = _differences(selection, key, scope)
        pairs = _pairs(rows.frame, METRICS[key], selection.labels)
        if pairs.empty:
            yield Note(f"{SCOPES[scope]}: no two languages have this metric.")
        else:
            yield answer(f"{SCOPES[scope]}:", _widest_gap(pairs, METRICS[key]))
            yield _panel(selection, Rows(pairs, rows.sql), METRICS[key], scope)


def widest_gap_in_top1(selection: Selection) -> str:
    rows = _differences(selection, "top1", selection.scope)
    pairs = _pairs(rows.frame, METRICS["top1"], selection.labels)
    return "" if pairs.empty else _widest_gap(pairs, METRICS["top1"])


def _differences(selection: Selection, metric: str, scope: str) -> Rows:
    others = list(selection.labels)
    return selection.read("language_differences", scope=scope, metric=metric, other_language=others)


def _pairs(frame: pd.DataFrame, metric: Metric, labels: dict[str, str]) -> pd.DataFrame:
    """Each pair once, with the language that leads first, and the largest gap at the top."""
    raw, adjusted = frame[~frame["adjusted"]], frame[frame["adjusted"]]
    raw = raw.assign(lead=metric.sign * raw["difference"], other=raw["other_language"].map(labels))
    is_first = (raw["lead"] > 0) | ((raw["lead"] == 0) & (raw["language"] < raw["other_language"]))
    adjusted = adjusted.set_index(["language", "other_language"]).add_prefix("adjusted_")
    pairs = raw[is_first].join(adjusted, on=["language", "other_language"])
    return pairs.sort_values(["lead", "language", "other_language"], ascending=[False, True, True])


def _widest_gap(pairs: pd.DataFrame, metric: Metric) -> str:
    gap = Effect(
        "difference", "", "", metric.unit.strip(), SMALLEST_GAP, metric.scale, metric.digits
    )
    tested = pairs.dropna(subset="difference_low")
    if tested.empty:
        return f"For a gap between languages {NO_INTERVAL} in each."
    differing = tested[tested["p_value"] < SIGNIFICANT]
    if differing.empty:
        need = gap.need(tested.to_dict("records"))
        return f"Every gap between languages in {metric.noun} is within noise. {need}".strip()
    top = differing.iloc[0].to_dict()
    is_same_way = differing["adjusted_difference"] * differing["difference"] > 0
    remaining = ((differing["adjusted_p_value"] < SIGNIFICANT) & is_same_way).sum()
    lead = f"{top['label']} has {metric.ahead} {metric.noun} than {top['other']}"
    even_mix = "when the languages are given the same mix of syntax classes"
    if len(differing) == 1:
        others = " The other gaps are within noise." if len(tested) > 1 else ""
        verdict = "stays" if remaining else "is within noise"
        return f"{lead}, by {gap.size(top)}. That gap {verdict} {even_mix}.{others}"
    return (
        f"{lead}, by {gap.size(top)}. Of the {len(pairs)} gaps between languages, "
        f"{len(differing)} are beyond noise, and {remaining or 'none'} of those "
        f"{'stays' if remaining < 2 else 'stay'} so {even_mix}."
    )


def _panel(selection: Selection, rows: Rows, metric: Metric, scope: str) -> Panel:
    pairs = rows.frame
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
