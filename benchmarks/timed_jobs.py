"""Runs `infer` in this process, on as much code as a GPU needs, and says what its parts took."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

import depthlens
from ingest.languages import choose_languages
from ingest.sources import open_source
from ingest.sources.base import RawFile


@dataclass(frozen=True)
class Timing:
    predictions: int
    backend: str
    start_up_seconds: float
    seconds: float  # Of scoring and storing.
    cpu_seconds: float  # The same, with those of child processes.


class _Stopwatch(depthlens.Silent):
    """Notes the time when the job says that it begins to score, and that it has stored all."""

    def __init__(self) -> None:
        self.times: list[tuple[float, float]] = []

    def say(self, message: str) -> None:
        if message.startswith(("Scoring", "Computed and stored")):
            # Children count once they have ended, which the job's have by then.
            self.times.append((time.perf_counter(), sum(psutil.Process().cpu_times()[:4])))


def timed_job(warehouse: Path, **settings: Any) -> Timing:
    """Into a new warehouse."""
    stopwatch, called = _Stopwatch(), time.perf_counter()
    depthlens.infer(**settings, warehouse=warehouse, progress=stopwatch)
    (began, cpu_before), (ended, cpu_after) = stopwatch.times
    query = "select sum(predictions), any_value(backend) from stored_scored_files"
    with depthlens.connect(warehouse) as connection:
        [(predictions, backend)] = connection.sql(query).fetchall()
    return Timing(predictions, backend, began - called, ended - began, cpu_after - cpu_before)


def sample_files(languages: list[str] | None) -> list[list[RawFile]]:
    """For each language."""
    source = open_source("sample")
    return [
        [file for file in source.read(language, seed=0) if isinstance(file, RawFile)]
        for language in choose_languages(languages)
    ]


def repeat_sample(languages: list[str] | None, files: int, folder: Path) -> Path:
    """So many files of each language, as copies that differ in their last line."""
    folder.mkdir()
    for originals in sample_files(languages):
        for number in range(files):
            file = originals[number % len(originals)]
            path = folder / f"{number}{Path(file.path).suffix}"
            path.write_text(f"{file.text}\ncopy{number}\n", encoding="utf-8")
    return folder
