"""Scores a stream of files: batches their windows, and keeps the device one step ahead."""

import platform
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version

import numpy as np
import torch
from torch import Tensor

from inference import InferenceError
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from inference.readout import Readout, null_ratios
from inference.tally import FileScores, Protocol, Slice, Tally
from inference.windows import Window, plan_windows

Step = list[tuple[Tally, Window]]
Progress = Callable[[int], object]
# Decoding reads the whole unembedding, so it waits for at least this many rows.
ROWS_PER_STEP = 16
# Larger batches are no faster on a GPU.
GPU_BATCH_TOKENS = 128 * 1024


class Scorer:
    def __init__(
        self, model: TracedModel, lens: Lens, protocol: Protocol, batch_size: int | None = None
    ) -> None:
        self.model, self.protocol = model, protocol
        self._readout = Readout(model, lens)
        self.batch_size = batch_size or self._fitting_batch_size()
        packages = (f"{name} {version(name)}" for name in ("torch", "transformers", "tuned-lens"))
        versions = ", ".join([f"python {platform.python_version()}", *packages])
        self._machine = {"device": model.device_name, "versions": versions}

    def score(self, slices: Iterable[Slice], progress: Progress = int) -> Iterator[FileScores]:
        """Yields files in order. `progress` gets each step's number of predictions."""
        running: list[tuple[Step, Callable[[], dict[str, np.ndarray]]]] = []
        # A GPU works on the next step while the host gathers this one.
        ahead = int(self.model.device.type == "cuda")
        for step in self._steps(slices):
            running += self._launch(step)
            while len(running) > ahead:
                yield from self._gather(*running.pop(0), progress)
        for launched in running:
            yield from self._gather(*launched, progress)

    def _steps(self, slices: Iterable[Slice]) -> Iterator[Step]:
        context, stride = self.protocol.context, self.protocol.stride
        step: Step = []
        for piece in slices:
            tally = Tally(piece, self.protocol, self.model.layers, self.model.heads)
            for window in plan_windows(len(piece.tokens), context, stride):
                step.append((tally, window))
                if len(step) % self.batch_size == 0 and len(step) * stride >= ROWS_PER_STEP:
                    yield step
                    step = []
            # Without batching, a file's rounding then owes nothing to its neighbours.
            if step and self.batch_size == 1:
                yield step
                step = []
        if step:
            yield step

    def _launch(self, step: Step) -> list[tuple[Step, Callable[[], dict[str, np.ndarray]]]]:
        try:
            return [(step, _fetch(self._compute(step)))]
        except torch.OutOfMemoryError:
            if len(step) == 1:
                raise InferenceError(
                    f"One window does not fit on {self.model.device_name}. "
                    "Use a shorter --context, or --precision bf16."
                ) from None
        # Outside the handler, whose traceback holds the failed step's tensors.
        half = len(step) // 2
        self.batch_size = min(self.batch_size, half)
        return self._launch(step[:half]) + self._launch(step[half:])

    @torch.no_grad()
    def _compute(self, step: Step) -> dict[str, Tensor]:
        """Nothing here makes the host wait for a GPU."""
        context, device = self.protocol.context, self.model.device
        rows = max(window.targets for _, window in step)
        spans = [tally.piece.tokens[w.start : w.start + context + 1] for tally, w in step]
        tokens = torch.from_numpy(np.stack(spans)).long()
        if device.type == "cuda":
            tokens = tokens.pin_memory().to(device, non_blocking=True)
        traces = [self.model.trace(ids, rows) for ids in tokens[:, :-1].split(self.batch_size)]
        states = torch.cat([trace.states for trace in traces], dim=1).flatten(1, 2)
        weights = torch.cat([trace.null_weights for trace in traces], dim=1)
        columns = self._readout(states, tokens[:, -rows:].flatten())
        ratios = null_ratios(weights, self.protocol.null_threshold)
        for name, values in {"ratios": ratios, "weights": weights}.items():
            columns[name] = values[..., -rows:].permute(1, 3, 0, 2).flatten(0, 1).contiguous()
        return columns

    def _gather(
        self, step: Step, fetch: Callable[[], dict[str, np.ndarray]], progress: Progress
    ) -> Iterator[FileScores]:
        columns = fetch()
        if np.isnan(columns["probability"]).any() or np.isnan(columns["weights"]).any():
            raise InferenceError(
                f"{self.model.name} gave NaN in {self.model.precision}, and that file was not "
                "stored. fp16 overflows on some models: use bf16 or fp32."
            )
        rows = len(columns["probability"]) // len(step)
        for number, (tally, window) in enumerate(step, start=1):
            own = slice(number * rows - window.targets, number * rows)
            lengths = np.arange(1 - window.targets, 1) + self.protocol.context
            tally.add({"context_length": lengths} | {k: v[own] for k, v in columns.items()})
            if tally.done == tally.targets:
                yield tally.finish(self._machine)
        progress(sum(window.targets for _, window in step))

    def _fitting_batch_size(self) -> int:
        """A CPU is quickest on one window, whose activations stay in its cache."""
        model, context = self.model, self.protocol.context
        if model.device.type == "cpu":
            return 1
        floats = context * (24 * model.width + 5 * model.layers * model.heads)
        floats += 4 * self.protocol.stride * model.layers * model.width
        free, _ = torch.cuda.mem_get_info(model.device)
        return max(1, min(GPU_BATCH_TOKENS // context, free // 2 // (4 * floats)))


def _fetch(columns: dict[str, Tensor]) -> Callable[[], dict[str, np.ndarray]]:
    """Start copying to the host. The function returned waits for the copies."""
    copies = {name: values.to("cpu", non_blocking=True) for name, values in columns.items()}
    device = columns["probability"].device
    copied = torch.cuda.current_stream(device).record_event() if device.type == "cuda" else None

    def wait() -> dict[str, np.ndarray]:
        if copied:
            copied.synchronize()
        return {name: values.numpy() for name, values in copies.items()}

    return wait
