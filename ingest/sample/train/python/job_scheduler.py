"""Run a graph of asynchronous jobs on a fixed pool of workers, retrying failures."""

import argparse
import asyncio
import itertools
import logging
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from graphlib import CycleError, TopologicalSorter
from typing import Any

logger = logging.getLogger("scheduler")

Action = Callable[..., Awaitable[Any]]


class GraphError(ValueError):
    """The jobs cannot be put in any order."""


class State(StrEnum):
    SUCCEEDED = auto()
    FAILED = auto()
    SKIPPED = auto()


@dataclass(frozen=True)
class Retry:
    attempts: int = 1
    base_delay: float = 0.02
    max_delay: float = 2.0
    on: tuple[type[Exception], ...] = (OSError, TimeoutError)

    def delays(self) -> Iterator[float]:
        """Exponential backoff with jitter, so that retries do not arrive together."""
        for exponent in range(self.attempts - 1):
            ceiling = min(self.max_delay, self.base_delay * 2**exponent)
            yield random.uniform(ceiling / 2, ceiling)


@dataclass(frozen=True)
class Job:
    name: str
    action: Action
    needs: tuple[str, ...] = ()
    priority: int = 0
    timeout: float | None = None
    retry: Retry = field(default_factory=Retry)


@dataclass(frozen=True)
class Outcome:
    state: State
    attempts: int = 0
    seconds: float = 0.0
    value: Any = None
    reason: str = ""


async def execute(job: Job, inputs: Mapping[str, Any]) -> Outcome:
    started = time.monotonic()
    delays = job.retry.delays()
    attempt = 0
    while True:
        attempt += 1
        try:
            async with asyncio.timeout(job.timeout):
                value = await job.action(**inputs)
        except Exception as error:
            delay = next(delays, None) if isinstance(error, job.retry.on) else None
            if delay is None:
                elapsed = time.monotonic() - started
                return Outcome(State.FAILED, attempt, elapsed, reason=repr(error))
            logger.warning("%s raised %r, retrying in %.2fs", job.name, error, delay)
            await asyncio.sleep(delay)
        else:
            return Outcome(State.SUCCEEDED, attempt, time.monotonic() - started, value)


class Scheduler:
    def __init__(self, workers: int = 4) -> None:
        if workers < 1:
            raise ValueError("a scheduler needs at least one worker")
        self.workers = workers
        self.jobs: dict[str, Job] = {}

    def job(self, *needs: str, **settings: Any) -> Callable[[Action], Action]:
        """Register a coroutine; it receives its dependencies' results by keyword."""

        def register(action: Action) -> Action:
            name = action.__name__
            if name in self.jobs:
                raise GraphError(f"job {name!r} is defined twice")
            self.jobs[name] = Job(name, action, needs, **settings)
            return action

        return register

    def subset(self, targets: Iterable[str]) -> Scheduler:
        """Keep only the targets and whatever they depend on."""
        pruned = Scheduler(self.workers)
        stack = list(targets)
        while stack:
            name = stack.pop()
            if name not in self.jobs:
                raise GraphError(f"there is no job called {name!r}")
            if name not in pruned.jobs:
                pruned.jobs[name] = self.jobs[name]
                stack.extend(self.jobs[name].needs)
        return pruned

    def stages(self) -> Iterator[list[str]]:
        """Yield groups of jobs that could run at the same time."""
        sorter = self._plan()
        while stage := sorter.get_ready():
            yield sorted(stage)
            sorter.done(*stage)

    def _plan(self) -> TopologicalSorter[str]:
        for job in self.jobs.values():
            if unknown := set(job.needs) - self.jobs.keys():
                raise GraphError(f"{job.name} needs unknown jobs: {', '.join(sorted(unknown))}")
        sorter = TopologicalSorter({name: job.needs for name, job in self.jobs.items()})
        try:
            sorter.prepare()
        except CycleError as error:
            raise GraphError("dependency cycle: " + " -> ".join(error.args[1])) from None
        return sorter

    async def run(self) -> dict[str, Outcome]:
        sorter = self._plan()
        outcomes: dict[str, Outcome] = {}
        ready: asyncio.PriorityQueue[tuple[int, str]] = asyncio.PriorityQueue()
        finished: asyncio.Queue[tuple[str, Outcome]] = asyncio.Queue()

        async def work() -> None:
            while True:
                _, name = await ready.get()
                job = self.jobs[name]
                inputs = {need: outcomes[need].value for need in job.needs}
                finished.put_nowait((name, await execute(job, inputs)))

        async with asyncio.TaskGroup() as group:
            pool = [group.create_task(work()) for _ in range(self.workers)]
            while sorter.is_active():
                for name in sorter.get_ready():
                    job = self.jobs[name]
                    broken = [n for n in job.needs if outcomes[n].state is not State.SUCCEEDED]
                    if broken:
                        skipped = Outcome(State.SKIPPED, reason=f"needs {', '.join(broken)}")
                        finished.put_nowait((name, skipped))
                    else:
                        ready.put_nowait((-job.priority, name))
                name, outcome = await finished.get()
                outcomes[name] = outcome
                sorter.done(name)
            for worker in pool:
                worker.cancel()
        return outcomes


def summarise(outcomes: Mapping[str, Outcome]) -> Iterable[str]:
    width = max(map(len, outcomes), default=0)
    for name, outcome in outcomes.items():
        detail = outcome.reason or outcome.value
        yield (
            f"{name:<{width}}  {outcome.state:<9}  attempts={outcome.attempts}"
            f"  {outcome.seconds * 1000:5.0f} ms  {detail}"
        )
    totals = Counter(outcome.state for outcome in outcomes.values())
    yield ", ".join(f"{totals[state]} {state}" for state in State)


def nightly_billing() -> Scheduler:
    scheduler = Scheduler(workers=2)
    connections = itertools.count(1)

    @scheduler.job(priority=5)
    async def orders() -> list[tuple[str, float]]:
        await asyncio.sleep(0.03)
        return [("EUR", 120.0), ("GBP", 75.5), ("EUR", 19.99)]

    @scheduler.job(retry=Retry(attempts=4))
    async def rates() -> dict[str, float]:
        if next(connections) < 3:
            raise ConnectionResetError("the rate service hung up")
        return {"EUR": 1.08, "GBP": 1.27}

    @scheduler.job("orders", "rates")
    async def revenue(orders: list[tuple[str, float]], rates: dict[str, float]) -> float:
        return round(sum(amount * rates[currency] for currency, amount in orders), 2)

    @scheduler.job("orders", timeout=0.05, retry=Retry(attempts=2))
    async def archive(orders: list[tuple[str, float]]) -> int:
        await asyncio.sleep(10)
        return len(orders)

    @scheduler.job("archive", "revenue")
    async def notify(archive: int, revenue: float) -> str:
        return f"archived {archive} orders worth ${revenue:,.2f}"

    return scheduler


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the nightly billing jobs.")
    parser.add_argument("targets", nargs="*", help="jobs to run; all of them by default")
    parser.add_argument("--dry-run", action="store_true", help="print the plan and stop")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")

    scheduler = nightly_billing()
    try:
        scheduler = scheduler.subset(options.targets or scheduler.jobs)
    except GraphError as error:
        parser.error(str(error))
    if options.dry_run:
        for number, stage in enumerate(scheduler.stages(), start=1):
            print(f"stage {number}: {', '.join(stage)}")
    else:
        print(*summarise(asyncio.run(scheduler.run())), sep="\n")


if __name__ == "__main__":
    main()
