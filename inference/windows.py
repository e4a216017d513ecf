"""Which forward pass scores which targets. Integers only."""

from typing import NamedTuple


class Window(NamedTuple):
    """Covers tokens[start : start + context]. Its last `targets` rows predict the next tokens."""

    start: int
    targets: int


def plan_windows(tokens: int, context: int, stride: int) -> list[Window]:
    """Every token after the first `context` is a target once. No window needs padding."""
    windows = []
    for first in range(context, tokens, stride):
        last = min(first + stride, tokens) - 1
        windows.append(Window(start=last - context, targets=last - first + 1))
    return windows
