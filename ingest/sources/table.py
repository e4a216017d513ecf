"""A local table with one source file per row. It is read whole."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ingest import IngestError
from ingest.failures import LFS_ADVICE, is_lfs_pointer
from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, printable, stamp_files
from ingest.sources.rows import RowSource, counted_rows, row_as_file
from ingest.tables import ColumnRoles, SourceRow, SourceTable, table_in


class TableSource(RowSource):
    def __init__(self, file: Path, columns: ColumnRoles) -> None:
        self._file, self._columns = file, columns
        self._file_name = printable(file.name)
        self.name = printable(file)
        local_table(file, columns).check()

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        foreign: Counter[str] = Counter()
        for row in local_table(self._file, self._columns).rows():
            if self._holds(row, language):
                yield self._as_file(row)
            else:
                foreign[row.foreign_reason()] += 1
        yield from counted_rows(foreign)

    def read_all(self, language: Language) -> Iterator[RawFile | Skipped]:
        rows = local_table(self._file, self._columns).rows()
        return (self._as_file(row) for row in rows if row.may_be_in(language))

    def stamp(self, language: Language) -> str:
        return stamp_files([self._file])

    def _as_file(self, row: SourceRow) -> RawFile | Skipped:
        return row_as_file(row, f"{self._file_name}:{row.number}")


def local_table(file: Path, columns: ColumnRoles) -> SourceTable:
    if is_lfs_pointer(file):
        raise IngestError(f"Cannot read {printable(file)}: {LFS_ADVICE}")
    return table_in(printable(file), partial(file.open, "rb"), columns)
