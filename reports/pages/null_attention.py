"""Whether null attention goes with particular tokens, with confidence or with being right."""

import math
from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts, tables
from reports.pages import null_layers
from reports.pages.idle_heads import idle_heads
from reports.pages.rankings import FEW, KINDS, linked_token
from reports.panels import Note, Page, Panel, answer, counted, selection_size
from reports.sections import by_scope
from reports.selection import Selection
from reports.tables import Table
from reports.tokens import CATEGORIES
from reports.verdicts import Effect

LANGUAGE = tables.text("Language", "label")
SAMPLES = {**KINDS, "arbitrary": "Arbitrary"}
OUTCOMES = {"depth": "Depth", "probability": "Probability", "correct": "Being right"}


def by_token(selection: Selection) -> Iterator[Panel | Note]:
    for language in selection.controls.each("language", "Language", selection.labels):
        yield from _by_token_in(selection, language)


def _by_token_in(selection: Selection, language: str) -> Iterator[Panel | Note]:
    rows = selection.narrowed(language).read("null_attention_by_token", "kind", "rank")
    if rows.frame.empty:
        yield Note(f"{selection.labels[language]} has no token that is only best or only worst.")
        return
    yield _token_answer(rows.frame)
    ranked = selection.narrowed(language).read("token_rankings", token=list(rows.frame["token"]))
    rows.frame["category"] = rows.frame["token"].map(
        dict(ranked.frame[["token", "category"]].values)
    )
    lists = [
        rows.frame[rows.frame["kind"] == kind].reset_index().add_prefix(f"{kind}_")
        for kind in KINDS
    ]
    columns = []
    for kind, group in KINDS.items():
        columns += [
            linked_token(selection, "Token", f"{kind}_", group),
            tables.number("n", f"{kind}_n", group=group),
            tables.percent("Mean %", f"{kind}_mean", group=group),
            tables.percent("SD", f"{kind}_sd", group=group),
            tables.percent("SD from 3", f"{kind}_sd_of_3", group=group),
        ]
    yield Panel(
        f"by-token-{language}",
        f"Null ratio of the best and worst tokens: {selection.labels[language]}",
        "The mean and SD over the deep layers, from one sampled head per layer in each of the "
        "token's n depth-1 predictions (thesis Appendix B). A small n inflates the SD, so compare "
        "tokens by the SD that 3 predictions would give. Tokens in both top tens are left out.",
        counted(rows.frame["n"].sum(), "prediction"),
        rows,
        table=Table.of(pd.concat(lists, axis=1), columns, **CATEGORIES),
    )


def _token_answer(frame: pd.DataFrame) -> Note:
    ranges = [
        f"{_range(100 * own['mean'])}% for the {kind} tokens" for kind, own in frame.groupby("kind")
    ]
    return answer(
        f"In {frame['label'].iloc[0]}, the deep layers' null ratio is {', and '.join(ranges)}.",
        f"{(frame['n'] < FEW).sum()} of these {counted(len(frame), 'token')} rest on fewer than "
        f"{FEW} predictions." * bool((frame["n"] < FEW).any()),
    )


def _spread_answer(frame: pd.DataFrame) -> Note:
    sd = frame.pivot(index=["language", "sample_size"], columns="kind", values="sd")
    if "arbitrary" in sd:
        fewest = sd.index.get_level_values("sample_size").min()
        equal = sd.xs(fewest, level="sample_size")
        ratios = equal.drop(columns="arbitrary").div(equal["arbitrary"], axis=0).stack().dropna()
        if len(ratios := ratios[ratios < math.inf]):
            return answer(
                f"From {fewest} heads per layer on both sides, the SD of the best and worst tokens "
                f"is {_range(ratios)} times that of arbitrary predictions."
            )
    return answer("There are too few best and worst predictions to compare their spread.")


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{end:.1f}" for end in (values.min(), values.max())))


def spread(selection: Selection) -> Iterator[Panel | Note]:
    rows = selection.read("null_spread", "sample_size", "kind")
    yield _spread_answer(rows.frame)
    sizes = sorted(set(rows.frame["sample_size"]))
    frame = rows.frame.assign(sample=rows.frame["kind"] + rows.frame["sample_size"].astype(str))
    columns = [
        tables.percent(title, f"{kind}{size}_sd", 2, f"SD from {size} heads per layer")
        for size in sizes
        for kind, title in SAMPLES.items()
    ]
    yield Panel(
        "spread",
        "Spread over the deep layers, at equal sample sizes",
        "The thesis finds a larger SD for its best and worst tokens than for arbitrary "
        "predictions, but takes the first from 3 heads per layer and the second from 60, and "
        "fewer heads alone raise an SD. Compare within a block. Values are percentage points, "
        "taken over every possible sample; a dash means too few predictions.",
        selection_size(selection),
        rows,
        table=Table.of(tables.per_language(frame, "sample"), [LANGUAGE, *columns]),
        caption="The SD of null ratios in percentage points, over every possible sample of heads.",
    )


def correlations(selection: Selection) -> Iterator[Panel | Note]:
    measures = {"weight": "Null weight", "ratio": "Null ratio"}
    meaning = {
        "weight": "the attention that the predicting token puts on the window's first token",
        "ratio": "the share of the whole context whose attention is null, which changes little "
        "from one prediction to the next",
    }
    for measure in selection.controls.each("correlated", "Measure", measures):
        chosen = {"scope": selection.scope, "measure": measure}
        rows = selection.read("null_correlations_by_scope", "outcome", **chosen)
        if (frame := rows.frame).empty:
            yield Note(f"There is no target {selection.targets}.")
            return
        yield _link_to_probability(selection, frame, measures[measure].lower())
        r = alt.X("r:Q", title="Pearson's r", axis=alt.Axis(format=".2f", tickCount=9, grid=True))
        zero = alt.Chart(pd.DataFrame({"r": [0]})).mark_rule(color=charts.GREY).encode(x="r:Q")
        columns = [tables.number(title, f"{outcome}_r", 3) for outcome, title in OUTCOMES.items()]
        yield Panel(
            f"correlations-{measure}",
            f"{measures[measure]} against depth, probability and being right",
            f"Correlations over single predictions with {meaning[measure]}, as a mean over all "
            "heads of the deep layers. Where a 95% interval crosses zero, these files show no "
            "link. A correlation is not a cause.",
            selection_size(selection),
            rows,
            chart=charts.intervals(frame, "r", r, "outcome", OUTCOMES) + zero,
            table=Table.of(tables.per_language(frame, "outcome"), [LANGUAGE, *columns]),
        )


def _link_to_probability(selection: Selection, frame: pd.DataFrame, measure: str) -> Note:
    claim = f"A higher {measure} goes with a"
    claims = f"{claim} higher probability", f"{claim} lower one"
    noun = f"any link between the {measure} and the probability"
    link = Effect("r", *claims, "in r", 0.1, digits=2, noun=noun)
    units = selection.read("depth_gaps", scope=selection.scope).frame[["language", "units"]]
    verdict = link.verdict(frame[frame["outcome"] == "probability"].merge(units))
    return answer(verdict or f"The {measure} or the probability is constant here.")


PAGE = Page(
    "null-attention",
    "Null attention",
    "blur_on",
    "Attention that goes to a window's first token for want of anything better, and what goes "
    "with it.",
    {
        "Layers": null_layers.layers,
        "Heads": null_layers.heads,
        "Idle heads": idle_heads,
        "Tokens": by_token,
        "Equal samples": spread,
        "Correlations": by_scope(correlations),
    },
)
