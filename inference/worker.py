"""What runs on a Dask worker: it starts one engine from a recipe, and keeps it."""

import tempfile
import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import distributed
import torch

from inference import InferenceError
from inference.ablation import Ablation
from inference.allocator import reuse_freed_memory
from inference.checkpoint import Checkpoint, ModelSpec
from inference.folders import ModelFolder
from inference.lens.travel import StoredLens
from inference.model.devices import pick_device
from inference.model.traced import TracedModel
from inference.tasks import Engine, FileResult, Slice, Task, notes_of

# Dask holds a message in memory several times over.
LARGEST_SENT_FOLDER = 2 * 10**9


@dataclass(frozen=True)
class Recipe[Result: FileResult]:
    """All that a worker needs to do a task as this job would."""

    spec: ModelSpec
    checkpoint: Checkpoint
    ablation: Ablation
    fingerprint: str
    lens: StoredLens
    task: Task[Result]
    batch_size: int | None
    sent: dict[ModelFolder, dict[str, bytes]] = field(repr=False)

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        model: TracedModel,
        lens: StoredLens,
        task: Task[Result],
        batch_size: int | None,
        send_model: bool,
    ) -> Self:
        """`spec` names the workers' device, wherever `model` itself was loaded."""
        assert model.checkpoint, "Workers can only load a model that has files."
        sent = _pack(model.checkpoint) if send_model else {}
        which_model = model.checkpoint, model.ablation, model.fingerprint
        return cls(spec, *which_model, lens, task, batch_size, sent)

    def load(self, worker_number: int) -> TracedModel:
        reuse_freed_memory()
        spec = replace(self.spec, device=_own_device(self.spec.device, worker_number))
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            model = TracedModel.load(spec, self._unpack(Path(scratch))).ablated(self.ablation)
        if model.fingerprint != self.fingerprint:
            raise InferenceError(
                f"A worker found other weights for {spec.name} than this job. Give every worker "
                "the same files."
            )
        return model

    def _unpack(self, scratch: Path) -> Checkpoint:
        def here(folder: ModelFolder, name: str) -> ModelFolder:
            if folder not in self.sent:
                return folder
            (scratch / name).mkdir()
            for file, content in self.sent[folder].items():
                (scratch / name / file).write_bytes(content)
            return ModelFolder.open(str(scratch / name))

        weights, adapter = self.checkpoint.weights, self.checkpoint.adapter
        return Checkpoint(here(weights, "weights"), adapter and here(adapter, "adapter"))


class EnginePlugin(distributed.WorkerPlugin):
    """Loads in the first call, because `setup` would block the worker's heartbeat."""

    def __init__(self, recipe: Recipe[Any]) -> None:
        self.recipe = recipe

    def setup(self, worker: Any) -> None:
        self.turn = threading.Lock()
        self.model: TracedModel | None = None
        self.engine: Engine[Any] | None = None


class Outcome(NamedTuple):
    """What a worker gives back for a parcel of slices."""

    results: list[Any]
    seconds: float
    notes: list[str]


def run_on_worker(job: str, slices: list[Slice]) -> Outcome | None:
    """None if the job has to publish its lens first."""
    worker = distributed.get_worker()
    plugin = worker.plugins[job]
    assert isinstance(plugin, EnginePlugin)
    with plugin.turn:  # A worker's threads serve one forward pass, not one call each.
        torch.set_num_threads(worker.state.nthreads)
        if plugin.engine is None:
            recipe, number = plugin.recipe, str(worker.name)
            plugin.model = plugin.model or recipe.load(int(number) if number.isdigit() else 0)
            if (lens := recipe.lens.find(plugin.model, job)) is None:
                return None
            plugin.engine = recipe.task.start(plugin.model, lens, recipe.batch_size)
        started = time.monotonic()
        results = list(plugin.engine.run(slices, advance=lambda targets: None))
        return Outcome(results, time.monotonic() - started, notes_of(plugin.engine))


def _own_device(name: str | None, worker_number: int) -> str:
    """Workers that see several GPUs take one each."""
    device, _ = pick_device(name)
    if device.type == "cuda" and device.index is None:
        return f"cuda:{worker_number % torch.cuda.device_count()}"
    return str(device)


def _pack(checkpoint: Checkpoint) -> dict[ModelFolder, dict[str, bytes]]:
    """Leaves out Hub models, which each worker downloads, and folders too large to send."""
    packed = {}
    for folder, files in checkpoint.files().items():
        if folder.is_local:
            paths = {file: folder.fetch(file) for file in files}
            if sum(path.stat().st_size for path in paths.values()) <= LARGEST_SENT_FOLDER:
                packed[folder] = {file: path.read_bytes() for file, path in paths.items()}
    return packed
