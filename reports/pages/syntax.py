"""Accuracy by syntax class, and by whole lexemes and their pieces."""

import json
from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts, tables
from reports.panels import Note, Panel, answer, counted
from reports.results import Rows
from reports.selection import Selection
from reports.tables import Table

CLASSES = {
    "keyword": "Keyword",
    "identifier": "Identifier",
    "type": "Type",
    "string": "String",
    "number": "Number",
    "operator": "Operator",
    "punctuation": "Punctuation",
    "whitespace": "White space",
    "comment": "Comment",
}
SPLIT_CLASSES = {"identifier": "Identifiers", "type": "Types", "string": "Strings"}
SPLIT_CLASSES |= {"number": "Numbers", "keyword": "Keywords"}
MEASURES = {
    "first_piece": ("First pieces", "Tokens right, %"),
    "continuation": ("Continuations", "Tokens right, %"),
    "whole": ("All", "Whole lexemes right, %"),
    "seen": ("Seen in the context", "Whole lexemes right, %"),
    "unseen": ("New", "Whole lexemes right, %"),
}


def class_axis(title: str | None, **placement: str) -> alt.X:
    names = f"{json.dumps(CLASSES)}[datum.value]"
    axis = charts.bare_axis(labelExpr=names, **placement)
    return alt.X("syntax:N", title=title, sort=list(CLASSES), axis=axis)


def syntax_classes(selection: Selection) -> Iterator[Panel | Note]:
    rows = selection.read("syntax_accuracy_by_scope", "syntax", scope=selection.scope)
    if rows.frame.empty:
        yield Note(f"There is no target {selection.targets}.")
        return
    n = counted(rows.frame["predictions"].sum(), "prediction")
    frame = rows.frame.assign(kind=rows.frame["syntax"].map(CLASSES))
    yield _most_mistakes(frame)
    chart = charts.heatmap(
        frame,
        class_axis(None, orient="top"),
        charts.language_axis(list(selection.labels.values())),
        "top1",
        [
            charts.tip("label", "Language"),
            charts.tip("kind", "Class"),
            charts.tip("predictions", "Predictions", ","),
            charts.tip("top1_low", "Top-1 from", ".1%"),
            charts.tip("top1_high", "Top-1 to", ".1%"),
        ],
    )
    yield Panel(
        "syntax",
        "Accuracy by syntax class",
        "The percentage of right predictions, by the target's place in the syntax tree. Read "
        "down a column to compare languages on the same kind of code.",
        n,
        Rows(rows.frame.drop(columns="mean_depth"), rows.sql),
        chart=chart,
    )
    present = {name: title for name, title in CLASSES.items() if name in set(frame["syntax"])}
    for name, title, reading, column in [
        (
            "syntax-shares",
            "What each language's targets consist of",
            "Percentages of the language's predictions. A language with more of the easy classes "
            "scores higher overall, even if the model knows it no better.",
            lambda syntax: tables.percent(CLASSES[syntax], f"{syntax}_share"),
        ),
        (
            "syntax-depths",
            "Mean depth by syntax class",
            "The layer at which right predictions settle, on average.",
            lambda syntax: tables.number(CLASSES[syntax], f"{syntax}_mean_depth", 1),
        ),
    ]:
        columns = [tables.text("Language", "label"), *map(column, present)]
        table = Table.of(tables.per_language(frame, "syntax"), columns)
        yield Panel(name, title, reading, n, rows, table=table)


def _most_mistakes(frame: pd.DataFrame) -> Note:
    wrong = frame.assign(mistakes=(frame["predictions"] * (1 - frame["top1"])).round())
    totals = wrong.groupby("kind")[["predictions", "mistakes"]].sum()
    if not totals["mistakes"].any():
        return answer("Every one of these predictions is right.")
    shares, kind = totals / totals.sum(), totals["mistakes"].idxmax()
    return answer(
        f"The class with most mistakes is {str(kind).lower()}. It has "
        f"{shares['mistakes'][kind]:.0%} of them, and {shares['predictions'][kind]:.0%} of the "
        "targets."
    )


def lexemes(selection: Selection) -> Iterator[Panel | Note]:
    syntax = selection.controls.choose("class", "Syntax class", SPLIT_CLASSES)
    rows = selection.read("lexeme_accuracy", "measure", syntax=syntax)
    if rows.frame.empty:
        yield Note(f"There are no {SPLIT_CLASSES[syntax].lower()} among the targets.")
        return
    right = rows.frame["n"].mul(rows.frame["top1"]).groupby(rows.frame["measure"]).sum()
    shares = right / rows.frame.groupby("measure")["n"].sum()
    if {"seen", "unseen"} <= set(shares.index):
        yield answer(
            f"The model gets {shares['seen']:.0%} of {SPLIT_CLASSES[syntax].lower()} wholly right "
            f"when its context holds them already, and {shares['unseen']:.0%} of new ones."
        )
    columns = [
        tables.text("Language", "label"),
        tables.number("Lexemes", "whole_n"),
        *(
            tables.percent(title, f"{measure}_top1", group=group)
            for measure, (title, group) in MEASURES.items()
        ),
    ]
    yield Panel(
        "lexemes",
        f"Whole {SPLIT_CLASSES[syntax].lower()} and their pieces",
        "A tokenizer splits long lexemes, and the rest of one is easy once it has begun, which "
        "flatters accuracy per token. A whole lexeme is right only if every piece is; those cut "
        "by the edge of a file's slice are left out. Intervals are 95%. Every piece counts, "
        "whichever targets are chosen.",
        counted(rows.frame.loc[rows.frame["measure"] == "whole", "n"].sum(), "whole lexeme"),
        rows,
        table=Table.of(tables.per_language(rows.frame, "measure"), columns),
        caption="A whole lexeme is right only if every piece is. Intervals are 95%.",
    )
