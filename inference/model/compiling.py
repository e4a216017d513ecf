"""torch.compile for one shape: that of a job's full batches, on which it has been checked."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def compile_whole(function: Callable[..., Any]) -> Callable[..., Any]:
    # Casts must round as they do uncompiled. A null weight follows from the small difference of a
    # score and a log-sum-exp, so both have to come from the same rounded queries.
    options: dict[str, Any] = {"emulate_precision_casts": True}
    return torch.compile(function, fullgraph=True, dynamic=False, options=options)


class CompiledForOneShape:
    """That of the first tensor in its first call. So no job stops half-way to compile again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        torch._dynamo.reset_code(function.__code__)  # Earlier models' graphs count towards a limit.
        self._function, self._compiled = function, compile_whole(function)
        self._shape: torch.Size | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        shape = next(each.shape for each in (*args, *kwargs.values()) if isinstance(each, Tensor))
        self._shape = self._shape or shape
        return (self._compiled if shape == self._shape else self._function)(*args, **kwargs)
