"""Which run a study fills, and what that run still lacks. It needs no torch and writes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from depthlens.errors import Error
from depthlens.instruments import Reading, folder_stamp
from depthlens.job.work import DrawnFile, Work
from depthlens.record import RunRecord, is_elsewhere, require_equal
from depthlens.settings import RunSettings
from depthlens.sources import open_code
from depthlens.study import Study
from ingest.languages import Language, choose_languages
from ingest.sources import Source, open_source
from warehouse import format_1, schemas
from warehouse.contents import RECORD_AGAIN
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun

ANOTHER_RUN = "Repeat its settings, or start another run with --run NAME."


@dataclass(frozen=True)
class Plan:
    run: StoredRun
    settings: RunSettings
    source: Source
    excluded: Source | None
    languages: list[Language]
    files: int
    all_required: bool  # Otherwise a language that the source lacks is passed over.
    reading: Reading | None  # Where the tokenizer had to be loaded to find the run.

    @classmethod
    def make(
        cls, warehouse: Warehouse, study: Study, languages: list[str], name: str | None
    ) -> Self:
        chosen = choose_languages(languages)
        source = open_code(study.source, study.settings)
        excluded = open_source(study.settings.exclude) if study.settings.exclude else None
        if excluded:  # Its name is free of passwords.
            study = replace(study, settings=replace(study.settings, exclude=excluded.name))
        run, settings, reading = _find_run(warehouse, study, source.name, name)
        record = RunRecord.read(run)
        if record and not record.finds_repositories:
            source = open_code(study.source, settings, find_repositories=False)
        return cls(run, settings, source, excluded, chosen, study.files, bool(languages), reading)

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
            require_equal(self.run.name, stored, wanted, ANOTHER_RUN)
        for language in self.languages:
            sources = [draw["source"] for draw in self.draws(language) if draw["files_wanted"]]
            if sources and self.source.name not in sources:
                raise Error(
                    f"Run {self.run.name!r} has source {sources[-1]!r} for {language.label}, "
                    f"not {self.source.name!r}. {ANOTHER_RUN}"
                )

    def is_done(self, work: Work) -> bool:
        return not any(map(self.is_draw_due, self.languages)) and not self.needs_model(work)

    def needs_model(self, work: Work) -> bool:
        """To compute, or to see whether a folder that was saved over still has the same weights."""
        record = RunRecord.read(self.run)
        if record is None or not self.run.contents()["record"].shares:
            return True
        return record.folders != folder_stamp(self.settings) or self.targets_left(work) > 0

    def is_draw_due(self, language: Language) -> bool:
        draws = self.draws(language)
        if wanted_before := max((draw["files_wanted"] for draw in draws), default=0):
            return wanted_before < self.files
        return self.all_required or not self._is_known_empty(language, draws)

    def changed_languages(self) -> list[Language]:
        """Those whose files in the source are no longer as they were drawn."""
        return [language for language in self.languages if self._has_changed(language)]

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
        done = contents[work.kind].keys(language.name)
        if contents["draws"].keys(language.name) - done:
            wanted = islice(self.drawn_files(language, columns), self.files)
            yield from (file for file in wanted if file["file_id"] not in done)

    def targets_left(self, work: Work) -> int:
        return sum(
            file["targets"]
            for language in self.languages
            for file in self.files_left(work, language, ["file_id", "targets"])
        )

    def _rows(
        self, table: schemas.StoredTable, language: Language, columns: Sequence[str] = ()
    ) -> Iterator[dict[str, Any]]:
        """Also where the record was set aside, which this job is to write again."""
        shares = self.run.contents()[table.kind].of(language.name)
        return self.run.rows_of(table, shares, columns)

    def _has_changed(self, language: Language) -> bool:
        own = [
            d for d in self.draws(language) if d["files_wanted"] and d["source"] == self.source.name
        ]
        return bool(own) and own[-1]["source_stamp"] != self.source.stamp(language)

    def _is_known_empty(self, language: Language, draws: list[dict[str, Any]]) -> bool:
        name, stamp = self.source.name, self.source.stamp(language)
        found_empty = any((draw["source"], draw["source_stamp"]) == (name, stamp) for draw in draws)
        return found_empty or format_1.was_found_empty(self.run.folder, language.name, name, stamp)


def _find_run(
    warehouse: Warehouse, study: Study, source_name: str, name: str | None
) -> tuple[StoredRun, RunSettings, Reading | None]:
    """With `--bos auto`, a stored run knows what its tokenizer does, so none has to be loaded."""

    def run_for(settings: RunSettings) -> StoredRun:
        return StoredRun.named(warehouse, settings.run_name(source_name) if name is None else name)

    if study.bos != "auto":
        return run_for(study.settings), study.settings, None
    for start_token in (True, False) if study.settings.context > 1 else (False,):
        settings = replace(study.settings, start_token=start_token)
        record = RunRecord.read(run_for(settings))
        # Runs that never asked their tokenizer had no start token, and go on with none.
        if record and bool(record.tokenizer_adds_start_token) == start_token:
            return run_for(settings), settings, None
    reading = Reading.load(study.settings, study.bos)
    settings = replace(study.settings, start_token=reading.start_token is not None)
    return run_for(settings), settings, reading
