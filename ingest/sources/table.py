"""A local .parquet or .jsonl file with one source file per row. It is read whole."""

import contextlib
import io
import json
from collections.abc import Iterator
from pathlib import Path

from ingest import IngestError
from ingest.failures import first_line
from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, Source, codec_of, printable, stamp_files
from ingest.sources.rows import Row, RowReader

TABLE_SUFFIXES = (".parquet", ".jsonl")


class TableSource(Source):
    def __init__(self, file: Path) -> None:
        self._file = file
        self.name = printable(file)
        self._reader = RowReader(self.name)

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        rows = self._parquet_rows if self._file.suffix.lower() == ".parquet" else self._json_rows
        try:
            for number, row in rows():
                if self._reader.holds(row, language):
                    yield self._reader.file(row, f"{printable(self._file.name)}:{number}")
        except (OSError, ValueError) as error:
            raise IngestError(f"Cannot read {self.name}: {first_line(error)}") from error

    def stamp(self, language: Language) -> str:
        return stamp_files([self._file])

    def _parquet_rows(self) -> Iterator[tuple[int, Row]]:
        from pyarrow.parquet import ParquetFile

        with self._file.open("rb") as stream:
            batches = ParquetFile(stream, pre_buffer=False).iter_batches(batch_size=256)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)

    def _json_rows(self) -> Iterator[tuple[int, Row]]:
        with self._file.open("rb") as stream:
            text = io.TextIOWrapper(stream, codec_of(stream.peek(2)), errors="replace")
            for number, line in enumerate(text, start=1):
                if line.strip():
                    yield number, _json_object(line, number)


def _json_object(line: str, number: int) -> Row:
    with contextlib.suppress(json.JSONDecodeError):
        if isinstance(row := json.loads(line), dict):
            return row
    raise ValueError(f"line {number} is not a whole JSON object. Write one object per line.")
