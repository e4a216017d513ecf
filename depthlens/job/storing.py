"""Turns results into rows and parts, on a thread of its own so that the device never waits."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Self

from depthlens.job.work import DrawnFile, RowMaker
from warehouse.compaction import merge_small_parts
from warehouse.parts import Label
from warehouse.runs import StoredRun
from warehouse.writing import PartWriter

# A finished file waits no longer than this, plus one step of the model, to be published.
PUBLISH_SECONDS = 45.0
BACKLOG_FILES = 64


class ResultStore:
    """Leaving it, for whatever reason, publishes every file that was added."""

    def __init__(self, run: StoredRun, kind: str, label: Label, to_rows: RowMaker) -> None:
        self._run, self._kind, self._label, self._to_rows = run, kind, label, to_rows
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._backlog: deque[Future[None]] = deque()
        self._due: float | None = None
        # Only the thread touches these.
        self._part: PartWriter | None = None
        self._file_ids: list[str] = []
        self._scratch = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._thread:
            self._submit(self._publish)
        for task in self._backlog:
            task.result()

    def add(self, file: DrawnFile, result: Any) -> None:
        self._submit(lambda: self._append(file, result))
        self._due = self._due or time.monotonic() + PUBLISH_SECONDS
        self.publish_if_due()

    def publish_if_due(self) -> None:
        if self._due and time.monotonic() >= self._due:
            self._due = None
            self._submit(self._publish)
            self._submit(lambda: merge_small_parts(self._run, self._kind, self._label.language))
        while self._backlog and (self._backlog[0].done() or len(self._backlog) > BACKLOG_FILES):
            self._backlog.popleft().result()  # Raises what the thread met, such as a full disk.

    def _submit(self, step: Callable[[], None]) -> None:
        self._backlog.append(self._thread.submit(step))

    def _append(self, file: DrawnFile, result: Any) -> None:
        key = {name: file[name] for name in ("run", "language", "file_id", "repository")}
        tables = list(self._to_rows(file, result))
        # Taken out while it is written, so that a part with half a file is never published.
        part, self._part = self._part or self._begin_part(), None
        for table, columns in tables:
            part.append(table, key | columns)
        self._file_ids.append(file["file_id"])
        self._part = part

    def _begin_part(self) -> PartWriter:
        self._file_ids = []
        return self._scratch.enter_context(self._run.stage(self._kind))

    def _publish(self) -> None:
        part, self._part = self._part, None
        with self._scratch:
            if part:
                self._run.publish(part, replace(self._label, keys=tuple(self._file_ids)))
