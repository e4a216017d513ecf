"""The plan of a study: it finds its run by its settings, and draws files from a source."""

from dataclasses import dataclass, replace
from typing import Any, Self

from depthlens.errors import Error
from depthlens.instruments import Reading
from depthlens.job.draws import Stage, StagedDraw
from depthlens.job.plan import ANOTHER_RUN, Plan
from depthlens.progress import Progress
from depthlens.record import RunRecord
from depthlens.scoring.drawing import draw_from_source
from depthlens.settings import RunSettings
from depthlens.sources import open_code
from depthlens.study import Study
from ingest.languages import Language, choose_languages
from ingest.sources import Source, open_source
from ingest.tokens import Tokenizer
from warehouse import format_1
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun


@dataclass(frozen=True)
class StudyPlan(Plan):
    source: Source
    excluded: Source | None
    all_required: bool  # Otherwise a language that the source lacks is passed over.

    @classmethod
    def make(
        cls, warehouse: Warehouse, study: Study, languages: list[str], name: str | None
    ) -> Self:
        chosen = choose_languages(languages)
        source = open_code(study.source, study.settings)
        study, excluded = open_excluded(study)
        run, settings, reading = find_run(warehouse, study, source.name, name)
        record = RunRecord.read(run)
        if record and not record.finds_repositories:
            source = open_code(study.source, settings, find_repositories=False)
        return cls(
            run, settings, chosen, study.files, source, excluded, bool(languages), reading=reading
        )

    def check(self) -> None:
        super().check()
        for language in self.languages:
            sources = [draw["source"] for draw in self.draws(language) if draw["files_wanted"]]
            if sources and self.source.name not in sources:
                raise Error(
                    f"Run {self.run.name!r} has source {sources[-1]!r} for {language.label}, "
                    f"not {self.source.name!r}. {ANOTHER_RUN}"
                )

    def is_draw_due(self, language: Language) -> bool:
        draws = self.draws(language)
        if wanted_before := max((draw["files_wanted"] for draw in draws), default=0):
            return wanted_before < self.files
        return self.all_required or not self._is_known_empty(language, draws)

    def draw(
        self, stage: Stage, tokenizer: Tokenizer, fitted: list[str], progress: Progress
    ) -> list[StagedDraw]:
        draws = [
            draw_from_source(self, language, stage(), tokenizer, fitted, progress)
            for language in filter(self.is_draw_due, self.languages)
        ]
        empty = [draw.summary for draw in draws if not draw.label.files_so_far]
        if empty and (self.all_required or len(empty) == len(self.languages)):
            raise Error(
                f"{self.source.name} has no usable file. {' '.join(empty)} "
                "Give another --source or --lang, or a lower --min-context."
            )
        return draws

    def changed_languages(self) -> list[Language]:
        """Those whose files in the source are no longer as they were drawn."""
        return [language for language in self.languages if self._has_changed(language)]

    def _has_changed(self, language: Language) -> bool:
        own = [
            d for d in self.draws(language) if d["files_wanted"] and d["source"] == self.source.name
        ]
        return bool(own) and own[-1]["source_stamp"] != self.source.stamp(language)

    def _is_known_empty(self, language: Language, draws: list[dict[str, Any]]) -> bool:
        name, stamp = self.source.name, self.source.stamp(language)
        found_empty = any((draw["source"], draw["source_stamp"]) == (name, stamp) for draw in draws)
        return found_empty or format_1.was_found_empty(self.run.folder, language.name, name, stamp)


def open_excluded(study: Study) -> tuple[Study, Source | None]:
    """The study gets that source's name, which is free of passwords."""
    if not study.settings.exclude:
        return study, None
    excluded = open_source(study.settings.exclude)
    return replace(study, settings=replace(study.settings, exclude=excluded.name)), excluded


def find_run(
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
