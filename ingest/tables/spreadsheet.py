"""CSV and TSV, as people and spreadsheets save them.

Python's reader is used because it refuses a file that ends inside a quoted cell, where pyarrow's
gives the half that it found.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ingest.tables.base import SourceTable
from ingest.tables.columns import Cells

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20  # the most that may stand above the header
_LONGEST_CELL = 2**31 - 1
_ADVICE = "Save it as CSV again, with quotes around each cell of code."


@dataclass(frozen=True)
class _Header:
    line: int
    names: list[str]
    separator: str
    is_spaced: bool  # blanks follow each separator; elsewhere they are the code's indentation

    def fits_below(self, titles: list[_Header]) -> bool:
        """Whether this is the header, not a title or a row that has the word `code` in it."""
        if len(self._filled()) == 1 < len(self.names) or self.names[0].strip().isdecimal():
            return False
        return all(len(title._filled()) < len(self._filled()) for title in titles)

    def _filled(self) -> list[str]:
        return [name for name in self.names if name.strip()]


class CsvTable(SourceTable):
    def _read_header(self) -> list[str]:
        return self._header.names

    def _read_cells(self, piece: int | None) -> Iterator[tuple[int, Cells]]:
        header = self._header
        named = len(header.names)
        while named and not header.names[named - 1].strip():
            named -= 1
        for number, (line, cells) in enumerate(self._records(), start=1):
            if len(cells) < named or "".join(cells[len(header.names) :]).strip():
                raise ValueError(
                    f"the row on line {line} does not have the header's {named} cells. " + _ADVICE
                )
            yield number, dict(zip(header.names, cells, strict=False))

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The first line and the cells of each row below the header that is not blank."""
        header = self._header
        line = header.line + 1
        with self._open_text(newline="") as text:
            reader = csv.reader(
                islice(text, header.line, None),
                delimiter=header.separator,
                skipinitialspace=header.is_spaced,
                strict=True,
            )
            try:
                for cells in reader:
                    if any(cell.strip() for cell in cells):
                        yield line, cells
                    line = header.line + reader.line_num + 1
            except csv.Error as error:
                raise ValueError(f"the row on line {line} is broken ({error}). {_ADVICE}") from None

    @cached_property
    def _header(self) -> _Header:
        """The line that names the code column, or else the first of the widest."""
        csv.field_size_limit(_LONGEST_CELL)
        above: list[_Header] = []
        with self._open_text() as text:
            for number, line in enumerate(islice(text, _TITLE_LINES + 1), start=1):
                if above and line.count('"') % 2:
                    break  # a cell of several lines starts here, so the header has passed
                if not line.strip():
                    continue
                readings = [_read_as_header(line, number, mark) for mark in self._separators()]
                header = max(readings, key=lambda each: (self._names_code(each), len(each.names)))
                if self._names_code(header) and header.fits_below(above):
                    return header
                above.append(header)
        return max(above, key=lambda each: len(each.names), default=_Header(0, [], ",", False))

    def _separators(self) -> str:
        """The first is taken where the header has only one column."""
        is_tabbed = self.name.lower().endswith((".tsv", ".tsv.gz"))
        return "\t" + _SEPARATORS if is_tabbed else _SEPARATORS

    def _names_code(self, header: _Header) -> bool:
        return bool(self._columns.present("code", header.names))


def _read_as_header(line: str, number: int, separator: str) -> _Header:
    is_spaced = line.count(f"{separator} ") == line.count(separator) > 0
    names = next(csv.reader([line], delimiter=separator, skipinitialspace=is_spaced))
    return _Header(number, names, separator, is_spaced)
