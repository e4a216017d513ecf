"""Turns scores into rows and parts, on a thread of its own so that the device never waits."""

import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
import pyarrow as pa

from inference.tally import FileScores
from ingest.languages import Language
from ingest.syntax import classify
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.parts import PartWriter
from warehouse.runs import Run

# A finished file waits no longer than this, plus one step of the model, to be published.
PUBLISH_SECONDS = 45.0
BACKLOG_FILES = 64


class ScoreStore:
    """Leaving it, for whatever reason, publishes every file that was added."""

    def __init__(self, run: Run, language: Language, tokenizer: Tokenizer, size: int) -> None:
        self._run, self._language, self._tokenizer = run, language, tokenizer
        self._texts = pa.array(token_texts(tokenizer, size))
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._backlog: deque[Future[None]] = deque()
        self._due: float | None = None
        self._part: PartWriter | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._thread:
            self._backlog.append(self._thread.submit(self._publish))
        for task in self._backlog:
            task.result()

    def add(self, file: dict[str, Any], scores: FileScores) -> None:
        self._submit(lambda: self._append(file, scores))
        self._due = self._due or time.monotonic() + PUBLISH_SECONDS
        self.publish_if_due()

    def publish_if_due(self) -> None:
        if self._due and time.monotonic() >= self._due:
            self._due = None
            self._submit(self._publish)
        while self._backlog and (self._backlog[0].done() or len(self._backlog) > BACKLOG_FILES):
            self._backlog.popleft().result()  # Raises what the thread met, such as a full disk.

    def _submit(self, work: Callable[[], None]) -> None:
        self._backlog.append(self._thread.submit(work))

    def _append(self, file: dict[str, Any], scores: FileScores) -> None:
        key = {name: file[name] for name in ("run", "language", "file_id", "repository")}
        scored = {"predictions": file["targets"], "scored_at": datetime.now(UTC), **scores.machine}
        rows = scores.predictions | self._describe(file, scores.predictions)
        # Taken out while it is written, so that a part with half a file is never published.
        part, self._part = self._part or self._stage(), None
        part.append(schemas.PREDICTIONS, key | rows)
        part.append(schemas.HEADS, key | scores.heads)
        part.append(schemas.SCORED_FILES, key | scored)
        self._part = part

    def _describe(self, file: dict[str, Any], rows: dict[str, np.ndarray]) -> dict[str, Any]:
        offsets = self._tokenizer.offsets(file["content"], file["token_ids"])
        positions = rows["position"]
        first, stop = int(positions[0]), int(positions[-1]) + 1
        syntax = classify(file["content"], self._language, offsets, first, stop)
        return vars(syntax) | {
            "target": self._texts.take(rows["target_id"]),
            "predicted": self._texts.take(rows["predicted_id"]),
            "target_bytes": np.diff(offsets)[first:stop],
            "lexeme_in_context": syntax.lexeme_last_seen >= positions - rows["context_length"],
        }

    def _stage(self) -> PartWriter:
        return self._cleanup.enter_context(self._run.warehouse.stage("scores"))

    def _publish(self) -> None:
        part, self._part = self._part, None
        with self._cleanup:
            if part:
                self._run.publish(part, f"{self._language.name}.{uuid.uuid4().hex[:12]}")


def token_texts(tokenizer: Tokenizer, size: int) -> list[str]:
    """Many models pad their output beyond the tokenizer, and a lens may pick those ids."""
    return tokenizer.token_texts + [f"<id {token}>" for token in range(tokenizer.size, size)]
