"""Draws are stored before any scoring, so a resumed job needs nothing from its source."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from depthlens import UsageError
from depthlens.cli.terminal import progress_bar
from depthlens.study import Study
from ingest.languages import Language
from ingest.selection import Pool, Skipped, slice_start
from ingest.sources import Source
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.parts import PartWriter
from warehouse.runs import Run

ALREADY_DRAWN = "already drawn"
# Parts without tables. Each says that a source, as it then was, had nothing in a language.
ABSENCES = "absences"


class NoUsableFile(UsageError):
    pass


def open_pool(source: Source, language: Language, seed: int) -> Pool:
    with progress_bar(f"Reading {language.label}", "files") as bar:
        return Pool(source, language, seed, progress=lambda _: bar.update())


class Drawing:
    """One language of one run."""

    def __init__(self, run: Run, language: Language, source: Source, study: Study) -> None:
        self.run, self.language, self._source, self._study = run, language, source, study

    def latest(self) -> dict[str, Any] | None:
        draws = self.run.rows(schemas.DRAWS, self.language.name)
        latest = max(draws, key=lambda row: row["draw"], default=None)
        if latest and latest["source"] != self._source.name:
            raise UsageError(
                f"Run {self.run.name!r} has source {latest['source']!r} for {self.language.label}, "
                f"not {self._source.name!r}. Repeat its settings, or use another --run NAME."
            )
        return latest

    def is_due(self) -> bool:
        latest = self.latest()
        if latest is None or latest["files_wanted"] < self._study.files:
            return True
        return self._free_number() < latest["draw"]  # A damaged draw was set aside.

    def absence(self) -> str:
        state = repr((self._source.name, self._source.stamp(self.language)))
        return f"{self.language.name}.{hashlib.sha256(state.encode()).hexdigest()[:12]}"

    def is_absent(self) -> bool:
        known = [part.name for part in self.run.parts(ABSENCES, self.language.name)]
        return bool(known) and self.absence() in known and self.latest() is None

    def source_changed(self) -> bool:
        latest = self.latest()
        return latest is not None and latest["source_stamp"] != self._source.stamp(self.language)

    def unscored(self, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
        """Rows of `drawn_files`, among the first `files` drawn."""
        name = self.language.name
        scored = {row["file_id"] for row in self.run.rows(schemas.SCORED_FILES, name, ["file_id"])}
        drawn = islice(self.run.rows(schemas.DRAWN_FILES, name, columns), self._study.files)
        return (row for row in drawn if row["file_id"] not in scored)

    def targets_left(self) -> int:
        return sum(row["targets"] for row in self.unscored(["file_id", "targets"]))

    def stage(self, part: PartWriter, tokenizer: Tokenizer, fitted: Mapping[str, str]) -> str:
        """Draw the files that are still wanted into `part`, and return the name to publish."""
        study, source, name = self._study, self._source, self.language.name
        earlier = list(self.run.rows(schemas.DRAWN_FILES, name, ["file_id", "path", "repository"]))
        exclude = {**fitted, **{row["file_id"]: ALREADY_DRAWN for row in earlier}}
        # Where a repository is named, paths repeat between repositories.
        paths = [row["path"] for row in earlier if not row["repository"]]
        edited = dict.fromkeys(paths, "an earlier version is in the run")
        number = self._free_number()
        files = max(
            [study.files, *(row["files_wanted"] for row in self.run.rows(schemas.DRAWS, name))]
        )
        key, count = {"run": self.run.name, "language": name, "draw": number}, 0
        with open_pool(source, self.language, study.seed) as pool:
            wanted = files - len(earlier)
            for file in pool.draw(tokenizer, wanted, study.context, exclude, edited):
                row = vars(file) | {
                    "token_ids": [file.token_ids],
                    "slice_start": slice_start(file, study.seed, study.context, study.predictions),
                    "targets": min(study.predictions, len(file.token_ids) - study.context),
                }
                part.append(schemas.DRAWN_FILES, key | row)
                count += 1
            skipped = [file for file in pool.skipped() if file.reason != ALREADY_DRAWN]
        if not count and not earlier:
            raise NoUsableFile(f"{self.language.label}: {_summarise(skipped)}")
        reasons = {"path": [f.path for f in skipped], "reason": [f.reason for f in skipped]}
        part.append(schemas.SKIPPED_FILES, key | reasons)
        record = {
            "label": self.language.label,
            "source": source.name,
            "source_revision": source.revision,
            "source_stamp": source.stamp(self.language),
            "files_wanted": files,
            "files_drawn": count,
            "drawn_at": datetime.now(UTC),
        }
        part.append(schemas.DRAWS, key | record)
        return f"{name}.{number:04}"

    def _free_number(self) -> int:
        taken = {row["draw"] for row in self.run.rows(schemas.DRAWS, self.language.name)}
        return min(set(range(1, len(taken) + 2)) - taken)


def _summarise(skipped: list[Skipped]) -> str:
    reasons = Counter(re.sub("^duplicate of .*", "duplicate", file.reason) for file in skipped)
    return ", ".join(f"{count} {reason}" for reason, count in reasons.most_common(4)) or "no file"
