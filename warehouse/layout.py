"""Where things are in a warehouse folder. Parts are at `parts/OWNER/KIND/PART/`."""

import json
import os
import shlex
import shutil
import sys
from functools import lru_cache
from pathlib import Path

from warehouse import WarehouseError, format_1
from warehouse.checksums import Stamp, stamp_of
from warehouse.parts import MANIFEST, Part, UnreadablePart, parse_manifest
from warehouse.upgrades import FORMAT

# An owner is a run, or this, which no run can be called.
LENSES = "+lenses"


class Warehouse:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        root = root or os.environ.get("DEPTHLENS_WAREHOUSE") or "data"
        self.root = Path(root).expanduser().absolute()
        self.marker = self.root / "warehouse.json"
        self.script = self.root / "views.sql"
        self.parts = self.root / "parts"
        self.receipts = self.root / "receipts"  # As `parts/`, with a copy of each manifest.
        self.listings = self.root / "listings"
        self.staging = self.root / "staging"
        self.locks = self.root / "locks"
        self.damaged = self.root / "damaged"
        if self.root.is_file():
            raise WarehouseError(f"{self.root} is a file, and a warehouse is a folder.")
        if is_there(self.marker):
            self._check_format()

    def exists(self) -> bool:
        """Parts state their own format, so a copy that lacks the marker is still whole."""
        return self.marker.exists() or any(self.parts.glob(f"*/record/*/{MANIFEST}"))

    def run_names(self) -> list[str]:
        """A run is called what its folder is. One that is damaged or lost is still named."""
        names = {
            name
            for tree in (self.parts, self.receipts)
            for name in entries(tree)
            if not name.startswith("+") and entries(tree / name)
        }
        return sorted(names)

    def command(self, *words: str) -> str:
        """A command on this warehouse to suggest. It works as shown, from any folder."""
        return shlex.join([_program(), *words, "--warehouse", str(self.root)])

    def first_step(self) -> str:
        return f"There is no run in {self.root}. Start one with: {self.command('infer')}"

    def receipt(self, part: Path) -> Path:
        return self.receipts / part.relative_to(self.parts)

    def listing(self, owner: str) -> Path:
        return self.listings / f"{owner}.json"

    def _check_format(self) -> None:
        try:
            version = int(json.loads(self.marker.read_text())["format"])
        except ValueError, KeyError, TypeError:
            raise WarehouseError(
                f"{self.marker} does not name a warehouse format. If this is a warehouse, "
                "delete that file: the next job writes it again."
            ) from None
        if version > FORMAT:
            raise WarehouseError(
                f"The warehouse {self.root} has format {version}, and this depthlens reads up to "
                f"format {FORMAT}. Upgrade depthlens."
            )


def _program() -> str:
    """After `make install` it is in .venv, which is seldom on the PATH."""
    own = Path(sys.executable).with_name("depthlens")
    return str(own) if own.exists() and shutil.which("depthlens") != str(own) else "depthlens"


def is_there(path: Path) -> bool:
    """Unlike `Path.exists`, it does not take a failing disk or a lack of permission for absence."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    except OSError as error:
        raise WarehouseError(f"Cannot read {path}: {error.strerror}.") from None
    return True


def entries(folder: str | Path) -> list[str]:
    """The names in a folder, without those that file managers and archivers leave there."""
    try:
        names = os.listdir(folder)  # noqa: PTH208  Every query lists many, and Path is slower.
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        raise WarehouseError(f"Cannot read {folder}: {error.strerror}.") from None
    litter = ("__MACOSX", "Thumbs.db", "desktop.ini")
    return sorted(name for name in names if not name.startswith(".") and name not in litter)


def read_part(folder: Path, manifest: Path | None = None) -> Part:
    """`manifest` is a copy to read in place of the part's own."""
    manifest = manifest or folder / MANIFEST
    try:
        return _read_part(folder, manifest, stamp_of(manifest))
    except FileNotFoundError:
        raise UnreadablePart(f"is damaged: {MANIFEST} is missing") from None
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        raise UnreadablePart(f"is damaged: {MANIFEST} is unreadable") from None


@lru_cache(maxsize=50_000)
def _read_part(folder: Path, manifest: Path, stamp: Stamp) -> Part:
    fields = json.loads(manifest.read_bytes())
    return (parse_manifest if "checksum" in fields else format_1.parse_manifest)(folder, fields)
