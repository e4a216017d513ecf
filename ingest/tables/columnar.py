"""Parquet and Arrow. Only the columns in use become Python values, so the others cannot fail."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

lazy from pyarrow import ipc
lazy from pyarrow.parquet import ParquetFile, read_metadata

from ingest.tables.base import SourceTable
from ingest.tables.columns import Cells

_BATCH_ROWS = 256
_ARROW_FILE_MARK = b"ARROW1"


class ParquetTable(SourceTable):
    """Its pieces are its row groups."""

    def count_pieces(self) -> int:
        with self._naming_failures():
            return int(self._footer.num_row_groups)

    def _read_header(self) -> list[str]:
        return list(self._footer.schema.to_arrow_schema().names)

    def _read_cells(self, piece: int | None) -> Iterator[tuple[int, Cells]]:
        used, groups = self._layout.used, None if piece is None else [piece]
        with self._open() as stream:
            file = ParquetFile(stream, metadata=self._footer, pre_buffer=False)
            batches = file.iter_batches(_BATCH_ROWS, groups, used, use_threads=False)
            yield from enumerate(_cells(batches), start=1)

    @cached_property
    def _footer(self) -> Any:
        with self._open() as stream:
            return read_metadata(stream)


class ArrowTable(SourceTable):
    """Either of Arrow's forms: `datasets` saves a stream, and pandas a file (Feather)."""

    def _read_header(self) -> list[str]:
        with self._open() as stream:
            return list(_read_arrow(stream)[0].names)

    def _read_cells(self, piece: int | None) -> Iterator[tuple[int, Cells]]:
        with self._open() as stream:
            batches = (batch.select(self._layout.used) for batch in _read_arrow(stream)[1])
            yield from enumerate(_cells(batches), start=1)


def _read_arrow(stream: Any) -> tuple[Any, Iterable[Any]]:
    """The schema and the batches."""
    is_file = stream.read(len(_ARROW_FILE_MARK)) == _ARROW_FILE_MARK
    stream.seek(0)
    if is_file:
        file = ipc.open_file(stream)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    batches = ipc.open_stream(stream)
    return batches.schema, batches


def _cells(batches: Iterable[Any]) -> Iterator[Cells]:
    for batch in batches:
        batch.validate(full=True)  # Arrow trusts the offsets in a damaged file
        for first in range(0, batch.num_rows, _BATCH_ROWS):
            yield from batch.slice(first, _BATCH_ROWS).to_pylist()
