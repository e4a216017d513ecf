"""Heads are read, and sweeps are run, in the first few of each file's own windows."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from depthlens.job.work import DrawnFile
from depthlens.scoring.work import ScoringWork
from inference.scoring.plan import plan_windows
from inference.tasks import Slice

ENOUGH_TARGETS, MOST_WINDOWS = 256, 16


@dataclass(frozen=True)
class FirstWindows:
    scoring: ScoringWork

    def targets_of(self, file: DrawnFile) -> int:
        """Of whole windows, so that each target sees just what it saw in the run."""
        start, stop = self.scoring.span_of(file)
        blank, targets = Slice("", start, np.empty(stop - start), file["targets"]), 0
        for window in islice(plan_windows(blank, self.scoring.task(None)), MOST_WINDOWS):
            if targets < ENOUGH_TARGETS:
                targets += window.targets
        return targets

    def slice_of(self, file: DrawnFile) -> Slice:
        return self.scoring.slice_of(file | {"targets": self.targets_of(file)})
