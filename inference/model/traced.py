"""A model whose forward pass gives each block's output and each head's null attention."""

import copy
import platform
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from inference import InferenceError, first_line
from inference.ablation import Ablation, HeadId, Windows
from inference.checkpoint import Checkpoint, ModelSpec
from inference.model import anatomy, checks, devices, forward, kernels, loading, support, surgery
from inference.model.backend import Backend, choose_backend
from inference.model.compiling import CompiledForOneShape
from inference.model.decoding import Branches, BranchPass, Memory, RememberingPass
from inference.model.editing import Edit, EditedPass, RecordedPass, ResumedPass
from inference.model.fingerprint import fingerprint
from inference.model.head import Head
from inference.model.moving import move_while_running

# Relative error allowed between the stock model and ours. 16 bits alone cause a few percent.
TOLERANCE = {"fp32": 2e-3, "bf16": 0.25, "fp16": 0.25}


@dataclass(frozen=True)
class Activations:
    states: Tensor  # [L, B, rows, D]: each block's output, before any final norm
    null_weights: Tensor  # [L, B, H, T]


class TracedModel:
    """It keeps nothing between calls, so threads may share it."""

    def __init__(self, network: Any, spec: ModelSpec, checkpoint: Checkpoint | None = None) -> None:
        """Takes over `network`, which must have eager attention, and checks itself against it."""
        self.name, self.precision, self.checkpoint = spec.name, spec.precision, checkpoint
        self.revision = checkpoint.revision if checkpoint else None
        self.device, self.device_note = devices.pick_device(spec.device)
        self.dtype = loading.DTYPES[spec.precision]
        # `tuned` gives the model with the rest of these kernels.
        self.wanted = choose_backend(self.device, self.dtype, spec.backend, spec.earlier_backend)
        self.backend, self.expected_windows = self.wanted.untuned, spec.expected_windows
        self.ablation = Ablation()
        self.parameter_count = network.num_parameters()
        self._kernel: kernels.Kernel = kernels.tiled if self.backend.tiled else kernels.fused
        if self.backend.widened:
            self._kernel = kernels.widened
        self.fingerprint = fingerprint(
            tensor for _, tensor in sorted(network.named_parameters(), key=lambda pair: pair[0])
        )
        try:
            with devices.needing_memory(f"{self.name} in {self.precision}", devices.SMALLER):
                self._take_over(network.eval().requires_grad_(False))
        except (LookupError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            raise InferenceError(
                f"depthlens cannot reproduce {self.name} ({type(network).__name__}) in "
                f"{self.precision}: {first_line(error)}. docs/models.md lists the models that work."
            ) from error

    @classmethod
    def load(cls, spec: ModelSpec, checkpoint: Checkpoint | None = None) -> Self:
        """A worker is given the `checkpoint` that its job found."""
        devices.pick_device(spec.device)  # Refused before a download, not after.
        checkpoint = checkpoint or Checkpoint.find(spec.name, spec.revision)
        return cls(loading.load_network(checkpoint), spec, checkpoint)

    def ablated(self, ablation: Ablation) -> Self:
        """The model whose every pass has that change. It shares this one's weights."""
        if not ablation:
            return self
        assert not self.ablation, "Means are taken from the intact model."
        changed, means = copy.copy(self), self.mean_head_outputs(ablation.mean_windows)
        changed.ablation, changed.fingerprint = ablation, ablation.fingerprint(self.fingerprint)
        changed._edit = self._editing([ablation.heads], means, ablation.layers)
        return changed

    def tuned(self, backend: Backend, context: int) -> Self:
        """The model on a GPU's quicker kernels, for `trace` alone. It shares this one's weights."""
        quick = copy.copy(self)
        vars(quick).pop("machine", None)
        quick.backend, quick.trunk = backend, surgery.tuned_twin(self.trunk, backend)
        run = forward.stock_forward
        forward.route_blocks(quick.trunk, CompiledForOneShape(run) if backend.compiled else run)
        quick.head = Head(self.trunk, self.head, backend)
        if backend.cudnn:
            quick._kernel = partial(kernels.fused, cudnn_length=context)
        return quick

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "cpu"

    @property
    def adapter_note(self) -> str | None:
        """For the user, who may not know that the folder holds an adapter."""
        if not (self.checkpoint and self.checkpoint.adapter):
            return None
        return f"The adapter in {self.checkpoint.adapter} is merged into {self.checkpoint.weights}."

    @cached_property
    def machine(self) -> dict[str, str]:
        """What decides the rounding. It is stored with every result."""
        packages = (f"{name} {version(name)}" for name in ("torch", "transformers", "tuned-lens"))
        versions = ", ".join([f"python {platform.python_version()}", *packages])
        return {"device": self.device_name, "versions": versions, "backend": self.backend.name}

    def as_ids(self, tokens: np.ndarray) -> Tensor:
        """Token ids on the device. One that the model lacks would crash a GPU."""
        if unknown := tokens[(tokens < 0) | (tokens >= self.vocabulary_size)].tolist():
            raise InferenceError(
                f"The tokenizer gave token {unknown[0]}, and {self.name} has only "
                f"{self.vocabulary_size:,}. Give the model's own tokenizer as --tokenizer."
            )
        return self.to_device(tokens)

    def to_device(self, integers: np.ndarray) -> Tensor:
        """Without waiting for a GPU's earlier work."""
        tensor = torch.tensor(integers, dtype=torch.long)
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor

    def require_numbers(self, *results: np.ndarray) -> None:
        if any(np.isnan(values).any() for values in results):
            raise InferenceError(
                f"{self.name} gave NaN in {self.precision}, and that file was not stored. "
                "fp16 overflows on some models: use bf16 or fp32."
            )

    def trace(
        self, ids: Tensor, rows: int, observer: forward.Observer | None = None
    ) -> Activations:
        """Run windows of ids [B, T], keeping the states of the last `rows` positions."""
        parts = self._kernel, self._room_for_states(len(ids), rows), observer
        captured = EditedPass(*parts, self._edit) if self.ablation else forward.ForwardPass(*parts)
        self._run(ids, captured)
        return Activations(captured.states, torch.stack(captured.null_weights))

    def record(
        self, ids: Tensor, rows: int, observer: forward.Observer | None = None
    ) -> RecordedPass:
        """As `trace`, and it also keeps what each block and head gave."""
        states = self._room_for_states(len(ids), rows)
        recorded = RecordedPass(self._kernel, states, observer, self._edit)
        self._run(ids, recorded)
        return recorded

    def resume(
        self,
        ids: Tensor,
        intact: RecordedPass,
        trials: Sequence[Collection[HeadId]],
        means: Tensor | None,
    ) -> Tensor:
        """The last states [trials, rows, D] of one recorded window, with each trial's heads off."""
        assert not self.ablation, "The trials would undo it."
        states = self._room_for_states(len(trials), intact.rows)
        resumed = ResumedPass(self._kernel, states, self._editing(trials, means), intact)
        self._run(ids.expand(len(trials), -1), resumed)
        return states[-1]

    def remember(self, ids: Tensor, rows: int) -> tuple[Tensor, Memory]:
        """Of one window [T]: the last rows' states [L, rows, D], and all keys and values."""
        captured = RememberingPass(self._kernel, self._room_for_states(1, rows), self._edit)
        self._run(ids[None], captured)
        return captured.states[:, 0], captured.memory

    def extend(self, branches: Branches, live: np.ndarray, ids: Tensor) -> Tensor:
        """Add one of `ids` [N] to each live branch. Gives the last block's states [N, D]."""
        states = self._room_for_states(len(ids), 1)
        step = BranchPass(self._kernel, states, self._edit, branches)
        self._run(ids[:, None], step, position_ids=branches.grow(live)[:, None])
        return states[-1, :, 0]

    @devices.needing_memory("the heads' means", devices.SMALLER)
    def mean_head_outputs(self, windows: Windows) -> Tensor | None:
        """[L, H, D], over all rows but each window's first. None without windows."""
        sums = []
        for window in windows:
            outputs = self.record(self.as_ids(np.array(window))[None], 1).head_outputs
            sums.append(torch.stack([layer[0, 1:].float().sum(0) for layer in outputs]))
        rows = sum(len(window) - 1 for window in windows)
        return torch.stack(sums).sum(0) / max(rows, 1) if sums else None

    def _editing(
        self,
        heads: Sequence[Collection[HeadId]],
        means: Tensor | None = None,
        skipped: Collection[int] = (),
    ) -> Edit:
        return Edit(heads, (self.layers, self.heads), self.device, means, skipped)

    def _room_for_states(self, windows: int, rows: int) -> Tensor:
        return torch.empty(self.layers, windows, rows, self.width, device=self.device)

    @torch.no_grad()
    def _run(self, ids: Tensor, forward_pass: forward.ForwardPass, **inputs: Tensor) -> None:
        support.require_context(self.longest_context, self.name, ids.shape[1])
        with forward_pass:
            self.trunk(input_ids=ids, use_cache=False, **inputs)

    def _take_over(self, network: Any) -> None:
        config = network.config.get_text_config()
        self.layers, self.heads = config.num_hidden_layers, config.num_attention_heads
        self.width, self.longest_context = config.hidden_size, support.longest_context(config)
        self._edit, self.end_tokens = self._editing([]), anatomy.end_tokens(network)
        ids = checks.trial_ids(config)
        expected = move_while_running(network, ids, self.dtype, self.device, self.backend)

        self.trunk, unembedding = anatomy.trunk(network), network.get_output_embeddings()
        # No row is masked, and GPT-2's search for this token would make the host wait for a GPU.
        self.trunk.config.pad_token_id = None
        forward.connect(self.trunk)
        self.head = Head(self.trunk, unembedding, self.backend)
        self.vocabulary_size = len(self.head.weight)
        self._require_same(ids, expected)

    def _require_same(self, ids: Tensor, expected: Any) -> None:
        ours = self.trace(ids.to(self.device), rows=ids.shape[1])
        pairs = {
            "logits": (self.head.logits(ours.states[-1]), expected.logits),
            "attention weights": (ours.null_weights, torch.stack(expected.attentions)[..., 0]),
        }
        for what, pair in pairs.items():
            if not (error := checks.relative_error(*pair)) <= TOLERANCE[self.precision]:
                raise ValueError(f"its {what} differ from the model's own by {error:.1%}")
