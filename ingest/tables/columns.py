"""Which column of a table holds what."""

import math
import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ingest import IngestError
from ingest.tables.rows import SourceRow

type Cells = Mapping[str, Any]

# Earlier names win. New ones go last, so that stored runs keep their files.
USUAL_NAMES = {
    "code": ("content", "code", "text", "func_code_string", "whole_func_string"),
    "path": (
        "max_stars_repo_path",
        "path",
        "file_path",
        "filename",
        "file_name",
        "func_path_in_repository",
    ),
    "language": ("language", "lang", "programming_language"),
    "repository": ("max_stars_repo_name", "repo_name", "repository_name", "repository", "repo"),
    "tag": (),
}
_LONGEST_LISTING = 400


class ColumnRoles:
    """The user's choice of a column for some roles. An empty name means no column."""

    def __init__(self, chosen: Mapping[str, str] = {}) -> None:
        for role in chosen:
            if role not in USUAL_NAMES:
                raise IngestError(
                    f"A column cannot have the role {role!r}. "
                    f"Choose one of: {', '.join(USUAL_NAMES)}."
                )
        if chosen.get("code") == "":
            raise IngestError("The code must be in some column. Name it with --column code=NAME.")
        self.chosen = dict(chosen)

    def present(self, role: str, header: Sequence[str]) -> list[str]:
        """The header's columns for a role: exact names, then those spelt like `Repo name`."""
        names = self._names(role)
        exact = [name for name in names if name in header]
        if exact and role in self.chosen:
            return exact
        alike = [found for name in names for found in header if _plain(found) == _plain(name)]
        return list(dict.fromkeys(exact + alike))

    def find_in(self, header: Sequence[str], table: str) -> Layout:
        present = {role: self.present(role, header) for role in USUAL_NAMES}
        for role, found in present.items():
            if not found and (role == "code" or self.chosen.get(role)):
                raise IngestError(
                    f"{table} has no column named {' or '.join(map(repr, self._names(role)))}. "
                    f"Its columns are {_listing(header)}. Choose one with --column {role}=NAME."
                )
            if found and header.count(found[0]) > 1:
                raise IngestError(f"{table} has two columns named {found[0]!r}. Rename one.")
        return Layout(
            # A JSON row may have a key that the first rows lack.
            names={role: (*found, *self._names(role)) for role, found in present.items()},
            chosen=frozenset(self.chosen),
            used=list({name: None for found in present.values() for name in found}),
            states_language=bool(present["language"] or present["path"]),
        )

    def _names(self, role: str) -> tuple[str, ...]:
        if role not in self.chosen:
            return USUAL_NAMES[role]
        return (self.chosen[role],) if self.chosen[role] else ()


@dataclass(frozen=True)
class Layout:
    """The columns that one table has for each role."""

    names: Mapping[str, tuple[str, ...]]
    chosen: frozenset[str]
    used: list[str]
    states_language: bool

    def row(self, number: int, cells: Cells) -> SourceRow:
        label, path = self._text("language", cells), self._text("path", cells)
        return SourceRow(
            number=number,
            code=self._code(number, cells),
            path=path,
            label=label,
            repository=self._text("repository", cells),
            tags=self._tags(cells),
            states_language=self.states_language or bool(label or path),
        )

    def _code(self, number: int, cells: Cells) -> str | bytes:
        name = next((name for name in self.names["code"] if name in cells), "")
        code = cells.get(name)
        if isinstance(code, str | bytes):
            return code
        if not name or _is_missing(code):
            return ""
        raise ValueError(
            f"row {number} has {reprlib.repr(code)} in column {name!r}, which is not text. "
            "Choose the column of code with --column code=NAME."
        )

    def _text(self, role: str, cells: Cells) -> str | None:
        """The first cell with text. In a column that the user chose, a number will do."""
        for name in self.names[role]:
            if (value := cells.get(name)) is None:
                continue
            if (isinstance(value, str) or role in self.chosen) and (text := _storable(value)):
                return text
        return None

    def _tags(self, cells: Cells) -> tuple[str, ...]:
        if not self.names["tag"]:
            return ()
        value = cells.get(self.names["tag"][0])
        values = value if isinstance(value, list) else [value]
        return tuple(sorted({_storable(value).strip() for value in values} - {""}))


def _storable(value: object) -> str:
    if isinstance(value, str) and value.isascii():
        return value
    if _is_missing(value):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).encode(errors="backslashreplace").decode()  # JSON allows half a surrogate


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))  # as pandas writes it


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def _listing(header: Sequence[str]) -> str:
    text = ", ".join(map(repr, header))
    return text if len(text) <= _LONGEST_LISTING else text[:_LONGEST_LISTING] + "…"
