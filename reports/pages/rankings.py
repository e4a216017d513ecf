"""The best and worst tokens: the thesis's Table 3, and what lies behind it."""

from collections.abc import Iterator
from itertools import product

import pandas as pd
from sqlalchemy import column

from reports import tables
from reports.metrics import listed
from reports.pages.occurrences import occurrences
from reports.panels import Note, Page, Panel, answer, counted, selection_size
from reports.results import Rows
from reports.selection import Selection
from reports.tables import Cell, Column, Row, Table
from reports.tokens import CATEGORIES, visible

KINDS = {"best": "Best", "worst": "Worst"}
ORDERS = {"count": "Count", "rate": "Rate"}
LENGTHS = {"10": "10", "25": "25", "50": "50"}
FLOORS = {"10": "10", "50": "50", "250": "250"}
DEPTHS = {"first": "Depth 1", "any": "Any depth"}
ANY_DEPTH = {"best": "right", "worst": "wrong"}  # As the occurrences call them.
ALTERNATIVES = 3
ABREAST = 3  # The languages that fit in a narrow window.
FEW = 5  # A token with fewer hits than this says little.


def rankings(selection: Selection) -> Iterator[Panel | Note]:
    controls = selection.controls
    leaders = _top(selection, "token_tallies", 1, kind="worst").frame
    early = leaders[leaders["depths"] == "first"]
    is_thin = (early["hits"] >= FEW).sum() < len(selection.labels) / 2
    offered = dict(reversed(DEPTHS.items())) if is_thin else DEPTHS
    all_depths = controls.each("depths", "Predictions of", offered)
    orders = controls.each("order", "Rank by", ORDERS)
    length = int(controls.choose("top", "Top", LENGTHS))
    floor = int(controls.choose("floor", "Least occurrences", FLOORS)) if "rate" in orders else 0
    yield _most_missed(leaders[leaders["depths"] == all_depths[0]], all_depths[0], is_thin)
    for depths, order in product(all_depths, orders):
        yield from _ranking(selection, depths, length, floor if order == "rate" else None)


def _most_missed(leaders: pd.DataFrame, depths: str, is_thin: bool) -> Note:
    thin = "Few mistakes settle at depth 1, which is what the thesis ranks." if is_thin else ""
    if leaders.empty:
        return answer("No token that qualifies was missed.", thin)
    top = leaders.loc[leaders["hits"].idxmax()].to_dict()
    return answer(
        f"The token that is missed most{' at depth 1' if depths == 'first' else ''} is "
        f"“{visible(top['token'])}” in {top['label']}: {top['hits']:,} times in "
        f"{top['occurrences']:,}.",
        f"It ties with {counted(top['ties'], 'other')}." if top["ties"] else "",
        thin,
    )


def _ranking(
    selection: Selection, depths: str, length: int, floor: int | None
) -> Iterator[Panel | Note]:
    """With a floor on occurrences, it is by rate."""
    caption = "Best tokens were predicted rightly, and worst tokens missed"
    caption += ", from the first layer on (thesis Table 3)." if depths == "first" else "."
    caption += " White space and excluded tokens never count."
    if floor is None:
        order, rows = "count", _top(selection, "token_tallies", length, depths=depths)
        caption += " Beside each is how often, and = marks a tie, which is in alphabetical order."
    else:
        chosen = {"depths": depths, "least_occurrences": floor}
        order, rows = "rate", _top(selection, "token_rates", length, **chosen)
        caption += f" Beside each is the share of its occurrences, which are at least {floor:,}."
    caption += f" Counts below {FEW} are in parentheses."
    if lacking := [name for name in selection.labels.values() if name not in set(rows.frame.label)]:
        among = "" if floor is None else f", among those with {floor:,} occurrences"
        yield Note(f"No token of {listed(lacking)} is ranked for {DEPTHS[depths].lower()}{among}.")
    name = f"by-{order}" + ("" if depths == "first" else "-any-depth")
    ranked = list(rows.frame["language"].unique())
    abreast = ABREAST if selection.controls.interactive else len(selection.labels)
    for first in range(0, len(ranked), abreast):
        frame = rows.frame[rows.frame["language"].isin(ranked[first : first + abreast])]
        yield Panel(
            f"{name}-{ranked[first]}" if first else name,
            f"Best and worst tokens of {DEPTHS[depths].lower()}, by {order}",
            caption + " Click a token to see where it occurs." * selection.controls.interactive,
            selection_size(selection),
            Rows(frame, rows.sql),
            table=_side_by_side(selection, frame),
            caption=caption,
        )


def _tally(row: Row) -> str:
    text = f"{'=' * (row['ties'] > 0)}{row['hits']:,}" if "ties" in row else _percent(row["rate"])
    return f"({text})" if row["hits"] < FEW else text


def _top(selection: Selection, view: str, length: int, **equal: object) -> Rows:
    query = selection.query(view, **equal).where(column("rank") <= length)
    return selection.fetch(query.order_by(column("kind"), column("rank")))


def _side_by_side(selection: Selection, frame: pd.DataFrame) -> Table:
    notes = [_tally(row) for row in frame.to_dict("records")]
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
        cases = ANY_DEPTH[kind] if row.get(f"{prefix}depths") == "any" else kind
        link = selection.link(
            "tokens", tab="occurrences", language=language, token=token, cases=cases
        )
        return Cell(token, row.get(f"{prefix}note", ""), True, row[f"{prefix}category"], link)

    return Column(title, cell, group=group)


def confusions(selection: Selection) -> Iterator[Panel | Note]:
    for language in selection.controls.each("language", "Language", selection.labels):
        yield from _confusions_in(selection, language)


def _confusions_in(selection: Selection, language: str) -> Iterator[Panel | Note]:
    ranked = _top(selection, "token_rankings", 10).frame
    worst = ranked[(ranked["language"] == language) & (ranked["kind"] == "worst")]
    if worst.empty:
        yield Note(f"{selection.labels[language]} has no mistake at depth 1 to show.")
        return
    query = selection.query("token_confusions", language=language, token=list(worst["token"]))
    rows = selection.fetch(
        query.where(column("rank") <= ALTERNATIVES).order_by(column("token"), column("rank"))
    )
    instead = {(row["token"], row["rank"]): row for row in rows.frame.to_dict("records")}
    top = worst.iloc[0]
    commonest = instead[top["token"], 1]
    yield answer(
        f"In {top['label']}, the model predicted “{visible(commonest['predicted'])}” in "
        f"{commonest['mistakes']:,} of its {counted(top['hits'], 'mistake')} at depth 1 for "
        f"“{visible(top['token'])}”, which is its worst token.",
        "That is too few to conclude from." if top["hits"] < FEW else "",
    )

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
    yield Panel(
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
    "The tokens that the model gets right, and misses, most often.",
    {"Rankings": rankings, "Predicted instead": confusions, "Occurrences": occurrences},
)
