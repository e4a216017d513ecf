"""What every kind of source offers, and the checks that every file passes."""

import codecs
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ingest.languages import Language

MAX_FILE_BYTES = 2_000_000
TOO_LARGE = f"too large: over {MAX_FILE_BYTES // 1_000_000} MB"


@dataclass(frozen=True)
class RawFile:
    """A decoded file, before cleaning."""

    path: str
    text: str
    repository: str | None = None


@dataclass(frozen=True, order=True)
class Skipped:
    path: str
    reason: str


class Source(ABC):
    name: str
    """The same for every spelling of the source, and free of tokens and passwords."""

    revision: str | None = None
    """The git commit or Hub sha, once the source has been read."""

    @abstractmethod
    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        """The language's files. The seed picks the parts of a source too big to read whole."""

    def stamp(self, language: Language) -> str | None:
        """A cheap fingerprint that changes with the language's files; None if they are remote."""
        return None


def decode_file(path: str, data: bytes, repository: str | None = None) -> RawFile | Skipped:
    if len(data) > MAX_FILE_BYTES:
        return Skipped(path, TOO_LARGE)
    text = data.decode(codec_of(data), errors="replace")
    if "\0" in text:
        return Skipped(path, "binary")
    return RawFile(path, text, repository)


def codec_of(start: bytes) -> str:
    return "utf-16" if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"


def seeded_hash(seed: int, purpose: str, name: str) -> int:
    """A random number that is the same on every machine and in every version of Python."""
    return int.from_bytes(
        hashlib.sha256(f"{seed}:{purpose}:{name}".encode(errors="replace")).digest()
    )


def has_extension(path: str, language: Language) -> bool:
    return path.lower().endswith(tuple(language.extensions))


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
