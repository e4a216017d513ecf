"""The engine of a sweep: each window once intact, and then once for each trial."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from inference.heads.tasks import FileTrials, SweepTask, TrialSlice
from inference.model.devices import needing_memory
from inference.model.lanes import map_in_lanes
from inference.model.traced import TracedModel
from inference.scoring.plan import Window, plan_windows, window_tokens
from inference.tasks import Advance, Slice

# Trials of one window share a forward pass, up to this many rows.
BATCH_ROWS = {"cpu": 1024, "cuda": 32 * 1024}
DECODED_ROWS = 256


class Sweeper:
    def __init__(self, model: TracedModel, task: SweepTask, batch_size: int | None) -> None:
        self._model, self._task, self._batch_size = model, task, batch_size
        self._means = model.mean_head_outputs(task.mean_windows)

    def run(self, slices: Iterable[Slice], advance: Advance) -> Iterator[FileTrials]:
        for piece in slices:
            assert isinstance(piece, TrialSlice)
            with needing_memory("this sweep", "Use a lower --batch-size."):
                windows = plan_windows(piece, self._task.windows)
                scores = [self._window(piece, window, advance) for window in windows]
            hits, losses = torch.cat(scores, dim=-1).cpu().numpy()
            self._model.require_numbers(losses)
            yield FileTrials(piece.file_id, hits.astype(bool), losses, self._model.machine)

    def _window(self, piece: TrialSlice, window: Window, advance: Advance) -> Tensor:
        """Hits and losses [2, 1 + trials, targets]."""
        model, trials = self._model, piece.trials
        tokens = model.as_ids(window_tokens(piece, window, self._task.windows.start_token))
        ids, targets = tokens[None, :-1], tokens[-window.targets :]
        intact = model.record(ids, window.targets)
        scores, shown = [self._score(intact.states[-1, 0], targets)], 0

        # Trials that begin in the same layer share a batch, which then starts there.
        order = sorted(range(len(trials)), key=lambda trial: min(trials[trial], default=()))
        size = self._batch_size or max(1, BATCH_ROWS[model.device.type] // window.length)
        batches = [order[start : start + size] for start in range(0, len(order), size)]

        def try_out(batch: list[int]) -> list[Tensor]:
            states = model.resume(ids, intact, [trials[trial] for trial in batch], self._means)
            return [self._score(rows, targets) for rows in states]

        for batch_scores in map_in_lanes(try_out, batches, model.device):
            scores += batch_scores
            done = window.targets * (len(scores) - 1) // len(trials)
            advance(done - shown)
            shown = done
        return torch.stack([scores[row] for row in [0, *(1 + np.argsort(order))]], dim=1)

    @torch.no_grad()
    def _score(self, states: Tensor, targets: Tensor) -> Tensor:
        """From the last block's states [N, D], hits and losses [2, N]."""
        chunks = []
        for rows, true in zip(states.split(DECODED_ROWS), targets.split(DECODED_ROWS), strict=True):
            logits = self._model.head.logits(rows)
            highest = logits.amax(-1, keepdim=True)
            shortfall = (highest - logits.gather(1, true[:, None]))[:, 0]
            odds = logits.sub_(highest).exp_()  # In place, as a copy takes as long again.
            mass, is_hit = odds.sum(-1), shortfall == 0
            # An argmax is slow, and is needed only where two tokens may tie for the lead.
            may_tie = is_hit & (mass >= 2)
            is_hit[may_tie] = odds[may_tie].argmax(-1) == true[may_tie]
            chunks.append(torch.stack([is_hit, shortfall + mass.log()]))
        return torch.cat(chunks, dim=1)
