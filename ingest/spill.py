"""Distinct texts, kept in a temporary file so that memory does not grow with them."""

import contextlib
import tempfile
from collections.abc import Container
from dataclasses import dataclass, field

from ingest import IngestError
from ingest.files import CleanFile


@dataclass(slots=True)
class Entry:
    """One distinct text: its place in the file, and the (path, repository) of each copy."""

    file_id: str
    offset: int
    size: int
    copies: list[tuple[str, str]] = field(default_factory=list)
    tags: tuple[str, ...] = ()  # of all copies
    twin_ids: tuple[str, ...] = ()  # of all copies, under the other choice about comments

    def known_in(self, ids: Container[str]) -> str | None:
        """The id under which these have it, with or without its comments."""
        return next((own for own in (self.file_id, *self.twin_ids) if own in ids), None)

    @property
    def path(self) -> str:
        return min(self.copies)[0]

    @property
    def repository(self) -> str | None:
        return min(self.copies)[1] or None


class Spill:
    """Add every text first, then read."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, file: CleanFile) -> None:
        file_id, data, raw = file.file_id, file.data, file.raw
        if file_id not in self.entries:
            self.entries[file_id] = Entry(file_id, self._file.tell(), len(data))
            try:
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                raise IngestError(
                    f"Cannot keep the cleaned files in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space, or set TMPDIR to a larger disk."
                ) from error
        entry = self.entries[file_id]
        if file.twin_id not in entry.twin_ids:
            entry.twin_ids += (file.twin_id,)
        entry.copies.append((raw.path, raw.repository or ""))
        if raw.tags:
            entry.tags = tuple(sorted({*entry.tags, *raw.tags}))

    def text(self, entry: Entry) -> str:
        self._file.seek(entry.offset)
        return self._file.read(entry.size).decode()

    def close(self) -> None:
        with contextlib.suppress(OSError):  # closing tries a failed write again
            self._file.close()
