"""One run's folder, as the jobs that fill it see it."""

import json
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from warehouse import WarehouseError
from warehouse.parts import PartWriter, find_damage, publish_folder
from warehouse.schemas import Table
from warehouse.store import Warehouse

SETTINGS, TOKENIZER = "settings.json", "tokenizer.json"


def check_name(name: str, what: str) -> str:
    """Names of runs and baselines become folder names."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise WarehouseError(
            f"{name!r} cannot name a {what}: use up to 100 letters, digits and . _ -, "
            "starting with a letter or digit."
        )
    return name


def run_names(warehouse: Warehouse) -> list[str]:
    return sorted(path.parent.name for path in warehouse.folder().glob(f"*/{SETTINGS}"))


class Run:
    def __init__(self, warehouse: Warehouse, name: str) -> None:
        self.warehouse, self.name = warehouse, check_name(name, "run")
        self.folder = warehouse.folder(name)

    @classmethod
    def find(cls, warehouse: Warehouse, name: str | None) -> "Run":
        """An existing run. The name may be left out when there is only one."""
        names = run_names(warehouse)
        if not names:
            raise WarehouseError(f"There is no run in {warehouse.root}. Start: depthlens infer")
        if name in names or (name is None and len(names) == 1):
            return cls(warehouse, name or names[0])
        problem = f"There is no run {name!r}" if name else "There are several runs"
        raise WarehouseError(f"{problem}. Name one of: {', '.join(names)}")

    def exists(self) -> bool:
        return (self.folder / SETTINGS).exists()

    def settings(self) -> dict[str, Any]:
        try:
            return json.loads((self.folder / SETTINGS).read_text())
        except ValueError:
            raise WarehouseError(f"{self.folder / SETTINGS} is damaged: it is not JSON.") from None

    def require(self, settings: Mapping[str, Any]) -> None:
        """Refuse to mix results that were made in different ways."""
        stored = self.settings()
        for key, value in settings.items():
            if stored[key] != value:
                raise WarehouseError(
                    f"Run {self.name!r} has {key} {stored[key]!r}, not {value!r}. "
                    "Repeat its settings, or start another run with --run NAME."
                )

    def create(self, settings: Mapping[str, Any]) -> None:
        """Claim the name. Of jobs that race for it, the first one's settings hold."""
        staged = self.warehouse.staging / uuid.uuid4().hex
        staged.mkdir()
        try:
            (staged / SETTINGS).write_text(json.dumps(dict(settings), indent=1))
            publish_folder(staged, self.folder)
        finally:
            shutil.rmtree(staged, ignore_errors=True)

    def parts(self, kind: str, language: str | None = None) -> list[Path]:
        return self.warehouse.parts(kind, self.name, f"{language}.*" if language else "*")

    def publish(self, part: PartWriter, name: str) -> bool:
        """A part that belongs to one language is named `LANGUAGE.anything`."""
        return part.publish(self.folder / part.kind / name)

    def rows(
        self, table: Table, language: str | None = None, columns: list[str] | None = None
    ) -> Iterator[dict[str, Any]]:
        for part in self.parts(table.kind, language):
            try:
                with pq.ParquetFile(part / table.filename) as file:
                    for batch in file.iter_batches(batch_size=64, columns=columns):
                        yield from batch.to_pylist()
            except (ValueError, OSError) as error:
                raise _damaged(part, find_damage(part, thorough=True) or str(error)) from None

    def tokenizer_json(self) -> str:
        return (self.folder / "record" / "0" / TOKENIZER).read_text(encoding="utf-8")

    def require_intact(self) -> None:
        for part, damage in self.warehouse.damaged_parts(self.name, thorough=False).items():
            raise _damaged(part, damage)

    @contextmanager
    def lock(self, subjects: Iterable[str], on_wait: Callable[[str], None]) -> Iterator[None]:
        """One writer per subject, mostly a language. The system frees a killed job's locks."""
        with ExitStack() as held:
            for subject in sorted(subjects):  # One order for all jobs, so none deadlock.
                lock = FileLock(self._locks() / f"{subject}.lock")
                try:
                    held.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    on_wait(subject)
                    held.enter_context(lock.acquire())
            yield

    def delete(self) -> None:
        def refuse(subject: str) -> None:
            raise WarehouseError(f"A job is writing {subject} into {self.name!r}. Stop it first.")

        with self.lock((path.stem for path in self._locks().glob("*.lock")), refuse):
            self.warehouse.remove(self.folder)

    def _locks(self) -> Path:
        return self.warehouse.root / "locks" / self.name


def _damaged(part: Path, damage: str) -> WarehouseError:
    return WarehouseError(
        f"The part {part} is damaged: {damage}. Set it aside with "
        "`depthlens runs check --set-aside`, then repeat this command to compute it again."
    )
