"""The best and worst tokens: the thesis's Table 3, and what lies behind it."""

from collections.abc import Iterator

import pandas as pd
from sqlalchemy import column

from reports import tables
from reports.pages.occurrences import occurrences
from reports.panels import Note, Page, Panel, selection_size
from reports.results import Rows
from reports.selection import Selection
from reports.tables import Cell, Column, Row, Table
from reports.tokens import CATEGORIES

KINDS = {"best": "Best", "worst": "Worst"}
ORDERS = {"count": "Count", "rate": "Rate"}
LENGTHS = {"10": "10", "25": "25", "50": "50"}
FLOORS = {"10": "10", "50": "50", "250": "250"}
NO_HITS = Note("No token is ranked: none that qualifies was predicted at depth 1.")
ALTERNATIVES = 3


def rankings(selection: Selection) -> Iterator[Panel | Note]:
    orders = selection.controls.each("order", "Rank by", ORDERS)
    length = int(selection.controls.choose("top", "Top", LENGTHS))
    for order in orders:
        reading = (
            "Best tokens were predicted rightly, and worst tokens missed, from the first layer "
            "on (thesis Table 3). Beside each is "
        )
        if order == "count":
            rows = _top(selection, "token_rankings", length)
            reading += "how often. Frequent tokens fill both lists, so rank by rate too."
        else:
            floor = int(selection.controls.choose("floor", "Least occurrences", FLOORS))
            rows = _top(selection, "token_rates", length, least_occurrences=floor)
            reading += f"the share of its occurrences, of which it must have at least {floor:,}."
        if selection.controls.interactive:
            reading += " Click a token to see where it occurs."
        if rows.frame.empty:
            yield NO_HITS
            continue
        title = f"Best and worst tokens, by {order}"
        table = _side_by_side(selection, rows.frame, order)
        yield Panel(f"by-{order}", title, reading, selection_size(selection), rows, table=table)


def _top(selection: Selection, view: str, length: int, **equal: object) -> Rows:
    query = selection.query(view, **equal).where(column("rank") <= length)
    return selection.fetch(query.order_by(column("kind"), column("rank")))


def _side_by_side(selection: Selection, frame: pd.DataFrame, order: str) -> Table:
    notes = frame["hits"].map("{:,}".format) if order == "count" else frame["rate"].map(_percent)
    lists, columns = [], [tables.number("", "rank")]
    for language, tokens in frame.assign(note=notes).groupby("language", sort=False):
        for kind, title in KINDS.items():
            prefix = f"{language}_{kind}_"
            lists.append(tokens[tokens["kind"] == kind].set_index("rank").add_prefix(prefix))
            columns.append(linked_token(selection, title, prefix, selection.labels[str(language)]))
    return Table.of(pd.concat(lists, axis=1).sort_index().reset_index(), columns, **CATEGORIES)


def linked_token(selection: Selection, title: str, prefix: str = "", group: str = "") -> Column:
    """From the columns token, language, kind, category and note, each with the prefix."""

    def cell(row: Row) -> Cell:
        token, language, kind = (row[prefix + key] for key in ("token", "language", "kind"))
        if pd.isna(token):
            return Cell("")
        link = selection.link(
            "tokens", tab="occurrences", language=language, token=token, cases=kind
        )
        return Cell(token, row.get(f"{prefix}note", ""), True, row[f"{prefix}category"], link)

    return Column(title, cell, group=group)


def confusions(selection: Selection) -> Iterator[Panel | Note]:
    for language in selection.controls.each("language", "Language", selection.labels):
        yield confusion_table(selection, language)


def confusion_table(selection: Selection, language: str) -> Panel | Note:
    ranked = _top(selection, "token_rankings", 10).frame
    worst = ranked[(ranked["language"] == language) & (ranked["kind"] == "worst")]
    if worst.empty:
        return Note(f"{selection.labels[language]} has no mistake at depth 1 to show.")
    query = selection.query("token_confusions", language=language, token=list(worst["token"]))
    rows = selection.fetch(
        query.where(column("rank") <= ALTERNATIVES).order_by(column("token"), column("rank"))
    )
    instead = {(row["token"], row["rank"]): row for row in rows.frame.to_dict("records")}

    def alternative(rank: int) -> Column:
        def cell(row: Row) -> Cell:
            found = instead.get((row["token"], rank))
            return Cell(found["predicted"], _percent(found["share"]), True) if found else Cell("")

        return Column(("Most often", "Second", "Third")[rank - 1], cell, group="Predicted instead")

    columns = [
        linked_token(selection, "Target"),
        tables.number("Occurrences", "occurrences"),
        tables.number("Missed at depth 1", "hits"),
        tables.percent("Rate %", "rate"),
        *map(alternative, range(1, ALTERNATIVES + 1)),
    ]
    return Panel(
        f"instead-{language}",
        f"What was predicted instead: {selection.labels[language]}",
        "The ten worst tokens, and what the model was sure of in their place, as a share of "
        "those mistakes. A space is shown as ·, a tab as → and a new line as ↵.",
        f"{worst['hits'].sum():,} wrong at depth 1",
        rows,
        table=Table.of(worst, columns, **CATEGORIES),
    )


def _percent(share: float) -> str:
    return f"{share:.0%}"


PAGE = Page(
    "tokens",
    "Best and worst tokens",
    "swap_vert",
    "The tokens that the model is sure of from its first layer on, rightly and wrongly.",
    {"Rankings": rankings, "Predicted instead": confusions, "Occurrences": occurrences},
)
