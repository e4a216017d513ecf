"""One run's folder, as the jobs that fill it see it."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Self

from warehouse import WarehouseError
from warehouse.layout import Warehouse
from warehouse.locks import locked
from warehouse.parts import Label
from warehouse.preparing import prepare
from warehouse.shelves import Shelf
from warehouse.staging import scratch_folder, sweep
from warehouse.writing import PartWriter


def check_name(name: str, what: str) -> str:
    """Names of runs become folder names, and those of baselines and tags file names."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise WarehouseError(
            f"{name!r} cannot name a {what}: use up to 100 letters, digits and . _ -, "
            "starting with a letter or digit."
        )
    return name


class StoredRun(Shelf):
    @classmethod
    def named(cls, warehouse: Warehouse, name: str) -> Self:
        """A run that may not exist yet."""
        return cls(warehouse, name if name in warehouse.run_names() else check_name(name, "run"))

    @classmethod
    def find(cls, warehouse: Warehouse, name: str | None) -> Self:
        """An existing run. The name may be left out when there is only one."""
        names = warehouse.run_names()
        if not names:
            raise WarehouseError(warehouse.first_step())
        if name in names or (name is None and len(names) == 1):
            return cls(warehouse, name or names[0])
        problem = f"There is no run {name!r}" if name else "There are several runs"
        raise WarehouseError(f"{problem}. Name one of: {', '.join(names)}")

    def publish(self, part: PartWriter, label: Label, name: str | None = None) -> None:
        """Every part carries the identity that the run's record gave."""
        if label.identity is None:
            label = replace(label, identity=self.contents().identity)
        if label.identity is None:
            raise WarehouseError(f"Run {self.name!r} was deleted while this job wrote into it.")
        super().publish(part, label, name)

    @contextmanager
    def writing(self, subjects: Iterable[str], on_wait: Callable[[str], None]) -> Iterator[None]:
        """One writer for each subject, which is mostly a language."""
        prepare(self.warehouse)
        with self._locked(subjects, on_wait):
            yield

    @contextmanager
    def _locked(self, subjects: Iterable[str], on_wait: Callable[[str], None]) -> Iterator[None]:
        with ExitStack() as held:
            for subject in sorted(subjects):  # One order for all jobs, so none deadlock.
                lock = self.warehouse.locks / self.name / f"{subject}.lock"
                held.enter_context(locked(lock, partial(on_wait, subject)))
            yield

    def delete(self) -> None:
        def refuse(subject: str) -> None:
            raise WarehouseError(f"A job is writing {subject} into {self.name!r}. Stop it first.")

        warehouse = self.warehouse
        subjects = [path.stem for path in (warehouse.locks / self.name).glob("*.lock")]
        with (
            self._locked(subjects, refuse),
            scratch_folder(warehouse.staging, _deleting(self.name)) as bin_folder,
        ):
            # The parts go last, so that a kill leaves a whole run or none.
            paths = [warehouse.receipts / self.name, warehouse.listing(self.name), self.folder]
            for number, path in enumerate(paths):
                if path.exists():
                    path.rename(bin_folder / str(number))


def finish_deleting(warehouse: Warehouse, name: str) -> bool:
    """Whether a killed `delete` had left some of that run on the disk."""
    return _deleting(name) in sweep(warehouse.staging) and name not in warehouse.run_names()


def _deleting(name: str) -> str:
    return f"deleting-{name}"
