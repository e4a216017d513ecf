"""What the two tasks are given, and what they give back. No torch."""

from dataclasses import dataclass

import numpy as np

from inference.ablation import HeadId, Windows
from inference.scoring.task import ScoringTask
from inference.tasks import Slice
lazy from inference.heads.roles import RoleReader
lazy from inference.heads.sweep import Sweeper
lazy from inference.lens.translators import Lens
lazy from inference.model.traced import TracedModel


@dataclass(frozen=True)
class CodeSlice(Slice):
    """With the structure of the code: an entry for each token."""

    is_visible: np.ndarray  # It is not white space.
    lines: np.ndarray
    brackets: np.ndarray  # The index of the token with the innermost open bracket, or below 0.


@dataclass(frozen=True)
class FileRoles:
    file_id: str
    heads: dict[str, np.ndarray]  # Columns, with one row per layer and head.
    machine: dict[str, str]


@dataclass(frozen=True)
class RolesTask:
    windows: ScoringTask  # The run's, which lays out the windows.

    def start(self, model: TracedModel, lens: Lens, batch_size: int | None) -> RoleReader:
        return RoleReader(model, self.windows)


@dataclass(frozen=True)
class FileTrials:
    """Row 0 is the intact model's, and each further row a trial's. Columns are targets."""

    file_id: str
    hits: np.ndarray
    losses: np.ndarray  # In nats.
    machine: dict[str, str]


@dataclass(frozen=True)
class TrialSlice(Slice):
    """With the heads that each trial switches off, since they differ between languages."""

    trials: tuple[tuple[HeadId, ...], ...]


@dataclass(frozen=True)
class SweepTask:
    windows: ScoringTask
    mean_windows: Windows  # As in `Ablation`.

    def start(self, model: TracedModel, lens: Lens, batch_size: int | None) -> Sweeper:
        return Sweeper(model, self, batch_size)
