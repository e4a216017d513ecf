"""JSON Lines, or one JSON array of objects.

Each line is parsed on its own. A reader that infers column types, as pyarrow's does, refuses a
whole file over a value in a column that nobody asked for.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from ingest.tables.base import SourceTable
from ingest.tables.columns import Cells

_HEADER_ROWS = 1000  # JSON has no header, so the keys of this many rows stand in for one
_DEEPEST = 8  # the columns in use hold a list at most
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
_LONGEST_INTEGER = 100  # Python refuses to convert thousands of digits

_DECODER = json.JSONDecoder(
    parse_int=lambda digits: int(digits) if len(digits) <= _LONGEST_INTEGER else float(digits),
    strict=False,  # a raw tab in a string
)


class JsonTable(SourceTable):
    def _read_header(self) -> list[str]:
        first_rows = islice(self._read_cells(None), _HEADER_ROWS)
        return list({name: None for _, cells in first_rows for name in cells})

    def _read_cells(self, piece: int | None) -> Iterator[tuple[int, Cells]]:
        with self._open_text() as text:
            lines = ((number, line) for number, line in enumerate(text, start=1) if line.strip())
            if not (first := next(lines, None)):
                return
            if first[1].lstrip().startswith("["):
                yield from enumerate(_array_of_objects(first[1] + text.read()), start=1)
            else:
                yield from ((n, _object(line, n)) for n, line in chain([first], lines))


def _object(line: str, number: int) -> Cells:
    with contextlib.suppress(json.JSONDecodeError):
        if isinstance(cells := _parse(line), dict):
            return cells
    raise ValueError(f"line {number} is not a whole JSON object. Write one object per line.")


def _array_of_objects(text: str) -> list[Cells]:
    with contextlib.suppress(json.JSONDecodeError):
        array = _parse(text)
        if all(isinstance(cells, dict) for cells in array):
            return list(array)
    raise ValueError("it is not a whole JSON array of objects. Write one object per line.")


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        return _DECODER.decode("".join(_without_deep_values(text)))


def _without_deep_values(text: str) -> Iterator[str]:
    depth = kept_from = 0
    for mark in _STRING_OR_BRACKET.finditer(text):
        if mark[0] in ("[", "{"):
            depth += 1
            if depth == _DEEPEST:
                yield text[kept_from : mark.start()] + "null"
        elif mark[0] in ("]", "}"):
            if depth == _DEEPEST:
                kept_from = mark.end()
            depth -= 1
    if depth < _DEEPEST:
        yield text[kept_from:]
