"""One language's n-gram parts in a run. Each says which training files it follows from.

New training files are published last, after all that follows from them. Until then the earlier
baselines count, so a job that is killed loses none, and its repeat finds what it had done.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depthlens.baselines.training import Identities, TrainingSet
from inference.ngram import Counts, NgramSettings
from ingest.selection import CodeFile
from warehouse import schemas
from warehouse.contents import Share
from warehouse.parts import Label, Part
from warehouse.runs import StoredRun
from warehouse.upgrades import FORMAT

ORIGIN, COUNTS = "origin.json", "counts.npz"
KINDS = ("training", "counts", "baselines", "transfer", "ngram_completions")

type TableRows = Iterable[tuple[schemas.StoredTable, dict[str, Any]]]


@dataclass(frozen=True)
class NgramParts:
    run: StoredRun
    language: str
    training: str | None  # A digest of the training files.

    @classmethod
    def current(cls, run: StoredRun, language: str) -> NgramParts:
        shares = run.shares(schemas.TRAINING_FILES, language)
        return cls(run, language, shares[0].part.label.training if shares else None)

    def origin(self) -> dict[str, Any]:
        """How the current training files were gathered, if any were."""
        path = self.run.file("training", self.language, ORIGIN, self.language)
        return json.loads(path.read_text()) if path else {}

    def identities(self, table: schemas.StoredTable) -> Identities:
        rows = self.run.rows(table, self.language, ["file_id", "repository", "path"])
        return Identities((row["file_id"], row["repository"], row["path"]) for row in rows)

    def training_set(self) -> TrainingSet:
        splits = defaultdict(list)
        columns = ["split", "file_id", "path", "repository", "content", "token_ids"]
        for row in self.run.rows(schemas.TRAINING_FILES, self.language, columns):
            splits[row.pop("split")].append(CodeFile(**row))
        return TrainingSet(splits["train"], splits["heldout"])

    def counts(self) -> Counts | None:
        parts = self._parts("counts")
        return Counts.load(parts[0].folder / COUNTS) if parts else None

    def has_counts(self) -> bool:
        return bool(self._parts("counts"))

    def baselines(self) -> dict[str, NgramSettings]:
        """The settings that each was asked for with. They outlive training files set aside."""
        holding = self.run.contents()["baselines"]
        shares = holding.of(self.language) or [Share(part) for part in self._sound(holding.waiting)]
        return {
            row["baseline"]: NgramSettings(
                row["smoothing"], row["ngram_order"], row["k"] if row["k_given"] else None
            )
            for row in self.run.rows_of(schemas.NGRAM_BASELINES, shares)
        }

    def tuned_baselines(self) -> dict[str, NgramSettings]:
        """The settings that each was scored with."""
        return {
            row["baseline"]: NgramSettings(
                row["smoothing"], row["ngram_order"], row["k"], tuple(row["weights"])
            )
            for row in self.run.rows(schemas.NGRAM_BASELINES, self.language)
        }

    def covered(self, table: schemas.StoredTable, key: str) -> dict[str, set[str]]:
        """The ids of the files that a table has scores for, by the value of its column `key`."""
        shares = [Share(part) for part in self._parts(table.kind) if part.version == FORMAT]
        files = defaultdict(set)
        for row in self.run.rows_of(table, shares, [key, "file_id"]):
            files[row[key]].add(row["file_id"])
        return files

    def publish_training(self, training: TrainingSet, origin: dict[str, Any]) -> None:
        rows = (
            (schemas.TRAINING_FILES, {**vars(file), "token_ids": file.token_ids[None], "split": to})
            for to, files in (("train", training.train), ("heldout", training.heldout))
            for file in files
        )
        self.publish("training", self.language, rows, {ORIGIN: json.dumps(origin)})

    def publish(
        self, kind: str, key: str, rows: TableRows, files: dict[str, str | Counts] | None = None
    ) -> None:
        with self.run.stage(kind) as part:
            for table, columns in rows:
                part.append(table, {"run": self.run.name, "language": self.language, **columns})
            for name, content in (files or {}).items():
                _write(part.folder / name, content)
            self.run.publish(part, Label(self.language, (key,), training=self.training))

    def remove_outdated(self) -> None:
        contents = self.run.contents()
        outdated = [
            part.folder
            for kind in reversed(KINDS)
            for part in [*contents[kind].replaced, *contents[kind].waiting]
            if part.label.language == self.language
        ]
        self.run.remove(outdated)

    def _parts(self, kind: str) -> list[Part]:
        """The newest for each key, among those that follow from these training files."""
        parts = [p for p in self.run.contents()[kind].parts if p.label.training == self.training]
        oldest_first = sorted(self._sound(parts), key=lambda part: part.written)
        return list({part.keys: part for part in oldest_first}.values())

    def _sound(self, parts: list[Part]) -> list[Part]:
        return [p for p in parts if p.label.language == self.language and not p.find_damage()]


def _write(path: Path, content: str | Counts) -> None:
    if isinstance(content, str):
        path.write_text(content)
    else:
        with path.open("wb") as file:
            content.save(file)
