"""The thesis's Appendix A: a file's mistakes, and what each layer predicted around one target."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import column

from reports import tables
from reports.pages.lens_grid import COLUMNS, lens_grid
from reports.panels import Note, Page, Panel, counted
from reports.results import Query, Rows
from reports.selection import Selection
from reports.tables import Cell, Column, Table
from reports.tokens import pieces

NOTHING_SCORED = Note("No file has been scored here yet.")
WIDEST = 4  # A character is split over at most this many tokens.
TARGET_COLUMNS = (
    *("position", "context_length", "target_id", "target", "predicted", "correct", "depth"),
    *("probability", "target_rank", "syntax", "tier"),
)


@dataclass(frozen=True)
class ScoredFile:
    selection: Selection
    language: str
    file_id: str
    path: str

    def query(self, view: str, *columns: str) -> Query:
        query = self.selection.query(view, *columns, language=self.language, file_id=self.file_id)
        return query.order_by(column("position"))

    def targets(self) -> Rows:
        return self.selection.fetch(self.query("predictions", *TARGET_COLUMNS))

    def tokens(self, first: int, last: int) -> Rows:
        """Each has the `text` and `name` that draw its characters whole."""
        query = self.query("file_tokens", "position", "token_id", "token", "bytes")
        rows = self.selection.fetch(query)
        near = rows.frame[rows.frame["position"].between(first - WIDEST, last + WIDEST)]
        drawn = pieces(near["token"], near["bytes"])
        near = near.assign(text=[p.text for p in drawn], name=[p.label for p in drawn])
        return Rows(near[near["position"].between(first, last)], rows.sql)

    def byte_ends(self) -> pd.Series:
        """By position, how many bytes of the text have been read after that token."""
        return self.selection.fetch(self.query("file_tokens", "bytes")).frame["bytes"].cumsum()

    def opening_position(self) -> int:
        """The first mistake with the least white space around it, or else the first target."""
        targets = self.targets().frame
        blank = targets["syntax"] == "whitespace"
        code_nearby = COLUMNS - blank.rolling(COLUMNS, center=True, min_periods=1).sum()
        return int(targets["position"][(code_nearby * ~(targets["correct"] | blank)).idxmax()])

    def link(self, page: str, position: int) -> str | None:
        place = {"language": self.language, "file": self.file_id, "position": position}
        return self.selection.link(page, **place)


def scored_files(selection: Selection, language: str) -> dict[str, ScoredFile]:
    """By id, in the order of their paths."""
    query = selection.query("files", "file_id", "path", language=language, split="test")
    rows = selection.fetch(query.order_by(column("path"), column("file_id"))).frame
    return {
        file_id: ScoredFile(selection, language, file_id, path)
        for file_id, path in rows.itertuples(index=False)
    }


def grid_panel(file: ScoredFile, position: int, columns: int = COLUMNS) -> Panel:
    targets = file.targets()
    positions = targets.frame["position"]
    first = int(max(positions.min(), min(position - columns // 2, positions.max() - columns + 1)))
    last = first + columns - 1
    query = file.query("layer_predictions", "position", "layer", "token_id", "token")
    query = query.where(column("position").between(first, last)).order_by(column("layer"))
    guesses = file.selection.fetch(query)
    names = file.tokens(first, last).frame.set_index("position")["name"]
    shown = targets.frame[positions.between(first, last)]
    shown = shown.assign(target=shown["position"].map(names))
    return Panel(
        "layer-grid",
        f"Layer by layer, around position {position:,}",
        "Under each token is what every layer predicted in its place, through the lens. From the "
        "outlined layer up, the prediction no longer changes: that is its depth.",
        f"{counted(len(shown), 'prediction')} in {file.path}",
        guesses,
        chart=lens_grid(guesses.frame, shown, position),
        table=_target_table(file, shown[shown["position"] == position]),
        more_rows={"targets": targets},
    )


def _target_table(file: ScoredFile, target: pd.DataFrame) -> Table:
    columns = [
        tables.token("Chosen token", "target"),
        tables.text("Syntax", "syntax"),
        tables.token("Predicted", "predicted"),
        tables.percent("Its probability %", "probability"),
        tables.number("Depth", "depth"),
        tables.number("Rank of the true token", "target_rank"),
        tables.number("Tokens of context", "context_length"),
    ]
    if link := file.link("attention", int(target["position"].iloc[0])):
        columns.append(Column("", lambda _: Cell("See its attention", link=link), numeric=True))
    return Table.of(target, columns)


def first_file(selection: Selection) -> Iterator[Panel | Note]:
    files = (*scored_files(selection, name).values() for name in selection.labels)
    file = next(files, None)
    yield grid_panel(file, file.opening_position()) if file else NOTHING_SCORED


PAGE = Page(
    "explorer",
    "Code explorer",
    "code_blocks",
    "Where in a file the model goes wrong, and what each of its layers had in mind.",
    {"A first file": first_file},
)
