"""Single completions, each as a diff against the file."""

from collections.abc import Iterator

import pandas as pd
from sqlalchemy import column, func

from reports import tables
from reports.diffs import diff_lines
from reports.pages.completion_filters import each_unit
from reports.pages.occurrences import file_name, with_code
from reports.panels import Note, Panel, counted
from reports.selection import Selection
from reports.tables import Cell, Column, Row, Table

SHOWN, CONTEXT_TOKENS, CONTEXT_LINES = 12, 48, 2
AT_RANDOM = func.hash(column("file_id"), column("position"))
# By case: its label, whether its completions are exact, their order, and that in words.
CASES = {
    "wrong": ("Wrong", False, AT_RANDOM, "drawn at random"),
    "sure": ("Sure but wrong", False, column("lowest_probability").desc(), "the surest first"),
    "near": ("Near misses", False, column("edit_similarity").desc(), "the most similar first"),
    "exact": ("Exact", True, AT_RANDOM, "drawn at random"),
}
KEPT = ("file_id", "position", "expected", "generated", "edit_similarity", "lowest_probability")
KEPT_TOO = ("reached_limit", "wrong_position", "wrong_depth")


def examples(selection: Selection) -> Iterator[Panel | Note]:
    stored = selection.read("completion_accuracy", "unit", "scope").frame
    labels = dict(zip(stored["language"], stored["label"], strict=True))
    language, units = (
        selection.controls.choose("language", "Language", labels),
        each_unit(selection),
    )
    options = {case: label for case, (label, *_) in CASES.items()}
    _, exact, order, in_words = CASES[selection.controls.choose("cases", "Examples", options)]
    for unit in units:
        chosen = {"language": language, "unit": unit, "exact": exact, "only_punctuation": False}
        query = selection.query("completions", *KEPT, *KEPT_TOO, **chosen)
        query = query.add_columns(func.count().over().label("matches"))
        rows = selection.fetch(query.order_by(order, AT_RANDOM).limit(SHOWN))
        noun = f"{'exact' if exact else 'wrong'} {labels[language]} {unit}"
        if rows.frame.empty:
            yield Note(f"There is no {noun} with more than punctuation in it.")
            continue
        linked = " Click one to open it in the explorer." if selection.controls.interactive else ""
        yield Panel(
            f"examples-{unit}",
            f"{noun[0].upper()}{noun[1:]}s",
            f"Up to {SHOWN}, {in_words}. The faint text is the end of what the model had read, "
            f"and the depth is that of its first wrong token.{linked}",
            counted(rows.frame["matches"].iloc[0], noun),
            rows,
            table=_table(selection, language, rows.frame),
        )


def _table(selection: Selection, language: str, found: pd.DataFrame) -> Table:
    mistakes = found["wrong_position"].dropna().astype(int).tolist()
    places = {"file_id": sorted(set(found["file_id"])), "position": [-1, *mistakes]}
    query = selection.query("predictions", *places, language=language, **places)
    scored = set(selection.fetch(query).frame[list(places)].itertuples(index=False, name=None))

    def difference(row: Row) -> Cell:
        """It opens at the first wrong token, unless that lies beyond the scored ones."""
        is_scored = pd.notna(row["wrong_position"]) and (
            (row["file_id"], row["wrong_position"]) in scored
        )
        position = int(row["wrong_position"] if is_scored else row["position"])
        before = "\n".join(row["before"].split("\n")[-CONTEXT_LINES - 1 :])
        return Cell(
            f"file: {row['expected']}\nmodel: {row['generated']}",
            note=file_name(row["path"]) + ", cut off at the token limit" * row["reached_limit"],
            code=True,
            link=selection.link(
                "explorer", language=language, file=row["file_id"], position=position
            ),
            diff=diff_lines(before, row["expected"], row["generated"]),
        )

    columns = [
        Column("Completion", difference),
        tables.percent("Similar %", "edit_similarity", 0),
        tables.number("Lowest p", "lowest_probability", 2),
        tables.number("Depth", "wrong_depth"),
    ]
    return Table.of(with_code(selection, language, found, CONTEXT_TOKENS), columns)
