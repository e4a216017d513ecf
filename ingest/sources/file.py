"""One source file."""

import stat
from collections.abc import Iterator
from pathlib import Path

from ingest.languages import Language
from ingest.sources.base import (
    MAX_FILE_BYTES,
    TOO_LARGE,
    RawFile,
    Skipped,
    Source,
    decode_file,
    printable,
    stamp_files,
)


class FileSource(Source):
    def __init__(self, file: Path) -> None:
        self._file = file
        self.name = printable(file)

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        if language.has_extension(self._file.name):
            yield read_file(self._file, printable(self._file.name))

    def stamp(self, language: Language) -> str:
        return stamp_files([self._file])


def read_file(file: Path, path: str, repository: str | None = None) -> RawFile | Skipped:
    """Read `file`, and report it as `path`."""
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            return Skipped(path, "not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            return Skipped(path, TOO_LARGE)
        return decode_file(path, file.read_bytes(), repository)
    except OSError as error:
        return Skipped(path, f"unreadable: {error.strerror}")


def text_or_nothing(file: Path) -> str:
    """The text of a file of settings, which need not exist."""
    found = read_file(file, file.name)
    return found.text if isinstance(found, RawFile) else ""
