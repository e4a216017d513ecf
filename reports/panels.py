"""What a page consists of. The app and the export both draw these."""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import altair as alt
import pandas as pd

from reports.results import Rows
from reports.selection import Selection
from reports.spreadsheet import write_csv
from reports.tables import Table


@dataclass(frozen=True)
class Panel:
    """All text is plain text, never markup."""

    name: str  # Of its files: lower case and hyphens, unique within the page.
    title: str
    reading: str  # How to read it.
    n: str  # What it rests on, as in "6,000 predictions".
    rows: Rows
    table: Table | None = None
    chart: alt.TopLevelMixin | None = None
    more_rows: Mapping[str, Rows] = field(default_factory=dict)  # Other queries that it draws.
    # A click on the chart's selection `cell` sets this control to the cell's `name`.
    click_sets: str | None = None
    caption: str = ""  # For a paper. By default it is the first sentence of `reading`.
    footnote: str = ""  # What the figure must say even where it stands alone.

    @property
    def sources(self) -> dict[str, Rows]:
        """Every query behind the panel, by the name of its file."""
        more = {f"{self.name}-{name}": rows for name, rows in self.more_rows.items()}
        return {self.name: self.rows, **more}


@dataclass(frozen=True)
class Note:
    """A finding; or why something is missing or needs care, and the command that mends it."""

    text: str
    command: str = ""
    warning: bool = False
    is_answer: bool = False  # What the page has found, which it opens with.
    link: str | None = None  # To the page that has more.


type Section = Callable[[Selection], Iterable[Panel | Note]]


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    icon: str  # A Material Symbols name.
    summary: str
    sections: Mapping[str, Section]  # By title. In the app each is a tab that runs when opened.


def answer(*sentences: str) -> Note:
    return Note(" ".join(filter(None, sentences)), is_answer=True)


def with_footnote(panel: Panel) -> alt.TopLevelMixin:
    """Its chart, to stand alone."""
    assert panel.chart is not None
    if not panel.footnote:
        return panel.chart
    title = alt.Title(panel.footnote, orient="bottom", anchor="start", fontSize=11, fontWeight=400)
    return panel.chart.properties(title=title)


def csv_text(frame: pd.DataFrame) -> str:
    text = io.StringIO(newline="")
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    write_csv(list(frame.columns), rows, text)
    return text.getvalue()


def counted(number: float, noun: str) -> str:
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"


def size(predictions: float, files: float) -> str:
    return f"{counted(predictions, 'prediction')} in {counted(files, 'file')}"


def selection_size(selection: Selection) -> str:
    """The n of a panel that rests on every chosen prediction."""
    languages = selection.read("run_languages").frame
    return size(languages["predictions"].sum(), languages["files_scored"].sum())
