"""Checks stored bytes before their first use on a machine, and again whenever a file changes."""

import hashlib
import json
import os
import platform
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

lazy from platformdirs import user_cache_path  # Slow to import, and small queries need no cache.

# A smaller file is as quick to read again as a note that it was intact.
NOTED_BYTES = 256 << 10
# File systems round their times, so a file this fresh could change again and keep its stamp.
SETTLED_SECONDS = 2.0


class Checksum(NamedTuple):
    bytes: int
    sha256: str


class Stamp(NamedTuple):
    """Any write changes it. Unlike the time of modification, `changed` cannot be set back."""

    inode: int
    bytes: int
    modified: int
    changed: int


def cache_folder() -> Path:
    return Path(os.environ.get("DEPTHLENS_CACHE") or user_cache_path("depthlens"))


def stamp_of(path: str | Path) -> Stamp:
    status = os.stat(path)  # noqa: PTH116  Every query takes many stamps, and Path is slower.
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def checksum_of(path: str | Path) -> Checksum:
    with Path(path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Checksum(file.tell(), digest)


def digest_of(value: Any) -> str:
    """Of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def find_damage(path: str, written: Checksum, *, afresh: bool = False) -> str | None:
    """What differs from the file as it was written. `afresh` trusts no earlier check."""
    try:
        stamp = stamp_of(path)
        if stamp.bytes != written.bytes:
            return f"has {stamp.bytes} bytes, not {written.bytes}"
        if afresh or time.time() - stamp.changed / 1e9 < SETTLED_SECONDS:
            intact = checksum_of(path) == written
        else:
            intact = _is_intact(path, stamp, written)
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return None if intact else "fails its checksum"


@lru_cache(maxsize=200_000)
def _is_intact(path: str, stamp: Stamp, written: Checksum) -> bool:
    if written.bytes < NOTED_BYTES:
        return checksum_of(path) == written
    # Machines may share a home folder, and each has to check for itself.
    note = cache_folder() / "verified" / digest_of([platform.node(), path])[:32]
    expected = digest_of([stamp, written]).encode()
    with suppress(OSError):
        if note.read_bytes() == expected:
            return True
    if checksum_of(path) != written:
        return False
    with suppress(OSError):  # Without a writable cache, each process checks once.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(expected)
    return True
