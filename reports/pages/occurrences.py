"""Where one token was a target, each time with the code before it."""

from collections.abc import Iterator

import pandas as pd
from sqlalchemy import column, func

from reports import tables
from reports.panels import Note, Panel, counted
from reports.results import Rows, from_view
from reports.selection import Selection
from reports.tables import Cell, Column, Row, Table
from reports.tokens import MARKS, visible

CASES = {"all": "All", "right": "Right", "wrong": "Wrong"}
CASES |= {"best": "Right at depth 1", "worst": "Wrong at depth 1"}
CONDITIONS: dict[str, dict[str, object]] = {
    "all": {},
    "best": {"correct": True, "depth": 1},
    "worst": {"correct": False, "depth": 1},
    "right": {"correct": True},
    "wrong": {"correct": False},
}
SPACINGS = {"any": "Any", "exact": "None"}
SHOWN, CONTEXT_TOKENS, CONTEXT_CHARACTERS, NAME_CHARACTERS = 40, 15, 30, 20


def occurrences(selection: Selection) -> Iterator[Panel | Note]:
    if not selection.controls.interactive:
        return
    language = selection.controls.choose("language", "Language", selection.labels)
    token = selection.controls.text("token", "Token")
    cases = selection.controls.choose("cases", "Predictions", CASES)
    if not token:
        yield Note("Type a token as the pages show it, or click one in the rankings.")
        return
    spacing = "exact"
    if not set(token) & {*MARKS, *MARKS.values()}:
        spacing = selection.controls.choose("spacing", "White space around it", SPACINGS)
    target = column("target") if spacing == "exact" else func.trimmed(column("target"))
    kept = ("file_id", "position", "target", "predicted", "correct", "depth", "probability")
    query = selection.query("predictions", *kept, language=language, **CONDITIONS[cases])
    rows = selection.fetch(
        query.add_columns(func.count().over().label("matches"))
        .where(target.in_(_spellings(selection, token)))
        .order_by(func.hash(column("file_id"), column("position")))
        .limit(SHOWN)
    )
    if rows.frame.empty:
        yield Note(f"{selection.labels[language]} has no such prediction of this token.")
        return

    def place(row: Row) -> Cell:
        link = selection.link(
            "explorer", language=language, file=row["file_id"], position=row["position"]
        )
        return Cell(file_name(row["path"]), link=link)

    def before(row: Row) -> Cell:
        return Cell(_tail(row["before"], CONTEXT_CHARACTERS), code=True)

    shown = with_code(selection, language, rows.frame, CONTEXT_TOKENS)
    shown = shown.sort_values(["path", "position"])
    columns = [
        Column("Code before", before, numeric=True),
        tables.token("Target", "target"),
        Column("Predicted", _prediction),
        tables.number("Depth", "depth"),
        tables.percent("Probability %", "probability", 0),
        Column("Open in the explorer", place),
    ]
    yield Panel(
        "occurrences",
        f"Occurrences in {selection.labels[language]}",
        f"Up to {SHOWN}, drawn at random, with the end of what the model had read. A space is "
        "shown as ·, a tab as → and a new line as ↵.",
        counted(rows.frame["matches"].iloc[0], "occurrence"),
        Rows(shown, rows.sql),
        table=Table.of(shown, columns),
    )


def _spellings(selection: Selection, typed: str) -> list[str]:
    """The text itself, and every token that is shown like it: `·` is a space, and also a dot."""
    query = from_view("tokens", "token", run=selection.run)
    short = selection.fetch(query.where(column("bytes") <= len(typed.encode()))).frame["token"]
    return sorted({typed, *(token for token in short if visible(token) == visible(typed))})


def with_code(
    selection: Selection, language: str, found: pd.DataFrame, tokens: int
) -> pd.DataFrame:
    """Adds each target's `path`, and the text of so many tokens `before` it."""
    files = {"language": language, "file_id": sorted(set(found["file_id"]))}
    paths = selection.fetch(selection.query("files", "file_id", "path", **files)).frame
    near = {max(0, end - back) for end in found["position"] for back in range(1, tokens + 1)}
    query = selection.query(
        "file_tokens", "file_id", "position", "token", position=sorted(near), **files
    )
    texts = selection.fetch(query).frame.set_index(["file_id", "position"])["token"].to_dict()
    before = [
        "".join(texts[file, at] for at in range(max(0, end - tokens), end))
        for file, end in zip(found["file_id"], found["position"], strict=True)
    ]
    return found.assign(before=before).merge(paths)


def file_name(path: str) -> str:
    return _tail(path.rpartition("/")[2], NAME_CHARACTERS)


def _prediction(row: Row) -> Cell:
    return Cell("✓") if row["correct"] else Cell(row["predicted"], code=True)


def _tail(text: str, length: int) -> str:
    return text if len(text) <= length else f"…{text[1 - length :]}"
