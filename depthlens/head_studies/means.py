"""The code over which a head's mean output is taken. None of it is in a file of the run."""

from dataclasses import dataclass, field
from itertools import islice
from os import PathLike

from depthlens.errors import Error
from depthlens.instruments import Reading
from depthlens.job.plan import drawn_languages
from depthlens.progress import Progress
from depthlens.record import RunRecord
from depthlens.sources import open_for_run, open_pool
from depthlens.study import load_study
from ingest.languages import Language, choose_languages
from ingest.selection import slice_start
from ingest.sources import Source
from warehouse.runs import StoredRun

BUNDLED = "sample:train"
MEAN_FILES = 12  # About this many, and equally many from each language.


@dataclass(frozen=True)
class MeanText:
    """Empty where heads are replaced by zero."""

    source: str | None = None
    windows: dict[str, list[int]] = field(default_factory=dict)  # One of each file, by its id.


def open_mean_source(run: StoredRun, given: str | PathLike[str] | None) -> Source:
    return open_for_run(load_study(source=given or BUNDLED).source, RunRecord.of(run))


def mean_text(run: StoredRun, source: Source, progress: Progress) -> MeanText:
    """In the run's languages. Where the bundled sample has none of them, in its own."""
    windows = _windows(run, source, drawn_languages(run, []), progress)
    if not windows and source.name == BUNDLED:
        windows = _windows(run, source, choose_languages(None), progress)
    if not windows:
        raise Error(
            f"{source.name} has no file for the heads' means: one in a language of run "
            f"{run.name!r} that the run has not drawn. Give another --mean-source, or --fill zero."
        )
    return MeanText(source.name, windows)


def _windows(
    run: StoredRun, source: Source, languages: list[Language], progress: Progress
) -> dict[str, list[int]]:
    settings, reading, windows = RunRecord.of(run).settings, Reading.of_run(run), {}
    opening = [] if reading.start_token is None else [reading.start_token]
    length, files = settings.context - len(opening), -(-MEAN_FILES // len(languages))
    for language in languages:
        drawn = run.contents()["draws"].keys(language.name)
        with open_pool(source, language, settings, progress) as pool:
            spare = (f for f in pool.spare(reading.tokenizer, drawn) if len(f.token_ids) > 1)
            for file in islice(spare, files):
                start = slice_start(file, settings.seed, length, 0)
                windows[file.file_id] = opening + file.token_ids[start : start + length].tolist()
    return windows
