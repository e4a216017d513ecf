"""What every format of table offers."""

import gzip
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TextIO

from ingest import IngestError
from ingest.decoding import codec_of
from ingest.failures import first_line
from ingest.tables.columns import Cells, ColumnRoles, Layout
from ingest.tables.rows import SourceRow

type Opener = Callable[[], Any]  # gives a binary file that can seek


class SourceTable(ABC):
    """A file of rows. It is open only while it is read, since a data set may have thousands."""

    def __init__(self, name: str, opener: Opener, columns: ColumnRoles) -> None:
        self.name = name
        self._open = opener
        self._columns = columns

    @abstractmethod
    def _read_header(self) -> list[str]:
        """The names of the columns."""

    @abstractmethod
    def _read_cells(self, piece: int | None) -> Iterator[tuple[int, Cells]]:
        """The number and cells of each row in one piece, or in all."""

    def count_pieces(self) -> int:
        """How many parts can be read on their own."""
        return 1

    @cached_property
    def header(self) -> list[str]:
        with self._naming_failures():
            return self._read_header()

    def rows(self, piece: int | None = None) -> Iterator[SourceRow]:
        if not self.header:
            return
        layout = self._layout
        with self._naming_failures():
            for number, cells in self._read_cells(piece):
                yield layout.row(number, cells)

    def check(self) -> None:
        """Refuse a wrong format or column now, before anything slow is done."""
        if not self.header:
            raise IngestError(f"{self.name} is empty. Save it again, or choose another source.")
        next(self.rows(), None)

    @cached_property
    def _layout(self) -> Layout:
        return self._columns.find_in(self.header, self.name)

    @contextmanager
    def _open_text(self, newline: str | None = None) -> Iterator[TextIO]:
        with self._open() as stream:
            data = gzip.GzipFile(fileobj=stream) if self.name.lower().endswith(".gz") else stream
            codec = codec_of(data.read(2))
            data.seek(0)
            with io.TextIOWrapper(data, codec, "surrogateescape", newline) as text:
                yield text

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except IngestError:
            raise
        except ValueError as error:  # the file's own fault
            raise IngestError(f"Cannot read {self.name}: {first_line(error)}") from error
        except Exception as error:  # of gzip, pyarrow, the disk or the Hub's client
            raise IngestError(
                f"Reading {self.name} broke off ({first_line(error)}). "
                "Check that the file is whole and can be reached, then repeat the command."
            ) from error
