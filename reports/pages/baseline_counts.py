"""The Baselines page's sections on the counts themselves."""

from collections.abc import Iterator

import altair as alt
import numpy as np
import pandas as pd

from reports import charts, tables, tokens
from reports.panels import Note, Panel, answer, counted
from reports.selection import Selection, language_labels
from reports.tables import Cell, Column, Row, Table

# Evenly spaced on a log axis, up to more than any vocabulary has.
ZIPF_RANKS = np.unique(np.geomspace(1, 1e6, 150).round().astype(int)).tolist()
COMMONEST = 10


def transfer(selection: Selection) -> Iterator[Panel | Note]:
    rows = selection.read("ngram_transfer", "train_language", train_language=list(selection.labels))
    labels = language_labels(selection.results, selection.run)
    frame = rows.frame.assign(trained=rows.frame["train_language"].map(labels))
    yield _closest_languages(frame)
    order = list(selection.labels.values())
    low, high = frame["bits_per_byte"].min(), frame["bits_per_byte"].max()
    base = alt.Chart(frame).encode(
        x=alt.X("label:N", title="Tested on", sort=order, axis=charts.bare_axis(orient="top")),
        y=alt.Y("trained:N", title="Trained on", sort=order, axis=charts.bare_axis()),
        tooltip=[
            charts.tip("trained", "Trained on"),
            charts.tip("label", "Tested on"),
            charts.tip("predictions", "Targets", ","),
        ],
    )
    cells = charts.numbered_cells(base, "bits_per_byte", low, high + 1e-9, digits=2)
    yield Panel(
        "transfer",
        "One language's counts on another's code, in bits per byte",
        "A Kneser-Ney 5-gram model of each row's language, on the targets of each column's. Lower "
        "is better. Compare within a column, and mind that rows differ in their training tokens.",
        counted(frame.groupby("language")["predictions"].max().sum(), "target"),
        rows,
        chart=cells.properties(width=alt.Step(84), height=alt.Step(36)),
    )


def _closest_languages(frame: pd.DataFrame) -> Note:
    is_own = frame["language"] == frame["train_language"]
    own = frame["language"].map(frame[is_own].set_index("language")["bits_per_byte"])
    cost = (frame["bits_per_byte"] / own)[~is_own].dropna()
    if cost.empty:
        return Note("Comparing across languages needs baselines in at least two.")
    closest = frame.loc[cost.idxmin()]
    return answer(
        f"Counts carry over best from {closest['trained']} to {closest['label']}, where they need "
        f"{cost.min():.1f} times the bits of that language's own. The worst pair needs "
        f"{cost.max():.1f} times."
    )


def zipf(selection: Selection) -> Iterator[Panel | Note]:
    rows = selection.read("zipf", "rank", rank=ZIPF_RANKS)
    frame = rows.frame.assign(token=rows.frame["token"].map(tokens.visible))
    top = frame[frame["rank"] <= COMMONEST].groupby("label")["cumulative_share"].max()
    yield answer(
        f"A language's {COMMONEST} commonest tokens make up as much as {top.max():.0%} of its "
        f"training files, in {top.idxmax()}."
    )
    log = alt.Scale(type="log")
    chart = (
        alt.Chart(frame, width=charts.WIDTH, height=440)
        .mark_line(strokeWidth=1.5, point=alt.OverlayMarkDef(size=14))
        .encode(
            x=alt.X("rank:Q", title="Rank", scale=log, axis=alt.Axis(format=",", tickCount=4)),
            y=alt.Y(
                "share:Q",
                title="Share of tokens",
                scale=log,
                axis=alt.Axis(format="~p", tickCount=4),
            ),
            color=charts.language_colour(list(selection.labels.values())),
            tooltip=[
                charts.tip("label", "Language"),
                charts.tip("token", "Token"),
                charts.tip("rank", "Rank", ","),
                charts.tip("occurrences", "Occurrences", ","),
                charts.tip("cumulative_share", "With all more frequent tokens", ".1%"),
            ],
        )
    )
    sizes = selection.read("ngram_baselines").frame.drop_duplicates("language")["training_tokens"]
    yield Panel(
        "zipf",
        "Token frequency by rank",
        "A few tokens are very frequent and most are rare, which is why n-grams need smoothing. "
        "On these logarithmic axes Zipf's law is a straight line. Ranks past the first ten are "
        "thinned out; the zipf view has them all.",
        counted(sizes.sum(), "training token"),
        rows,
        chart=chart,
    )


def examples(selection: Selection) -> Iterator[Panel | Note]:
    counted_languages = selection.read("ngram_baselines").frame
    options = dict(zip(counted_languages["language"], counted_languages["label"], strict=True))
    for language in selection.controls.each("language", "Language", options):
        yield _suggestions(selection, language, options[language])
        yield _samples(selection, language, options[language])
        if selection.controls.interactive:
            suggest = selection.command("ngram", "suggest", "return", "--lang", language)
            yield Note("For your own code, put it in the place of the word return:", suggest)
            sample = selection.command("ngram", "sample", "--lang", language, "--seed", "1")
            yield Note("Each seed gives another sample:", sample)


def _suggestions(selection: Selection, language: str, label: str) -> Panel:
    rows = selection.read("ngram_suggestions", "example", "rank", language=language)
    places = [
        {**group.iloc[0], "ranked": group.to_dict("records")}
        for _, group in rows.frame.groupby("example")
    ]

    def suggestion(rank: int) -> Column:
        def cell(place: Row) -> Cell:
            row = place["ranked"][rank - 1]
            return Cell(row["token"], f"{row['probability']:.1%}", code=True)

        return Column(str(rank), cell, group="Suggestions")

    columns = [tables.token("Code so far", "prompt"), tables.token("What came", "target")]
    return Panel(
        f"suggestions-{language}",
        f"Suggestions in {label}",
        "What a Kneser-Ney 5-gram model expects at seeded places in held-out files. It reads only "
        "the last four tokens.",
        counted(len(places), "place"),
        rows,
        table=Table([*columns, *map(suggestion, rows.frame["rank"].unique())], places),
    )


def _samples(selection: Selection, language: str, label: str) -> Panel:
    rows = selection.read("ngram_samples", "ngram_order", language=language)
    lines = [
        {"order": None if number else order, "line": line}
        for order, text in zip(rows.frame["ngram_order"], rows.frame["text"], strict=True)
        for number, line in enumerate(text.splitlines(keepends=True))
    ]
    order = Column("Order", lambda row: Cell(str(row["order"] or "")), numeric=True)
    return Panel(
        f"samples-{language}",
        f"Samples in {label}",
        "Tokens drawn from the unsmoothed counts. Higher orders look more like code, and repeat "
        "more of the training files.",
        counted(len(rows.frame), "sample"),
        rows,
        table=Table([order, tables.token("Sample", "line")], lines),
    )
