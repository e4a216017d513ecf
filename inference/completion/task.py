"""What the task is given, and what it gives back. No torch."""

from dataclasses import dataclass

import numpy as np

from inference.completion.units import Completion, Ending, Unit
from inference.scoring.task import ScoringTask
from inference.tasks import Slice
lazy from inference.completion.completer import Completer
lazy from inference.lens.translators import Lens
lazy from inference.model.traced import TracedModel


@dataclass(frozen=True)
class UnitSlice(Slice):
    """With the units that begin among its targets, in order."""

    units: tuple[Unit, ...]
    following: np.ndarray  # The file's next tokens, as far as the units reach.


@dataclass(frozen=True)
class FileCompletions:
    file_id: str
    completions: list[Completion]  # One for each unit.
    machine: dict[str, str]


@dataclass(frozen=True)
class CompletionTask:
    windows: ScoringTask  # The run's.
    ending: Ending

    def start(self, model: TracedModel, lens: Lens, batch_size: int | None) -> Completer:
        return Completer(model, lens, self, batch_size)
