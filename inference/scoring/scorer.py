"""The engine of the scoring task: `run` takes files to scores, and `step` windows to numbers."""

from collections import deque
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from inference import InferenceError
from inference.lens.translators import Lens
from inference.model.lanes import map_in_lanes
from inference.model.support import require_context
from inference.model.traced import TracedModel
from inference.readout import Readout, null_ratios
from inference.scoring.plan import Planner, Step
from inference.scoring.tally import Columns, FileScores, Tally
from inference.scoring.task import ScoringTask
from inference.tasks import Advance, Slice

# Larger batches are no faster on a GPU.
GPU_BATCH_TOKENS = 128 * 1024


class Scorer:
    def __init__(
        self, model: TracedModel, lens: Lens, task: ScoringTask, batch_size: int | None = None
    ) -> None:
        require_context(model.longest_context, model.name, task.context)
        self.model, self.task = model, task
        self.readout = Readout(model, lens)
        self.notes: list[str] = []
        self._planner = Planner(task, batch_size or _largest_batch(model, task))

    @property
    def batch_size(self) -> int:
        return self._planner.batch_size

    def run(self, slices: Iterable[Slice], advance: Advance) -> Iterator[FileScores]:
        """Yields each file when its last window is done. Short ones wait for their like."""
        model = self.model
        tallies: dict[int, Tally] = {}
        for step, columns in self._compute(self._planner.steps(slices)):
            model.require_numbers(columns["probability"], columns["weights"])
            done = 0
            for number, piece, window in step.windows:
                if number not in tallies:
                    tallies[number] = Tally(piece, self.task.seed, model.layers, model.heads)
                own = slice(done, done + window.targets)
                tallies[number].add(window, {name: rows[own] for name, rows in columns.items()})
                done += window.targets
                if tallies[number].is_complete:
                    yield tallies.pop(number).finish(model.machine)
            advance(done)

    @torch.no_grad()
    def step(self, step: Step) -> dict[str, Tensor]:
        """Columns with a row per target. Nothing here makes the host wait for a GPU."""
        model, kept = self.model, step.kept_rows
        if model.backend.compiled and step.length == self.task.context:
            kept = max(kept, self.task.stride)  # As many as its last block was compiled for.
        tokens = model.as_ids(step.tokens(self.task.start_token))  # [B, T + 1]
        window, row = model.to_device(step.predicting_rows())  # [N] each

        together = len(tokens) if step.opening else self.batch_size
        passes = [model.trace(ids, kept) for ids in tokens[:, :-1].split(together)]
        states = torch.cat([each.states for each in passes], dim=1)  # [L, B, kept, D]
        weights = torch.cat([each.null_weights for each in passes], dim=1)  # [L, B, H, T]
        ratios = null_ratios(weights, self.task.null_threshold)

        predicting = states[:, window, row - (step.length - kept)]  # [L, N, D]
        columns = self.readout(predicting, targets=tokens[window, row + 1])
        for name, values in {"ratios": ratios, "weights": weights}.items():
            columns[name] = values.permute(1, 3, 0, 2)[window, row].contiguous()  # [N, L, H]
        return columns

    def _compute(self, steps: Iterable[Step]) -> Iterator[tuple[Step, Columns]]:
        """A GPU is given the next step before the host waits for this one."""
        ahead = 1 if self.model.device.type == "cuda" else 0
        launched: deque[tuple[Step, _HostCopy]] = deque()
        for parts in map_in_lanes(self._launch, steps, self.model.device):
            launched += parts
            while len(launched) > ahead:
                oldest, copy = launched.popleft()
                yield oldest, copy.wait()
        for oldest, copy in launched:
            yield oldest, copy.wait()

    def _launch(self, step: Step) -> list[tuple[Step, _HostCopy]]:
        """A step that does not fit is halved, and later batches with it."""
        try:
            return [(step, _HostCopy(self.step(step)))]
        except torch.OutOfMemoryError:
            if len(step.windows) == 1:
                raise InferenceError(
                    f"One window does not fit on {self.model.device_name}. "
                    "Use a shorter --context, or --precision bf16."
                ) from None
        # Outside the handler, whose traceback holds the failed step's tensors.
        first, second = step.halves()
        full_windows = len(first.windows) * step.length // self.task.context
        self._planner.batch_size = max(1, min(self.batch_size, full_windows))
        return self._launch(first) + self._launch(second)


class _HostCopy:
    """Columns on their way from the device."""

    def __init__(self, columns: dict[str, Tensor]) -> None:
        self._copies = {name: rows.to("cpu", non_blocking=True) for name, rows in columns.items()}
        device = columns["probability"].device
        on_gpu = device.type == "cuda"
        self._arrival = torch.cuda.current_stream(device).record_event() if on_gpu else None

    def wait(self) -> Columns:
        if self._arrival:
            self._arrival.synchronize()
        return {name: rows.numpy() for name, rows in self._copies.items()}


def _largest_batch(model: TracedModel, task: ScoringTask) -> int:
    """A CPU is quickest on one window, whose activations stay in its cache."""
    if model.device.type == "cpu":
        return 1
    in_a_block = task.context * 24 * model.width
    null_attention = task.context * 5 * model.layers * model.heads
    kept_states = 5 * task.stride * model.layers * model.width
    window_bytes = 4 * (in_a_block + null_attention + kept_states)
    free, _ = torch.cuda.mem_get_info(model.device)
    return max(1, min(GPU_BATCH_TOKENS // task.context, free // 2 // window_bytes))
