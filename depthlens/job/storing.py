"""Turns results into parts while the device goes on. One thread writes, and another sums."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, Self

from depthlens.job.rows import FileRows, RowPool
from depthlens.job.work import DrawnFile
from warehouse.compaction import merge_small_parts
from warehouse.parts import Label
from warehouse.runs import StoredRun
from warehouse.schemas import TABLES
from warehouse.writing import ROW_GROUP_ROWS, PartWriter

# A finished file waits no longer than this, plus one step of the model, to be published.
PUBLISH_SECONDS = 45.0
# A quick device fills a part sooner. It is then summed while the next one is written.
PART_ROWS = 2 * ROW_GROUP_ROWS
BACKLOG_FILES = 128


@dataclass
class _OpenPart:
    writer: PartWriter
    scratch: ExitStack
    label: Label
    file_ids: list[str] = field(default_factory=list)
    rows: int = 0


class ResultStore:
    """Leaving it, for whatever reason, publishes every file that was added."""

    def __init__(self, run: StoredRun, kind: str, rows: RowPool) -> None:
        self._run, self._kind, self._rows = run, kind, rows
        self._writer, self._publisher = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._backlog: deque[Future[None]] = deque()
        self._due: float | None = None
        self._publishing: Future[None] = Future()
        self._publishing.set_result(None)
        self._part: _OpenPart | None = None  # Only the writer touches it.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._publisher, self._writer:
            self._submit(lambda: self._hand_over(merge=False))
        for task in (*self._backlog, self._publishing):
            task.result()

    def add(self, label: Label, file: DrawnFile, result: Any) -> None:
        rows = self._rows.submit(file, result)
        self._submit(lambda: self._append(label, file["file_id"], rows.result()))
        self._due = self._due or time.monotonic() + PUBLISH_SECONDS
        self.publish_if_due()

    def publish_if_due(self) -> None:
        """Raises what the threads have met, such as a full disk."""
        if self._due and time.monotonic() >= self._due:
            self._due = None
            self._submit(lambda: self._hand_over(merge=True))
        while self._backlog and (self._backlog[0].done() or len(self._backlog) > BACKLOG_FILES):
            self._backlog.popleft().result()
        if (publishing := self._publishing).done():
            publishing.result()

    def end_part(self) -> None:
        """Before files with another label are added. It does not wait."""
        self._due = None
        self._submit(lambda: self._hand_over(merge=False))

    def _submit(self, step: Callable[[], None]) -> None:
        self._backlog.append(self._writer.submit(step))

    def _append(self, label: Label, file_id: str, rows: FileRows) -> None:
        # Taken out while it is written, so that a part with half a file is never published.
        part, self._part = self._part or self._begin_part(label), None
        with ExitStack() as on_failure:
            on_failure.push(part.scratch)
            for table, table_rows in rows:
                part.writer.append(TABLES[table], table_rows)
            on_failure.pop_all()
        part.file_ids.append(file_id)
        part.rows += max((len(table_rows) for _, table_rows in rows), default=0)
        self._part = part
        if part.rows >= PART_ROWS:
            self._hand_over(merge=False)

    def _begin_part(self, label: Label) -> _OpenPart:
        scratch = ExitStack()
        return _OpenPart(scratch.enter_context(self._run.stage(self._kind)), scratch, label)

    def _hand_over(self, merge: bool) -> None:
        """One part at most waits for the publisher."""
        part, self._part = self._part, None
        if part:
            earlier = self._publishing
            self._publishing = self._publisher.submit(self._publish, part, merge)
            earlier.result()

    def _publish(self, part: _OpenPart, merge: bool) -> None:
        with part.scratch:
            self._run.publish(part.writer, replace(part.label, keys=tuple(part.file_ids)))
        if merge:
            merge_small_parts(self._run, self._kind, part.label.language)
