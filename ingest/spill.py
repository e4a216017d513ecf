"""Distinct texts, kept in a temporary file so that memory does not grow with them."""

import contextlib
import hashlib
import tempfile
from dataclasses import dataclass, field

from ingest import IngestError


@dataclass(slots=True)
class Entry:
    """One distinct text: its place in the file, and the (path, repository) of each copy."""

    file_id: str
    offset: int
    size: int
    copies: list[tuple[str, str]] = field(default_factory=list)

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

    def add(self, text: str, path: str, repository: str | None) -> None:
        data = text.encode()
        file_id = hashlib.sha256(data).hexdigest()[:16]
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
        self.entries[file_id].copies.append((path, repository or ""))

    def text(self, entry: Entry) -> str:
        self._file.seek(entry.offset)
        return self._file.read(entry.size).decode()

    def close(self) -> None:
        with contextlib.suppress(OSError):  # closing tries a failed write again
            self._file.close()
