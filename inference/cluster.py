"""Scores files on Dask workers. Everything travels over the network, so no disk is shared."""

import logging
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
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
        self._files_per_task, self._idle = 1, False

    def __enter__(self) -> Self:
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # We report its errors.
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
        waiting = iter(slices)
        running: set[distributed.Future] = set()
        while True:
            with _talking_to_dask():
                room = TASKS_PER_WORKER * max(self._count_workers(), 1) - len(running)
            tasks = [list(islice(waiting, self._files_per_task)) for _ in range(room)]
            with _talking_to_dask():
                running |= {self._submit(task) for task in tasks if task}
                if not running:
                    return
                finished = self._gather(running)
            progress(sum(len(scores.predictions["position"]) for scores in finished))
            yield from finished

    def _count_workers(self) -> int:
        workers = len(self._client.nthreads())
        if not workers and not self._idle:
            self._say("The cluster has no worker. Waiting for one.")
        self._idle = not workers
        return workers

    def _submit(self, task: list[Slice]) -> distributed.Future:
        key = f"score-{uuid.uuid4().hex}"
        return self._client.submit(score_on_worker, self._name, task, key=key)

    def _gather(self, running: set[distributed.Future]) -> list[FileScores]:
        with suppress(TimeoutError):
            distributed.wait(running, POLL_SECONDS, return_when="FIRST_COMPLETED")
        finished = []
        for future in [future for future in running if future.done()]:
            running.remove(future)
            results, self._files_per_task = future.result()
            finished += results
        return finished

    def _unregister(self) -> None:
        with suppress(InferenceError), _talking_to_dask():  # The scheduler may be gone.
            self._client.unregister_worker_plugin(self._name)


@contextmanager
def _talking_to_dask() -> Iterator[None]:
    try:
        yield
    except InferenceError:
        raise
    except Exception as error:  # Workers that keep dying, a lost scheduler, a missing package.
        raise InferenceError(
            f"The cluster failed ({first_line(error)}). See its logs, then repeat the command: "
            "finished files are stored."
        ) from error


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
        # Ctrl-C reaches every process of the terminal. The job stops its workers itself.
        preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
        silence_logs=logging.ERROR,
    )
