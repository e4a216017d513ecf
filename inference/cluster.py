"""Scores files on Dask workers. Everything travels over the network, so no disk is shared."""

import logging
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any, Self

import distributed
from dask.system import CPU_COUNT

from inference import InferenceError, first_line
from inference.scorer import Progress
from inference.tally import FileScores, Slice
from inference.worker import Recipe, ScorerPlugin, score_on_worker

# One runs and one waits, so that a worker is never idle and little is lost with it.
TASKS_PER_WORKER = 2
CONNECT_SECONDS = 15
POLL_SECONDS = 2


class Cluster:
    """Has the interface of `Scorer`, but yields files in the order in which they finish."""

    def __init__(
        self, recipe: Recipe, workers: int | None, scheduler: str | None, say: Callable[[str], None]
    ) -> None:
        self._recipe, self._workers, self._scheduler, self._say = recipe, workers, scheduler, say
        self._name = f"depthlens-{uuid.uuid4().hex}"
        self._files_per_task = 1

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            address = self._scheduler or stack.enter_context(_local_cluster(self._workers or 1))
            try:
                client = distributed.Client(address, timeout=CONNECT_SECONDS)
            except (OSError, ValueError) as error:
                raise InferenceError(
                    f"Cannot reach a Dask scheduler at {address} ({first_line(error)}). "
                    "Give the address that `dask scheduler` prints."
                ) from error
            self._client = stack.enter_context(client)
            # The scheduler also hands a plugin to workers that join or restart later.
            stack.callback(self._unregister)
            self._client.register_plugin(ScorerPlugin(self._recipe), name=self._name)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def score(self, slices: Iterable[Slice], progress: Progress = int) -> Iterator[FileScores]:
        """Dask gives a lost worker's tasks to another, and each task is gathered once."""
        waiting, idle = iter(slices), False
        running: set[distributed.Future] = set()
        while True:
            workers = len(self._client.nthreads())
            if not workers and not idle:
                self._say("The cluster has no worker. Waiting for one.")
            idle = not workers
            while len(running) < TASKS_PER_WORKER * max(workers, 1):
                if not (task := list(islice(waiting, self._files_per_task))):
                    break
                key = f"score-{uuid.uuid4().hex}"
                running.add(self._client.submit(score_on_worker, self._name, task, key=key))
            if not running:
                return
            with suppress(TimeoutError):
                distributed.wait(running, POLL_SECONDS, return_when="FIRST_COMPLETED")
            progress(0)
            for future in [future for future in running if future.done()]:
                running.remove(future)
                results, self._files_per_task = self._result(future)
                for scores in results:
                    yield scores
                    progress(len(scores.predictions["position"]))

    def _result(self, future: Any) -> tuple[list[FileScores], int]:
        try:
            return future.result()
        except (InferenceError, OSError):
            raise
        except Exception as error:  # Workers that keep dying, a lost scheduler, a missing package.
            raise InferenceError(
                f"The cluster failed a task ({first_line(error)}). See the workers' logs, then "
                "repeat the command: finished files are stored."
            ) from error

    def _unregister(self) -> None:
        with suppress(OSError, RuntimeError, ValueError):  # The scheduler may be gone.
            self._client.unregister_worker_plugin(self._name)


def _local_cluster(workers: int) -> Any:
    """Workers run whatever they are sent, so other users of this machine are kept out by TLS."""
    return distributed.LocalCluster(
        host="127.0.0.1",
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        n_workers=workers,
        threads_per_worker=max(1, CPU_COUNT // workers),
        memory_limit=0,
        silence_logs=logging.ERROR,
    )
