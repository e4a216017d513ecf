"""What every kind of source offers, and the checks that every file passes."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ingest.decoding import decode
from ingest.languages import Language

MAX_FILE_BYTES = 2_000_000
TOO_LARGE = f"too large: over {MAX_FILE_BYTES // 1_000_000} MB"


@dataclass(frozen=True)
class RawFile:
    """A decoded file, before cleaning."""

    path: str
    text: str
    repository: str | None = None
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, order=True)
class Skipped:
    path: str
    reason: str
    count: int = 1  # the files or rows that it stands for; 0 for a folder or table left unread


class Source(ABC):
    name: str
    """The same for every spelling of the source, and free of tokens and passwords."""

    revision: str | None = None
    """The git commit or Hub sha, once the source has been read."""

    @abstractmethod
    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        """The language's files. The seed picks the parts of a source too big to read whole."""

    def read_all(self, language: Language) -> Iterator[RawFile | Skipped]:
        """Every file that may be in the language, however large the source is."""
        return self.read(language, seed=0)

    def stamp(self, language: Language) -> str | None:
        """A cheap fingerprint that changes with the language's files; None if they are remote."""
        return None


def decode_file(
    path: str, data: bytes, repository: str | None = None, tags: tuple[str, ...] = ()
) -> RawFile | Skipped:
    if len(data) > MAX_FILE_BYTES:
        return Skipped(path, TOO_LARGE)
    try:
        text = decode(data)
    except UnicodeDecodeError:
        return Skipped(path, "wrong encoding: broken UTF-16")
    if "\0" in text:
        return Skipped(path, "binary")
    return RawFile(path, text, repository, tags)


def seeded_hash(seed: int, purpose: str, name: str) -> int:
    """A random number that is the same on every machine and in every version of Python."""
    return int.from_bytes(
        hashlib.sha256(f"{seed}:{purpose}:{name}".encode(errors="replace")).digest()
    )


def printable(path: str | Path) -> str:
    r"""The path with `\xNN` for bytes that are not UTF-8, so that it can be stored."""
    return str(path).encode(errors="surrogateescape").decode(errors="backslashreplace")


def stamp_files(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        try:
            status = file.stat()
            state: object = (status.st_size, status.st_mtime_ns, status.st_mode)
        except OSError as error:
            state = error.errno
        digest.update(ascii((str(file), state)).encode())
    return digest.hexdigest()[:16]
