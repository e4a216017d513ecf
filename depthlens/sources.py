"""Opens code the way that a run reads it."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

lazy from datasets import Dataset

from depthlens.errors import Error
from depthlens.progress import Progress
from depthlens.record import RunRecord
from depthlens.settings import RunSettings
from depthlens.study import pairs
from ingest import IngestError
from ingest.languages import Language
from ingest.selection import Pool
from ingest.sources import Source, open_source
from warehouse.checksums import cache_folder, checksum_of
from warehouse.staging import scratch_folder


def open_code(spec: str, settings: RunSettings, find_repositories: bool = True) -> Source:
    columns = dict(pairs(settings.columns, "--column", "ROLE=NAME"))
    return open_source(spec, columns, find_repositories)


def open_for_run(spec: str, record: RunRecord) -> Source:
    """With the run's --column settings, if it has those columns."""
    settings, repositories = record.settings, record.finds_repositories
    with suppress(IngestError):
        return open_code(spec, settings, repositories)
    return open_code(spec, replace(settings, columns=()), repositories)


def open_pool(
    source: Source, language: Language, settings: RunSettings, progress: Progress
) -> Pool:
    with progress.bar(f"Reading {language.label}", "files") as advance:
        return Pool(source, language, settings.seed, lambda _: advance(1), settings.keep_comments)


def as_location(source: Any) -> Any:
    """A data set in memory becomes a table in the cache, which resumed jobs and baselines read.

    The table is named after its content, so that equal rows fill the same run.
    """
    if source is None or isinstance(source, str | os.PathLike):
        return source

    if not isinstance(source, Dataset):
        raise Error(
            f"A source is a path, a name or a datasets.Dataset, not a {type(source).__name__}. "
            "Of a DatasetDict, give one split."
        )
    with scratch_folder(cache_folder() / "sources") as scratch:
        source.to_parquet(scratch / "rows")
        name = f"dataset-{checksum_of(scratch / 'rows').sha256[:16]}.parquet"
        table = scratch.with_name(name)
        return table if table.exists() else (scratch / "rows").replace(table)
