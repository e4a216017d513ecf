"""Files and folders that appear whole, by one rename, and what a killed process left of them."""

import errno
import os
import platform
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from warehouse import WarehouseError
from warehouse.checksums import digest_of

PREFIX = ".depthlens-"
# Whether a process on another machine is alive cannot be seen from here.
ABANDONED_AFTER_SECONDS = 3 * 24 * 3600


@contextmanager
def scratch_folder(parent: Path, purpose: str = "") -> Iterator[Path]:
    """An empty folder that goes on leaving. After a kill, the next one in `parent` removes it."""
    sweep(parent)
    folder = parent / f"{PREFIX}{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}-{purpose}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: Path) -> list[str]:
    """Remove the scratch folders that no process uses any more, and return their purposes."""
    purposes = []
    for folder in parent.glob(f"{PREFIX}*-*-*-*"):
        machine, process, _, purpose = folder.name.removeprefix(PREFIX).split("-", 3)
        is_dead = machine == _machine() and process.isdigit() and not _is_running(int(process))
        if is_dead or is_old(folder):
            shutil.rmtree(folder, ignore_errors=True)
            purposes.append(purpose)
    return purposes


def is_old(folder: Path) -> bool:
    try:
        return time.time() - folder.stat().st_mtime > ABANDONED_AFTER_SECONDS
    except FileNotFoundError:  # Its job published it just now.
        return False


def publish_folder(staged: Path, destination: Path) -> bool:
    """Sync, then rename. False if the destination is taken."""
    for path in [*staged.rglob("*"), staged]:
        sync(path)
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        staged.rename(destination)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    sync(destination.parent)
    return True


@contextmanager
def new_file(destination: Path) -> Iterator[Path]:
    """Yields a path to write to, and then moves that file into place. It replaces nothing."""
    sweep(destination.parent)
    if destination.exists():
        raise WarehouseError(f"{destination} exists already. Remove it, or choose another name.")
    if not destination.parent.is_dir():
        raise WarehouseError(f"There is no folder {destination.parent}. Create it first.")
    with scratch_folder(destination.parent) as folder:
        staged = (folder / destination.name).absolute()
        yield staged
        sync(staged)
        with suppress(OSError):  # Unlike a rename, a link fails on a file made in the meantime.
            os.link(staged, destination)
            return
        if destination.exists():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(destination))
        staged.rename(destination)  # This file system has no links.


def replace_text(path: Path, text: str, staging: Path) -> None:
    """Readers see the old text or the new one. `staging` must be on the same file system."""
    with suppress(FileNotFoundError):
        if path.read_bytes() == text.encode():
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(staging) as folder:
        (folder / path.name).write_bytes(text.encode())
        sync(folder / path.name)
        (folder / path.name).replace(path)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _machine() -> str:
    return digest_of(platform.node())[:8]


def _is_running(process: int) -> bool:
    try:
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
