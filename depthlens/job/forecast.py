"""Says once how long a job should take, as soon as its first steps show that."""

import time
from collections.abc import Callable

BRIEF_SECONDS = 30
# The first step includes warming up, so a longer job is timed for a while after it.
TIMED_SECONDS = 3
TIMED_STEPS = 4  # Or a multiple of it, because a CPU finishes its steps in pairs.
HOUR = 3600


class Forecast:
    def __init__(
        self,
        total: int,
        has_quicker_bf16: bool,
        say: Callable[[str], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._left, self._has_quicker_bf16 = total, has_quicker_bf16
        self._say, self._clock, self._began = say, clock, clock()
        self._steps = self._timed_targets = 0
        self._has_spoken = False

    def advance(self, targets: int) -> None:
        self._left -= targets
        if self._has_spoken or not targets or self._left <= 0:
            return
        seconds = self._clock() - self._began
        self._steps += 1
        if self._steps == 1:
            self._began += seconds
            if seconds * self._left / targets < BRIEF_SECONDS:
                self._speak(f"This should take under {BRIEF_SECONDS} s more.")
            return
        self._timed_targets += targets
        if seconds >= TIMED_SECONDS and (self._steps - 1) % TIMED_STEPS == 0:
            self._speak(self._expected(seconds * self._left / self._timed_targets))

    def _speak(self, message: str) -> None:
        self._has_spoken = True
        self._say(message)

    def _expected(self, seconds: float) -> str:
        message = f"This should take about {_roughly(seconds)} more."
        if seconds > HOUR and self._has_quicker_bf16:
            message += " A new run with --precision bf16 would be quicker, and differ by rounding."
        return message


def _roughly(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return (
        f"{round(seconds / 60)} minutes" if seconds < 1.5 * HOUR else f"{seconds / HOUR:.1f} hours"
    )
