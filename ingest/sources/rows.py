"""What tables and data sets share: their rows become files, or are counted as left out."""

import re
from collections import Counter
from collections.abc import Iterator

from ingest import IngestError
from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, Source, decode_file
from ingest.tables import SourceRow

# starcoderdata puts any of these before a file's code, on a line of their own.
_METADATA_LINE = re.compile(rb"\A<(?:reponame|filename|gh_stars)>[^\r\n]*(?:\r\n?|\n)?")


class RowSource(Source):
    _assumed_language: Language | None = None

    def _holds(self, row: SourceRow, language: Language) -> bool:
        if row.states_language:
            return row.is_in(language)
        # A table that says nothing is taken at the user's word, but cannot be two languages.
        self._assumed_language = self._assumed_language or language
        if self._assumed_language.name != language.name:
            raise IngestError(
                f"{self.name} does not say which language its rows are in. Ask for one language "
                "with --lang, or name a column with --column language=NAME."
            )
        return True


def row_as_file(row: SourceRow, place: str) -> RawFile | Skipped:
    """`place` locates the row in its table, and stands in for a missing path."""
    path = row.path or place
    if row.repository:  # many repositories have a src/main.py
        path = f"{row.repository}/{path.lstrip('/')}"
    data = row.code if isinstance(row.code, bytes) else row.code.encode(errors="surrogatepass")
    return decode_file(path, _METADATA_LINE.sub(b"", data), row.repository, row.tags)


def counted_rows(reasons: Counter[str]) -> Iterator[Skipped]:
    """One entry for each reason, since a data set may have millions of such rows."""
    for reason, count in sorted(reasons.items()):
        yield Skipped(f"({count:,} {'row' if count == 1 else 'rows'})", reason, count)
