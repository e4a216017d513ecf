"""What a job asks of a model. Whoever feeds files, here or to workers, knows only this much."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

lazy from inference.lens.translators import Lens
lazy from inference.model.traced import TracedModel

# Is told how much more of the work is done.
type Advance = Callable[[int], object]


@dataclass(frozen=True)
class Slice:
    """Consecutive tokens of a file. The last `targets` of them are to be predicted."""

    file_id: str
    start: int  # The position of tokens[0] in the file.
    tokens: np.ndarray
    targets: int

    def __post_init__(self) -> None:
        if not 0 < self.targets < len(self.tokens):
            raise ValueError(f"{len(self.tokens)} tokens cannot hold {self.targets} targets.")

    @property
    def first_target(self) -> int:
        """As an index into `tokens`."""
        return len(self.tokens) - self.targets


class FileResult(Protocol):
    @property
    def file_id(self) -> str: ...

    @property
    def machine(self) -> dict[str, str]:
        """What computed it: `device`, `versions` and `backend`."""


class Engine[Result: FileResult](Protocol):
    def run(self, slices: Iterable[Slice], advance: Advance) -> Iterator[Result]:
        """One result per slice, in any order. `advance` counts finished targets."""


def notes_of(engine: Engine[FileResult]) -> list[str]:
    """What an engine has to tell the user about its start, if it has such `notes`."""
    return getattr(engine, "notes", [])


class Task[Result: FileResult](Protocol):
    """Settings only, so that it pickles and can travel to workers."""

    def start(self, model: TracedModel, lens: Lens, batch_size: int | None) -> Engine[Result]:
        """Without a `batch_size`, the engine chooses one for the model's device."""
