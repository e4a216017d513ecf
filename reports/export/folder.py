"""Writes into a folder that may hold other files, and replaces only an earlier export's own."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from reports import ReportError
from warehouse.staging import scratch_folder

MANIFEST = ".depthlens-export.json"


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    ours = _untouched_files(folder)
    for name in files:
        path = folder / name
        blocked = path.parent.exists() and not path.parent.is_dir()
        if blocked or ((path.exists() or path.is_symlink()) and name not in ours):
            raise ReportError(
                f"{path.parent if blocked else path} is in the way: no export wrote it, or it has "
                "been edited since. Move it, or export into another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for name in ours:
        (folder / name).unlink()
    # The manifest goes first and each file appears whole, so an interrupted export can be repeated.
    digests = {name: _digest(data) for name, data in files.items()}
    with scratch_folder(folder) as scratch:
        for name, data in {MANIFEST: json.dumps(digests, indent=1).encode(), **files}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (scratch / "next").write_bytes(data)
            (scratch / "next").replace(folder / name)


def _untouched_files(folder: Path) -> set[str]:
    """The files in the folder that are still as the last export left them."""
    try:
        written = dict(json.loads((folder / MANIFEST).read_text()))
    except FileNotFoundError:
        return set()
    except ValueError, TypeError:
        raise ReportError(f"{folder / MANIFEST} is damaged. Export into another folder.") from None
    return {
        name
        for name, digest in written.items()
        if (path := folder / name).resolve().is_relative_to(folder.resolve())
        and path.is_file()
        and _digest(path.read_bytes()) == digest
    }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
