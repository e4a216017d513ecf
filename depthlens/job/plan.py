"""Which run a job fills, and what that run still lacks. It needs no torch and writes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from depthlens.errors import Error
from depthlens.instruments import Reading, folder_stamp
from depthlens.job.draws import Stage, StagedDraw
from depthlens.job.work import DrawnFile, Work
from depthlens.progress import Progress
from depthlens.record import RunRecord, is_elsewhere, require_equal
from depthlens.settings import RunSettings
from ingest.languages import Language, choose_languages
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.contents import RECORD_AGAIN
from warehouse.runs import StoredRun

ANOTHER_RUN = "Repeat its settings, or start another run with --run NAME."


@dataclass(frozen=True)
class Plan:
    """For files that the run has drawn already. Subclasses get new ones from somewhere."""

    run: StoredRun
    settings: RunSettings
    languages: list[Language]
    files: int
    # Where the tokenizer had to be loaded to find the run.
    reading: Reading | None = field(default=None, kw_only=True)

    @staticmethod
    def of_scored(run: StoredRun, languages: list[str], files: int) -> Plan:
        """For more work on the first `files` files of each language, which must be scored."""
        plan = Plan(run, RunRecord.of(run).settings, drawn_languages(run, languages), files)
        plan.check()
        for language in plan.languages:
            first = {f["file_id"] for f in islice(plan.drawn_files(language, ["file_id"]), files)}
            if first - run.contents()["scores"].keys(language.name):
                raise Error(
                    f"Run {run.name!r} has not scored its first {len(first)} {language.label} "
                    "files yet. Repeat the command that began it."
                )
        return plan

    def check(self) -> None:
        """Refuse to add to a damaged run, or to mix results that were made in different ways."""
        for fault in self.run.faults():
            if fault.remedy != RECORD_AGAIN:  # This job writes it.
                raise Error(str(fault))
        if record := RunRecord.read(self.run):
            stored, wanted = asdict(record.settings), asdict(self.settings)
            for place in ("model", "lens", "tokenizer"):  # Fingerprints will tell.
                if is_elsewhere(stored[place]) and Path(wanted[place] or "").is_absolute():
                    stored[place] = wanted[place]
            require_equal(self.run.name, stored, wanted, self.advice)

    @property
    def advice(self) -> str:
        """For when the run was made in another way."""
        return ANOTHER_RUN

    def origin(self) -> tuple[StoredRun, RunRecord] | None:
        """The run that has the tokenizer and lens, and the record that this job must keep to."""
        record = RunRecord.read(self.run)
        return (self.run, record) if record else None

    def is_draw_due(self, language: Language) -> bool:
        return False

    def draw(
        self, stage: Stage, tokenizer: Tokenizer, fitted: list[str], progress: Progress
    ) -> list[StagedDraw]:
        """Those that are due."""
        return []

    def is_done(self, work: Work) -> bool:
        return not any(map(self.is_draw_due, self.languages)) and not self.needs_model(work)

    def needs_model(self, work: Work) -> bool:
        """To compute, or to see whether a folder that was saved over still has the same weights."""
        record = RunRecord.read(self.run)
        if record is None or not self.run.contents()["record"].shares:
            return True
        return record.folders != folder_stamp(self.settings) or self.targets_left(work) > 0

    def draws(self, language: Language) -> list[dict[str, Any]]:
        return list(self._rows(schemas.DRAWS, language))

    def drawn_files(self, language: Language, columns: Sequence[str] = ()) -> Iterator[DrawnFile]:
        """In the order in which they were drawn."""
        return self._rows(schemas.DRAWN_FILES, language, columns)

    def files_left(
        self, work: Work, language: Language, columns: Sequence[str] = ()
    ) -> Iterator[DrawnFile]:
        """Among the first `files` drawn."""
        contents = self.run.contents()
        done = contents[work.kind].keys_like(work.label(language))
        if contents["draws"].keys(language.name) - done:
            wanted = islice(self.drawn_files(language, columns), self.files)
            yield from (file for file in wanted if file["file_id"] not in done)

    def targets_left(self, work: Work) -> int:
        return sum(
            work.targets_of(file)
            for language in self.languages
            for file in self.files_left(work, language, ["file_id", "slice_start", "targets"])
        )

    def _rows(
        self, table: schemas.StoredTable, language: Language, columns: Sequence[str] = ()
    ) -> Iterator[dict[str, Any]]:
        """Also where the record was set aside, which this job is to write again."""
        shares = self.run.contents()[table.kind].of(language.name)
        return self.run.rows_of(table, shares, columns)


def drawn_languages(run: StoredRun, names: list[str]) -> list[Language]:
    """Those named, or else all in which the run has files."""
    shares = run.shares(schemas.DRAWN_FILES)
    drawn = sorted({share.part.label.language for share in shares if share.keys})
    if not drawn:
        raise Error(f"Run {run.name!r} has no files yet. Repeat the command that began it.")
    chosen = choose_languages(names or drawn)
    for language in chosen:
        if language.name not in drawn:
            raise Error(f"Run {run.name!r} has no {language.label}. It has: {', '.join(drawn)}")
    return chosen


def latest_draws(run: StoredRun) -> dict[str, dict[str, Any]]:
    """By language, the row of the draw that went furthest, if that found any file."""
    draws = [draw for draw in run.rows(schemas.DRAWS) if draw["files_wanted"]]
    return {d["language"]: d for d in sorted(draws, key=lambda d: (d["files_wanted"], d["draw"]))}
