"""How long work tells its caller what it is doing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy from tqdm import tqdm

_open_bars: list[Any] = []


class Progress:
    """Writes messages and bars to stderr. Subclass it to send them elsewhere."""

    def say(self, message: str) -> None:
        for bar in _open_bars:
            bar.delay = 0  # Writing draws it, so it must be finished however soon it closes.
        tqdm.write(message, file=sys.stderr)  # Above a progress bar, not through it.

    @contextmanager
    def bar(
        self, description: str, unit: str, total: int | None = None
    ) -> Iterator[Callable[[int], object]]:
        """Yields a function that takes how many more units are done."""
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        interval = 0.2 if is_watched else 30
        with tqdm(
            desc=description,
            unit=f" {unit}",
            total=total,
            mininterval=interval,
            maxinterval=interval,
            delay=0.5,
            smoothing=0.05,
        ) as bar:
            _open_bars.append(bar)
            try:
                yield bar.update
            finally:
                _open_bars[:] = [other for other in _open_bars if other is not bar]


class Silent(Progress):
    """Shows nothing."""

    def say(self, message: str) -> None:
        pass

    @contextmanager
    def bar(
        self, description: str, unit: str, total: int | None = None
    ) -> Iterator[Callable[[int], object]]:
        yield lambda done: None
