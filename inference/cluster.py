"""Runs a task on Dask workers. Everything travels over the network, so no disk is shared."""

import logging
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, Self

import distributed
from dask.system import CPU_COUNT

from inference import InferenceError, first_line
from inference.lens import travel
from inference.lens.translators import Lens
from inference.tasks import Advance, FileResult, Slice
from inference.worker import EnginePlugin, Outcome, Recipe, run_on_worker

# One runs and one waits, so that a worker is never idle and little is lost with it.
PARCELS_PER_WORKER = 2
# A parcel of slices should take about this long: enough to fill batches and to hide the network.
PARCEL_SECONDS = 5
CONNECT_SECONDS = 15
POLL_SECONDS = 2


class Cluster[Result: FileResult]:
    """Within `with`, an engine. It starts local `workers`, unless it is given a `scheduler`."""

    def __init__(
        self,
        recipe: Recipe[Result],
        lens: Lens,
        workers: int | None,
        scheduler: str | None,
        say: Callable[[str], None],
    ) -> None:
        self._recipe, self._workers, self._scheduler, self._say = recipe, workers, scheduler, say
        self._name = f"depthlens-{uuid.uuid4().hex}"
        self._idle = False
        self._unpublished: Lens | None = lens
        self._said: set[str] = set()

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
            self._client.register_plugin(EnginePlugin(self._recipe), name=self._name)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def run(self, slices: Iterable[Slice], advance: Advance) -> Iterator[Result]:
        """Dask gives a lost worker's parcels to another, and each is gathered once."""
        waiting, parcel_size = iter(slices), 1
        running: dict[distributed.Future, list[Slice]] = {}
        while True:
            room = PARCELS_PER_WORKER * max(self._count_workers(), 1) - len(running)
            for _ in range(room):
                if parcel := list(islice(waiting, parcel_size)):
                    running[self._submit(parcel)] = parcel
            if not running:
                return
            finished, targets = [], 0
            for future, done in self._gather(list(running)).items():
                parcel = running.pop(future)
                if done is None:
                    self._publish_lens()
                    running[self._submit(parcel)] = parcel
                    continue
                self._pass_on(done.notes)
                parcel_size = _next_parcel_size(len(parcel), done.seconds)
                finished += done.results
                targets += sum(piece.targets for piece in parcel)
            yield from finished
            advance(targets)

    def _count_workers(self) -> int:
        with _talking_to_dask():
            workers = len(self._client.nthreads())
        if not workers and not self._idle:
            self._say("The cluster has no worker. Waiting for one.")
        self._idle = not workers
        return workers

    def _submit(self, parcel: list[Slice]) -> distributed.Future:
        with _talking_to_dask():
            key = f"parcel-{uuid.uuid4().hex}"
            return self._client.submit(run_on_worker, self._name, parcel, key=key)

    def _publish_lens(self) -> None:
        if self._unpublished:
            with _talking_to_dask():
                travel.publish(self._client, self._name, self._unpublished)
            self._unpublished = None

    def _pass_on(self, notes: list[str]) -> None:
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                self._say(f"On a worker: {note}")

    def _gather(
        self, running: list[distributed.Future]
    ) -> dict[distributed.Future, Outcome | None]:
        """Those that are done after a short wait."""
        with _talking_to_dask():
            with suppress(TimeoutError):
                distributed.wait(running, POLL_SECONDS, return_when="FIRST_COMPLETED")
            return {future: future.result() for future in running if future.done()}

    def _unregister(self) -> None:
        with suppress(InferenceError), _talking_to_dask():  # The scheduler may be gone.
            self._client.unregister_worker_plugin(self._name)
            travel.withdraw(self._client, self._name)


def _next_parcel_size(slices: int, seconds: float) -> int:
    """It starts from one slice and at most doubles, so a small job still reaches every worker."""
    if seconds <= PARCEL_SECONDS / 2:
        return 2 * slices
    return max(1, round(slices * PARCEL_SECONDS / seconds))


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
