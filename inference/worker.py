"""What runs on a Dask worker: it builds one scorer from a recipe, and keeps it."""

import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import distributed
import torch

from inference import InferenceError
from inference.allocator import reuse_freed_memory
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from inference.scorer import Scorer
from inference.tally import FileScores, Protocol, Slice
from inference.windows import plan_windows

# Dask holds a message in memory several times over.
LARGEST_SENT_MODEL = 2 * 10**9


@dataclass(frozen=True)
class Recipe:
    model: str
    revision: str | None
    fingerprint: str
    precision: str
    lens: Lens
    protocol: Protocol
    device: str | None
    batch_size: int | None
    model_files: dict[str, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        model: TracedModel,
        lens: Lens,
        protocol: Protocol,
        device: str | None,
        batch_size: int | None,
        send_model: bool,
    ) -> Self:
        files = _model_files(Path(model.name)) if send_model else {}
        identity = model.name, model.revision, model.fingerprint, model.precision
        return cls(*identity, lens, protocol, device, batch_size, files)

    def build(self, worker_number: int) -> Scorer:
        reuse_freed_memory()
        device = self.device
        if device in (None, "cuda") and torch.cuda.is_available():
            device = f"cuda:{worker_number % torch.cuda.device_count()}"
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.model_files.items():
                Path(folder, name).write_bytes(content)
            source = folder if self.model_files else self.model
            model = TracedModel.load(source, self.revision, self.precision, device)
        if model.fingerprint != self.fingerprint:
            raise InferenceError(f"A worker found other weights for {self.model} than this job.")
        return Scorer(model, self.lens, self.protocol, self.batch_size)


class ScorerPlugin(distributed.WorkerPlugin):
    """Loads in the first task, because `setup` would block the worker's heartbeat."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def setup(self, worker: Any) -> None:
        self.turn = threading.Lock()
        self.scorer: Scorer | None = None


def score_on_worker(plugin_name: str, slices: list[Slice]) -> tuple[list[FileScores], int]:
    """The scores, and how many such files keep this worker's batches full."""
    worker = distributed.get_worker()
    plugin = worker.plugins[plugin_name]
    assert isinstance(plugin, ScorerPlugin)
    with plugin.turn:  # A worker's threads serve one forward pass, not one task each.
        torch.set_num_threads(worker.state.nthreads)
        number = int(str(worker.name)) if str(worker.name).isdigit() else 0
        scorer = plugin.scorer = plugin.scorer or plugin.recipe.build(number)
        scores = list(scorer.score(slices))
    windows = plan_windows(len(slices[0].tokens), scorer.protocol.context, scorer.protocol.stride)
    return scores, max(1, min(scorer.batch_size, 4 * scorer.batch_size // len(windows)))


def _model_files(folder: Path) -> dict[str, bytes]:
    """Nothing for a Hub model, which each worker downloads, nor for one too large to send."""
    weights = [*folder.glob("*.safetensors*")] or [*folder.glob("pytorch_model*.bin*")]
    if not weights or sum(file.stat().st_size for file in weights) > LARGEST_SENT_MODEL:
        return {}
    return {file.name: file.read_bytes() for file in [folder / "config.json", *weights]}
