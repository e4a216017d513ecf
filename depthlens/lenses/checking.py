"""`lens check`: a report card, on files that the lens was not fitted on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import pyarrow as pa

from depthlens.errors import Error
from depthlens.instruments import Instruments, Reading
from depthlens.lenses.cards import CheckedText, store_cards
from depthlens.lenses.choosing import fitted_files
from depthlens.lenses.excerpts import ExcerptChooser
from depthlens.progress import Progress
from depthlens.record import RunRecord
from depthlens.settings import RunSettings
from depthlens.sources import open_code
from depthlens.study import Study
from ingest.languages import choose_languages
from warehouse import schemas
from warehouse.layout import Warehouse
from warehouse.preparing import prepare
from warehouse.runs import StoredRun

CHECK_ROWS = 1024


def check_study(
    warehouse: Warehouse, study: Study, languages: list[str], device: str | None, progress: Progress
) -> pa.Table:
    reading = Reading.load(study.settings, study.bos)
    chooser = ExcerptChooser(reading.tokenizer, study.settings, progress)
    sources = {language.name: study.source for language in choose_languages(languages)}
    fitted = fitted_files(study.settings.lens, reading.tokenizer)
    texts = _choose_texts(chooser, sources, fitted, all_required=bool(languages))
    prepare(warehouse)
    instruments = Instruments.of_settings(study.settings, reading, device, progress)
    return _store_cards(warehouse, instruments, study.settings, texts, progress)


def check_run(
    run: StoredRun,
    other_source: Study | None,
    seed: int | None,
    languages: list[str],
    device: str | None,
    progress: Progress,
) -> pa.Table:
    """The seed and the source, with its columns, default to the run's."""
    record = RunRecord.of(run)
    settings = record.settings if seed is None else replace(record.settings, seed=seed)
    drawn = {d["language"]: d["source"] for d in run.rows(schemas.DRAWS) if d["files_wanted"]}
    source = other_source.source if other_source else None
    if other_source and source not in drawn.values():
        settings = replace(settings, columns=other_source.settings.columns)
    chosen = choose_languages(languages or ([] if source else list(drawn)))
    sources = {each.name: source or drawn.get(each.name, "sample") for each in chosen}
    chooser = ExcerptChooser(Reading.of_run(run).tokenizer, settings, progress)
    texts = _choose_texts(chooser, sources, record.fitted, all_required=bool(languages))
    prepare(run.warehouse)
    instruments = Instruments.of_run(run, device, progress)
    return _store_cards(run.warehouse, instruments, settings, texts, progress)


def _choose_texts(
    chooser: ExcerptChooser, sources: dict[str, str], fitted: list[str], all_required: bool
) -> list[CheckedText]:
    texts, opened = [], cache(partial(open_code, settings=chooser.settings))
    for language in choose_languages(list(sources)):
        source = opened(sources[language.name])
        if excerpts := chooser.for_checking(source, language, set(fitted)):
            texts.append(CheckedText(language.name, source.name, excerpts))
        elif all_required:
            raise Error(f"{source.name} has no {language.label} file that the lens has not seen.")
    if not texts:
        raise Error("The source has no file that the lens has not seen. Give another --source.")
    return texts


def _store_cards(
    warehouse: Warehouse,
    instruments: Instruments,
    settings: RunSettings,
    texts: list[CheckedText],
    progress: Progress,
) -> pa.Table:
    def announced() -> Iterator[CheckedText]:
        for text in texts:
            progress.say(f"Checking on {len(text.excerpts)} {text.language} files")
            yield text

    return store_cards(warehouse, instruments, settings.lens, announced(), CHECK_ROWS)
