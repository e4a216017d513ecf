"""Makes a work's rows from its results: on a thread, or in processes once that is too slow.

More threads would not do, as syntax classes hold Python's lock, which feeding a GPU needs too.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Self

import pyarrow as pa

from depthlens.job.work import DrawnFile, RowMaker, Work
from ingest.languages import find_language
from ingest.tokens import Tokenizer
from warehouse.writing import to_rows

type FileRows = list[tuple[str, pa.Table]]  # With the name of the stored table that each is for.

MOST_PROCESSES = 4
# Processes take a second to start. They do once rows have cost this much, and this share of all.
BUSY_SECONDS, BUSY_SHARE = 0.5, 0.1


class FileRowMaker:
    """A work's rows, for a file of any language."""

    def __init__(self, work: Work, tokenizer: Tokenizer, vocabulary_size: int) -> None:
        self._work, self._vocabulary = work, (tokenizer, vocabulary_size)
        self._makers: dict[str, RowMaker] = {}

    def __call__(self, file: DrawnFile, result: Any) -> FileRows:
        if (language := file["language"]) not in self._makers:
            self._makers[language] = self._work.row_maker(
                find_language(language), *self._vocabulary
            )
        key = {name: file[name] for name in ("run", "language", "file_id", "repository")}
        tables = self._makers[language](file, result)
        return [(table.name, to_rows(table, key | columns)) for table, columns in tables]


class RowPool:
    def __init__(self, work: Work, tokenizer: Tokenizer, vocabulary_size: int) -> None:
        self._recipe = work, tokenizer, vocabulary_size
        spare_cores = (os.process_cpu_count() or 1) - 1
        # Other works spend far longer on a file than its rows take.
        self._unstarted = min(spare_cores, MOST_PROCESSES) if work.kind == "scores" else 0
        self._threads = ThreadPoolExecutor(max(1, self._unstarted))
        self._processes: list[_RowProcess] = []
        self._idle: SimpleQueue[_RowProcess] = SimpleQueue()
        self._here, self._turn = FileRowMaker(*self._recipe), threading.Lock()
        self._began, self._busy_seconds = time.monotonic(), 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._threads.shutdown()
        for process in self._processes:
            process.end()

    def submit(self, file: DrawnFile, result: Any) -> Future[FileRows]:
        return self._threads.submit(self._make, file, result)

    def _make(self, file: DrawnFile, result: Any) -> FileRows:
        # A process that fails is left out. If the fault was the file's, it is raised below.
        with suppress(Empty, *_RowProcess.FAILURES):
            process = self._idle.get_nowait()
            rows = process.ask(file, result)
            self._idle.put(process)
            return rows
        with self._turn:
            before = time.thread_time()
            rows = self._here(file, result)
            self._busy_seconds += time.thread_time() - before
            if self._busy_seconds >= max(
                BUSY_SECONDS, BUSY_SHARE * (time.monotonic() - self._began)
            ):
                self._start_processes()
        return rows

    def _start_processes(self) -> None:
        count, self._unstarted = self._unstarted, 0
        with suppress(OSError):
            for _ in range(count):
                self._processes.append(_RowProcess(self._recipe, self._idle))


class _RowProcess:
    """Not one of multiprocessing's, each of which would run the user's script again."""

    FAILURES = (OSError, EOFError, pickle.UnpicklingError)

    def __init__(self, recipe: tuple[Any, ...], idle: SimpleQueue[_RowProcess]) -> None:
        """It joins the `idle` ones when it is ready."""
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # After Ctrl-C, the job still stores its finished files.
        )

        def prepare() -> None:
            with suppress(*self.FAILURES):
                self.ask(*recipe)
                idle.put(self)

        self._preparing = threading.Thread(target=prepare)
        self._preparing.start()

    def ask(self, *question: Any) -> Any:
        _send(question, self._process.stdin)
        return pickle.load(self._process.stdout)

    def end(self) -> None:
        self._process.kill()
        self._preparing.join()
        with suppress(OSError), self._process:  # It closes the pipes, and waits.
            pass


def _send(message: Any, pipe: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    """Until the job closes the pipe, or dies."""
    questions, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    make_rows = FileRowMaker(*pickle.load(questions))
    _send("ready", answers)
    with suppress(EOFError):
        while True:
            _send(make_rows(*pickle.load(questions)), answers)


if __name__ == "__main__":
    _serve()
