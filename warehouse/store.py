"""The warehouse folder: `parts/OWNER/KIND/PART/TABLE.parquet`, where an owner is mostly a run."""

import json
import os
import shutil
import time
import uuid
from pathlib import Path

from warehouse import WarehouseError
from warehouse.parts import PartWriter, find_damage
from warehouse.schemas import FORMAT, TABLES, Table
from warehouse.views import portable_script

# No run can have these names. EMPTY holds a part without rows of every kind, because a glob
# that matches nothing is an error in DuckDB. It sorts first, so column types come from it.
EMPTY, LENSES = "+empty", "+lenses"
OWN_NAMES = ("parts", "staging", "locks", "damaged", "views.sql")
ABANDONED_AFTER_SECONDS = 3 * 24 * 3600


class Warehouse:
    def __init__(self, root: str | Path | None = None) -> None:
        root = root or os.environ.get("DEPTHLENS_WAREHOUSE") or "data"
        self.root = Path(root).expanduser().absolute()
        self.staging = self.root / "staging"
        self._marker = self.root / "warehouse.json"
        if self.root.is_file():
            raise WarehouseError(f"{self.root} is a file, and a warehouse is a folder.")
        if self.exists():
            self._check_format()

    def exists(self) -> bool:
        return self._marker.exists()

    def prepare(self) -> None:
        """Get ready for writing. Any number of jobs may do this at once."""
        self._claim()
        self.staging.mkdir(exist_ok=True)
        for kind in {table.kind for table in TABLES.values()}:
            if not self.parts(kind, EMPTY):
                with self.stage(kind) as part:
                    part.publish(self.folder(EMPTY, kind, "0"))
        self._replace(self.root / "views.sql", portable_script())
        for leftover in self.staging.iterdir():
            if _is_abandoned(leftover):
                shutil.rmtree(leftover, ignore_errors=True)

    def folder(self, *names: str) -> Path:
        return self.root.joinpath("parts", *names)

    def parts(self, kind: str = "*", owner: str = "*", name: str = "*") -> list[Path]:
        found = self.folder().glob(f"{owner}/{kind}/{name}")
        return sorted(path for path in found if path.is_dir())

    def files(self, table: Table) -> list[Path]:
        return [part / table.filename for part in self.parts(table.kind)]

    def stage(self, kind: str) -> PartWriter:
        return PartWriter(self.staging, kind)

    def damaged_parts(self, owner: str = "*", *, thorough: bool) -> dict[Path, str]:
        found = {part: find_damage(part, thorough=thorough) for part in self.parts(owner=owner)}
        return {part: damage for part, damage in found.items() if damage}

    def set_aside(self, part: Path) -> Path:
        """Take a part out of the views without destroying it."""
        name = ".".join([*part.relative_to(self.folder()).parts, uuid.uuid4().hex[:6]])
        (self.root / "damaged").mkdir(exist_ok=True)
        return part.rename(self.root / "damaged" / name)

    def remove(self, folder: Path) -> None:
        """Readers see all of the folder or none of it."""
        self.staging.mkdir(exist_ok=True)
        shutil.rmtree(folder.rename(self.staging / uuid.uuid4().hex))

    def _claim(self) -> None:
        """`data/` is a common name, so the folder may hold someone's own files."""
        taken = [name for name in OWN_NAMES if (self.root / name).exists()]
        if (
            taken and not self.exists()
        ):  # In this order, as a job beside us writes the marker first.
            raise WarehouseError(
                f"{self.root} is not a warehouse, and has a {taken[0]} of its own. "
                "Give another --warehouse DIR."
            )
        self.root.mkdir(parents=True, exist_ok=True)
        self._replace(self._marker, json.dumps({"format": FORMAT}) + "\n")

    def _check_format(self) -> None:
        try:
            version = int(json.loads(self._marker.read_text())["format"])
        except (ValueError, KeyError, TypeError):
            raise WarehouseError(f"{self._marker} does not name a warehouse format.") from None
        if version > FORMAT:
            raise WarehouseError(
                f"The warehouse {self.root} has format {version}, and this depthlens reads up to "
                f"format {FORMAT}. Upgrade depthlens."
            )

    def _replace(self, path: Path, text: str) -> None:
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            temporary = path.with_name(f".{uuid.uuid4().hex}")
            try:
                with temporary.open("w", encoding="utf-8") as file:
                    file.write(text)
                    file.flush()
                    os.fsync(file.fileno())
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)


def _is_abandoned(staged: Path) -> bool:
    try:
        return time.time() - staged.stat().st_mtime > ABANDONED_AFTER_SECONDS
    except FileNotFoundError:  # Its job published it just now.
        return False
