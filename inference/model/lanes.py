"""Two forward passes at a time on a CPU, each with half of its threads.

Threads that share one pass wait for each other after every operator, and for Python between them.
A lone pass gets half too, because the number of threads can change a product's last bits.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

import torch

LANES = 2
_lane = threading.local()


def map_in_lanes[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item], device: torch.device
) -> Iterator[Outcome]:
    """As `map`, but it takes a few items ahead."""
    threads = torch.get_num_threads()
    if device.type != "cpu" or threads % LANES:
        yield from map(work, items)
        return

    abandoned = threading.Event()
    lanes = ThreadPoolExecutor(LANES, "lane", _enter_lane, (threads // LANES, abandoned))
    started: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            started.append(lanes.submit(work, item))
            if len(started) > LANES:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        abandoned.set()
        lanes.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # The lanes' number has become that of every new thread.


def stop_if_abandoned() -> None:
    """Ctrl-C reaches the main thread alone, and a lane's work can take minutes."""
    if hasattr(_lane, "abandoned") and _lane.abandoned.is_set():
        raise CancelledError


def _enter_lane(threads: int, abandoned: threading.Event) -> None:
    torch.set_num_threads(threads)
    _lane.abandoned = abandoned
