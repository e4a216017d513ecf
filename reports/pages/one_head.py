"""One head close up: its scores, its cost when switched off, and its attention on real code."""

from collections.abc import Iterator

import pandas as pd
from sqlalchemy import and_, column, or_

from reports import tables
from reports.pages.head_costs import cost_of_head
from reports.pages.head_map import SCORES, rows_read
from reports.panels import Note, Panel, counted
from reports.results import Rows
from reports.selection import Selection
from reports.tables import Cell, Column, Row, Table

EXAMPLES = 8
# Of the code before and after a token that is shown.
NEARBY_TOKENS, NEARBY_CHARACTERS = 6, 9


def one_head(selection: Selection, roles: Rows, name: str) -> Iterator[Panel | Note]:
    own = roles.frame[roles.frame["name"] == name]
    yield scores(Rows(own, roles.sql), name)
    yield from cost_of_head(selection, name)
    yield from examples(selection, name, *map(int, name.split(".")))


def scores(rows: Rows, name: str) -> Panel:
    def cell_in(language: Row) -> Column:
        def cell(row: Row) -> Cell:
            if row["score"] == "cluster":
                return tables.text("", "cluster").cell(language)
            _, digits, factor = SCORES[row["score"]]
            return tables.number("", row["score"], digits, scale=factor).cell(language)

        return Column(language["label"], cell, numeric=True)

    titles = {key: title + " %" * (factor == 100) for key, (title, _, factor) in SCORES.items()}
    listed = [
        {"score": key, "title": title} for key, title in {"cluster": "Cluster", **titles}.items()
    ]
    return Panel(
        "head-scores",
        f"Head {name}: its scores",
        "With 95% intervals. Output size is relative to the mean of the layer's heads, entropy is "
        "in nats, and distance in tokens.",
        rows_read(rows.frame),
        rows,
        table=Table(
            [tables.text("", "title"), *map(cell_in, rows.frame.to_dict("records"))], listed
        ),
    )


def examples(selection: Selection, name: str, layer: int, head: int) -> Iterator[Panel]:
    query = selection.query("head_examples", layer=layer, head=head)
    links = selection.fetch(query.order_by(column("weight").desc(), column("file_id")))
    each_language = -(-EXAMPLES // max(1, links.frame["language"].nunique()))
    shown = links.frame.groupby("language").head(each_language)
    if shown.empty:
        return
    tokens = _nearby_tokens(selection, shown)
    texts = tokens.frame.set_index(["file_id", "position"])["token"].to_dict()

    def in_context(title: str, key: str) -> Column:
        def cell(row: Row) -> Cell:
            def joined(offsets: range) -> str:
                return "".join(texts.get((row["file_id"], row[key] + o), "") for o in offsets)

            before, after = joined(range(-NEARBY_TOKENS, 0)), joined(range(1, NEARBY_TOKENS + 1))
            around = before[-NEARBY_CHARACTERS:], after[:NEARBY_CHARACTERS]
            return Cell(joined(range(1)), code=True, tone="common_structure", around=around)

        return Column(title, cell)

    def language(row: Row) -> Cell:
        place = {"language": row["language"], "file": row["file_id"]}
        target = row["from_position"] + 1
        return Cell(
            row["label"],
            link=selection.link("attention", **place, position=target, layer=layer, head=head),
        )

    columns = [
        Column("Language", language),
        in_context("This token", "from_position"),
        in_context("attends to", "to_position"),
        tables.number("Back", "back"),
        tables.percent("%", "weight", 0),
    ]
    opens = " A language opens that window on the Attention page." * selection.controls.interactive
    yield Panel(
        "head-examples",
        f"Head {name}: its attention on real code",
        "Its strongest attention in single files, the first token aside, and how many tokens back "
        f"that goes. These are its clearest cases, not typical ones.{opens}",
        counted(len(links.frame), "file"),
        links,
        table=Table.of(shown.eval("back = from_position - to_position"), columns),
        more_rows={"tokens": tokens},
    )


def _nearby_tokens(selection: Selection, links: pd.DataFrame) -> Rows:
    near = [
        and_(
            column("file_id") == link["file_id"],
            column("position").between(link[key] - NEARBY_TOKENS, link[key] + NEARBY_TOKENS),
        )
        for link in links.to_dict("records")
        for key in ("from_position", "to_position")
    ]
    columns = "file_id", "position", "token"
    query = selection.query("file_tokens", *columns, file_id=links["file_id"].tolist())
    return selection.fetch(query.where(or_(*near)).order_by(*map(column, columns)))
