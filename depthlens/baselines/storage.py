"""One language's n-gram parts in a run. All of them follow from its one training part."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from depthlens.baselines.training import Identities, TrainingSet
from inference.ngram import Counts, Settings
from ingest.selection import CodeFile
from warehouse import schemas
from warehouse.parts import PartWriter
from warehouse.runs import Run

ORIGIN, COUNTS = "origin.json", "counts.npz"
# Removed in this order, so that whenever a job stops, no part has outlived its training files.
KINDS = ("transfer", "baselines", "counts", "training")

Rows = Iterable[tuple[schemas.Table, dict[str, Any]]]


class Shelf:
    def __init__(self, run: Run, language: str) -> None:
        self.run, self.language = run, language

    def origin(self) -> dict[str, Any]:
        """How the training files were gathered, if any were."""
        parts = self.run.parts("training", self.language)
        return json.loads((parts[0] / ORIGIN).read_text()) if parts else {}

    def identities(self, table: schemas.Table) -> Identities:
        rows = self.run.rows(table, self.language, ["file_id", "repository", "path"])
        return Identities((row["file_id"], row["repository"], row["path"]) for row in rows)

    def trains_on(self, drawn: Identities) -> bool:
        """Whether a drawn file is a training file, or avoidably in the repository of one."""
        trained = self.identities(schemas.TRAINING_FILES)
        related = bool(trained.repositories & drawn.repositories)
        return trained.overlap(drawn) or (related and not self.origin().get("shares_repositories"))

    @cached_property
    def training(self) -> TrainingSet:
        splits = defaultdict(list)
        for row in self.run.rows(schemas.TRAINING_FILES, self.language):
            ids = np.array(row["token_ids"], np.int32)
            file = CodeFile(row["file_id"], row["path"], row["repository"], row["content"], ids)
            splits[row["split"]].append(file)
        return TrainingSet(splits["train"], splits["heldout"])

    def counts_order(self) -> int:
        parts = self.run.parts("counts", self.language)
        return int(parts[0].suffix.lstrip(".")) if parts else 0

    def counts(self) -> Counts:
        return Counts.load(self.run.parts("counts", self.language)[0] / COUNTS)

    def baselines(self) -> dict[str, Settings]:
        """The settings that each stored baseline was asked for with."""
        return {
            row["baseline"]: Settings(
                row["smoothing"], row["ngram_order"], row["k"] if row["k_given"] else None
            )
            for row in self.run.rows(schemas.NGRAM_BASELINES, self.language)
        }

    def covered(self, table: schemas.Table, key: str) -> dict[str, set[str]]:
        """The ids of the files that a table has scores for, by the value of its column `key`."""
        files = defaultdict(set)
        for row in self.run.rows(table, self.language, [key, "file_id"]):
            files[row[key]].add(row["file_id"])
        return files

    def replace_training(self, training: TrainingSet, origin: dict[str, Any]) -> None:
        rows = (
            (schemas.TRAINING_FILES, {**vars(file), "token_ids": file.token_ids[None], "split": to})
            for to, files in (("train", training.train), ("heldout", training.heldout))
            for file in files
        )
        with self._staged("training", "0", rows) as part:
            (part.folder / ORIGIN).write_text(json.dumps(origin))
            for kind in KINDS:
                self._remove(kind)
        self.training = training

    def replace_counts(self, counts: Counts, rows: Rows) -> None:
        with self._staged("counts", str(counts.order), rows) as part:
            with (part.folder / COUNTS).open("wb") as file:
                counts.save(file)
            self._remove("counts")

    def replace(self, kind: str, name: str, rows: Rows) -> None:
        with self._staged(kind, name, rows):
            self._remove(kind, name)

    @contextmanager
    def _staged(self, kind: str, name: str, rows: Rows) -> Iterator[PartWriter]:
        with self.run.warehouse.stage(kind) as part:
            for table, columns in rows:
                part.append(table, {"run": self.run.name, "language": self.language, **columns})
            yield part
            self.run.publish(part, f"{self.language}.{name}")

    def _remove(self, kind: str, name: str = "*") -> None:
        for part in self.run.warehouse.parts(kind, self.run.name, f"{self.language}.{name}"):
            self.run.warehouse.remove(part)
