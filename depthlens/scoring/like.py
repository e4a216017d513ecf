"""The plan of `--like RUN`: it takes that run's stored files, and the bytes that it scored."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from depthlens.errors import Error
from depthlens.job.draws import Stage, StagedDraw
from depthlens.job.plan import ANOTHER_RUN, Plan, drawn_languages, latest_draws
from depthlens.job.work import DrawnFile
from depthlens.progress import Progress
from depthlens.record import RunRecord, tokenizer_of
from depthlens.scoring.drawing import DrawWriter, reasons_to_exclude, seeded_targets
from depthlens.scoring.plan import find_run, open_excluded
from depthlens.settings import RunSettings
from depthlens.study import Study
from ingest.files import prepare
from ingest.languages import Language
from ingest.selection import NOT_SPELT, CodeFile
from ingest.sources import RawFile, Skipped, Source
from ingest.summary import summarise
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.checksums import digest_of
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun


@dataclass(frozen=True)
class LikePlan(Plan):
    """The run gets its own copy of the files, so that it stands alone once it has begun."""

    pattern: StoredRun
    excluded: Source | None

    @classmethod
    def make(
        cls,
        warehouse: Warehouse,
        pattern: StoredRun,
        study: Study,
        languages: list[str],
        name: str | None,
    ) -> Self:
        pattern.require_intact("draws", "tags")
        record, excluded = RunRecord.of(pattern), None
        _require_same_cleaning(pattern.name, record.settings, study.settings)
        if study.settings.exclude != record.settings.exclude:  # Otherwise those files are gone.
            study, excluded = open_excluded(study)
        like = _slicing(record, study.settings)
        study = replace(study, settings=replace(study.settings, like=like))
        run, settings, reading = find_run(warehouse, study, f"like-{pattern.name}", name)
        chosen = drawn_languages(pattern, languages)
        return cls(run, settings, chosen, study.files, pattern, excluded, reading=reading)

    def with_source(self, source: Source) -> LikePlan:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return LikePlanWithSource(**own, source=source)

    def check(self) -> None:
        stored = RunRecord.read(self.run)
        if stored and (stored.settings.like != self.settings.like or self._has_other_files()):
            raise Error(
                f"Run {self.run.name!r} exists, and does not score the text of "
                f"{self.pattern.name!r} in this way. {ANOTHER_RUN}"
            )
        super().check()

    def is_draw_due(self, language: Language) -> bool:
        wanted_before = max((draw["files_wanted"] for draw in self.draws(language)), default=0)
        return wanted_before < self._files_on_offer(language)

    def draw(
        self, stage: Stage, tokenizer: Tokenizer, fitted: list[str], progress: Progress
    ) -> list[StagedDraw]:
        draws = [
            self._copy(language, DrawWriter(self, language, stage()), tokenizer, fitted)
            for language in filter(self.is_draw_due, self.languages)
        ]
        empty = [draw.summary for draw in draws if not draw.label.files_so_far]
        if len(empty) == len(self.languages):
            raise Error(f"No file of run {self.pattern.name!r} can be used. {' '.join(empty)}")
        return draws

    def _copy(
        self, language: Language, draw: DrawWriter, tokenizer: Tokenizer, fitted: list[str]
    ) -> StagedDraw:
        origin, skipped = latest_draws(self.pattern)[language.name], []
        exclude = reasons_to_exclude(fitted, self.excluded, language)
        for file, targets in self._new_files(language, draw.earlier):
            ids = tokenizer.encode([file.content])[0]
            if known := self._ids_of(file, language) & exclude.keys():
                skipped.append(Skipped(file.path, exclude[min(known)]))
            elif not tokenizer.spells(file.content, ids):
                skipped.append(Skipped(file.path, NOT_SPELT))
            elif own := self._within_bytes(file, targets, tokenizer.offsets(file.content, ids)):
                draw.add(replace(file, token_ids=ids), own)
            else:
                skipped.append(Skipped(file.path, "too short: no token begins in its slice"))
        summary = summarise(len(draw.file_ids), len(draw.earlier), skipped)
        skipped += self._skipped_before(language, origin["draw_id"])
        summary = f"From run {self.pattern.name}. {summary}"
        return draw.finish(origin, self._files_on_offer(language), skipped, summary)

    def _new_files(
        self, language: Language, earlier: list[tuple[str, str]]
    ) -> Iterator[tuple[CodeFile, range]]:
        """With their targets, in the pattern's tokens."""
        held = {file_id for file_id, _ in earlier}
        for row in islice(self.pattern.rows(schemas.DRAWN_FILES, language.name), self.files):
            if row["file_id"] not in held:
                described = ("file_id", "path", "repository", "content", "token_ids")
                file = CodeFile(**{key: row[key] for key in described}, tags=tuple(row["tags"]))
                yield file, self._targets(file, row)

    def _targets(self, file: CodeFile, row: DrawnFile) -> range:
        theirs, ours = self._pattern_settings, self.settings
        if _moves_slices(theirs, ours):
            return seeded_targets(file, ours)
        first = row["slice_start"] + theirs.least_context
        count = row["targets"] if ours.predictions == theirs.predictions else ours.predictions
        return range(first, min(first + count, len(file.token_ids)))

    def _within_bytes(self, file: CodeFile, targets: range, offsets: np.ndarray) -> range:
        """Of the tokens with these offsets, those that begin within the bytes of the targets."""
        theirs = self._pattern_tokenizer.offsets(file.content, file.token_ids)
        if not targets or np.array_equal(theirs, offsets):
            return targets
        first, stop = np.searchsorted(offsets[:-1], theirs[[targets.start, targets.stop]])
        return range(max(1, first), stop)  # Nothing predicts a file's first token.

    def _ids_of(self, file: CodeFile, language: Language) -> set[str]:
        """A lens or an excluded source knows a file by its text without comments."""
        if not self.settings.keep_comments:
            return {file.file_id}
        cleaned = prepare(RawFile(file.path, file.content), language, keep_comments=False)
        return {file.file_id} | (set() if isinstance(cleaned, Skipped) else {cleaned.file_id})

    def _skipped_before(self, language: Language, draw_id: str) -> list[Skipped]:
        """All that the source held, and that this run never looks at."""
        rows = self.pattern.rows(schemas.SKIPPED_FILES, language.name)
        drawn = self.pattern.rows(schemas.DRAWN_FILES, language.name, ["path"])
        return [
            *(Skipped(row["path"], row["reason"]) for row in rows if row["draw_id"] == draw_id),
            *(Skipped(row["path"], "not drawn") for row in islice(drawn, self.files, None)),
        ]

    def _files_on_offer(self, language: Language) -> int:
        return min(self.files, len(self.pattern.contents()["draws"].keys(language.name)))

    def _has_other_files(self) -> bool:
        """The pattern's name may since have gone to another run, whose files must not be added."""
        ours, theirs = self.run.contents()["draws"], self.pattern.contents()["draws"]
        growing = [language.name for language in filter(self.is_draw_due, self.languages)]
        has_strangers = any(ours.keys(name) - theirs.keys(name) for name in growing)
        return has_strangers or not have_same_sources(self.run, self.pattern)

    @cached_property
    def _pattern_settings(self) -> RunSettings:
        return RunRecord.of(self.pattern).settings

    @cached_property
    def _pattern_tokenizer(self) -> Tokenizer:
        return tokenizer_of(self.pattern)


@dataclass(frozen=True)
class LikePlanWithSource(LikePlan):
    """A wide model's `--lens auto` takes more text from there, as the pattern's lens did."""

    source: Source


def have_same_sources(run: StoredRun, other: StoredRun) -> bool:
    """In the languages that both have."""
    ours, theirs = latest_draws(run), latest_draws(other)
    return all(ours[name]["source"] == theirs[name]["source"] for name in ours.keys() & theirs)


def _moves_slices(theirs: RunSettings, ours: RunSettings) -> bool:
    """A smaller context lowers `min_context` by itself, and keeps the targets."""
    kept_least = min(theirs.least_context, ours.context)
    return ours.seed != theirs.seed or ours.least_context != kept_least


def _slicing(pattern: RunRecord, ours: RunSettings) -> str:
    theirs = pattern.settings
    if ours.predictions == theirs.predictions and not _moves_slices(theirs, ours):
        return pattern.slicing
    return digest_of([pattern.slicing, ours.seed, ours.least_context, ours.predictions])[:12]


def _require_same_cleaning(name: str, theirs: RunSettings, ours: RunSettings) -> None:
    if (ours.keep_comments, ours.columns) != (theirs.keep_comments, theirs.columns):
        raise Error(
            f"Run {name!r} has stored its files as it read and cleaned them. To change --column "
            "or --keep-comments, give a --source as well."
        )
