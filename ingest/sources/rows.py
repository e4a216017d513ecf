"""Rows of a table as files: which column holds what, and which rows are of a language."""

from collections.abc import Mapping
from typing import Any

from ingest import IngestError
from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, decode_file, has_extension

Row = Mapping[str, Any]

CODE_COLUMNS = ("content", "code", "text")
PATH_COLUMNS = ("max_stars_repo_path", "path", "file_path", "filename", "file_name")
REPOSITORY_COLUMNS = ("max_stars_repo_name", "repo_name", "repository_name", "repository", "repo")
LANGUAGE_COLUMNS = ("language", "lang", "programming_language")


class RowReader:
    def __init__(self, source_name: str) -> None:
        self._source_name = source_name
        self._assumed_language: Language | None = None

    def holds(self, row: Row, language: Language) -> bool:
        """Whether the row is of the language, by its label or else its path."""
        if label := _text(row, LANGUAGE_COLUMNS):
            return names_language(label, language)
        if path := _text(row, PATH_COLUMNS):
            return has_extension(path, language)
        if any(column in row for column in (*LANGUAGE_COLUMNS, *PATH_COLUMNS)):
            return False
        # A table that says nothing is taken at the user's word, but cannot be two languages.
        self._assumed_language = self._assumed_language or language
        if self._assumed_language.name != language.name:
            raise IngestError(
                f"{self._source_name} does not say which language its rows are in. "
                "Ask for one language with --lang, or add a `language` or `path` column."
            )
        return True

    def file(self, row: Row, place: str) -> RawFile | Skipped:
        """`place` locates the row in its table, and stands in for a missing path."""
        code = self.code(row)
        repository = _text(row, REPOSITORY_COLUMNS)
        path = _text(row, PATH_COLUMNS) or place
        if repository:  # many repositories have a src/main.py
            path = f"{repository}/{path.lstrip('/')}"
        data = code if isinstance(code, bytes) else code.encode(errors="surrogatepass")
        return decode_file(path, data, repository)

    def code(self, row: Row) -> str | bytes:
        column = next((name for name in CODE_COLUMNS if name in row), None)
        if column is None or not isinstance(row[column], str | bytes | None):
            raise IngestError(
                f"{self._source_name} has no text column named {' or '.join(CODE_COLUMNS)}, "
                f"only {list(row)}. Put the code in one of those."
            )
        return row[column] or ""


def names_language(label: str, language: Language) -> bool:
    names = (language.name, language.label.lower(), language.stack_folder, *language.aliases)
    return label.strip().lower() in names


def _text(row: Row, columns: tuple[str, ...]) -> str | None:
    for column in columns:
        if isinstance(value := row.get(column), str) and value:
            return value.encode(errors="backslashreplace").decode()  # JSON allows half a surrogate
    return None
