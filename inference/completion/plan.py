"""Which window gives each unit its context, and how much room that leaves. No tensors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from inference.completion.task import CompletionTask, UnitSlice
from inference.completion.units import Completion
from inference.scoring.plan import plan_windows, window_tokens
from inference.tasks import Slice


@dataclass(frozen=True)
class Prompt:
    """A window of true text. Each completion's context is as many first tokens as it says."""

    tokens: np.ndarray  # They go on to the end of every unit, as far as its limit allows.
    completions: list[Completion]
    targets: int  # Of the slice, which this window stands for.


def with_room_to_write(task: CompletionTask, longest: int | None) -> CompletionTask:
    """For a model that attends to `longest` tokens. Where they are enough, nothing changes.

    Otherwise the limit gives way first, down to a quarter of `longest`. Then the longest
    contexts do, and the shortest only when no others are left.
    """
    if longest is None:
        return task
    windows = task.windows
    limit = min(task.ending.token_limit, max(longest - windows.context + 1, longest // 4, 1))
    context = min(windows.context, longest - limit + 1)  # The last token is never read.
    stride = max(1, windows.stride - (windows.context - context))
    return CompletionTask(
        replace(windows, context=context, stride=stride), replace(task.ending, token_limit=limit)
    )


def plan_prompts(piece: UnitSlice, task: CompletionTask) -> Iterator[Prompt]:
    """One for each window that would score the slice, even if no unit begins in it."""
    tokens = np.concatenate([piece.tokens, piece.following])
    whole = Slice(piece.file_id, piece.start, tokens, piece.targets)
    for window in plan_windows(piece, task.windows):
        completions, length = [], 0
        for unit in piece.units:
            index = unit.position - piece.start
            if window.first <= index <= window.last:
                context = window.length - (window.last - index)
                completions.append(Completion(unit, task.ending, context))
                length = max(length, context + min(unit.tokens, task.ending.token_limit) - 1)
        resized = window._replace(last=window.last + length - window.length, length=length)
        shown = window_tokens(whole, resized, task.windows.start_token) if length else tokens[:0]
        yield Prompt(shown, completions, window.targets)
