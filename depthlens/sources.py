"""Opens code the way that a run reads it."""

from depthlens.progress import Progress
from depthlens.settings import RunSettings
from depthlens.study import pairs
from ingest.languages import Language
from ingest.selection import Pool
from ingest.sources import Source, open_source


def open_code(spec: str, settings: RunSettings, find_repositories: bool = True) -> Source:
    columns = dict(pairs(settings.columns, "--column", "ROLE=NAME"))
    return open_source(spec, columns, find_repositories)


def open_pool(
    source: Source, language: Language, settings: RunSettings, progress: Progress
) -> Pool:
    with progress.bar(f"Reading {language.label}", "files") as advance:
        return Pool(source, language, settings.seed, lambda _: advance(1), settings.keep_comments)
