"""A model whose forward pass gives each block's output and each head's null attention."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from inference import InferenceError, first_line
from inference.model import anatomy, attention, loading, surgery
from inference.model.head import Head

CHECK_TOKENS = 16
# Relative error allowed between the stock model and ours. 16 bits alone cause a few percent.
CHECK_TOLERANCE = {"fp32": 2e-3, "bf16": 0.25, "fp16": 0.25}


@dataclass(frozen=True)
class Trace:
    states: Tensor  # [L, B, rows, D]: each block's output, before any final norm
    null_weights: Tensor  # [L, B, H, T]


class TracedModel:
    def __init__(
        self, network: Any, name: str, precision: str = "fp32", device: str | None = None
    ) -> None:
        """Takes over `network`, which must have eager attention, and checks itself against it."""
        self.name, self.precision, self.config = name, precision, network.config
        self.device = loading.pick_device(device)
        self.revision: str | None = None
        weights = sorted(network.named_parameters(), key=lambda pair: pair[0])
        self.fingerprint = loading.fingerprint(tensor for _, tensor in weights)
        del weights  # So that swapping a layer frees it.
        try:
            with loading.needing_memory(f"{name} in {precision}", loading.SMALLER):
                self._take_over(network.eval().requires_grad_(False))
        except (LookupError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            raise InferenceError(
                f"depthlens cannot reproduce {name} ({type(network).__name__}) in {precision}: "
                f"{first_line(error)}. GPT-2, GPT-NeoX, Llama and their close relatives work."
            ) from error

    @classmethod
    def load(
        cls,
        name: str,
        revision: str | None = None,
        precision: str = "fp32",
        device: str | None = None,
    ) -> Self:
        loading.pick_device(device)
        model = cls(loading.load_checkpoint(name, revision), name, precision, device)
        model.revision = loading.hub_revision(name, revision)
        return model

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "cpu"

    @torch.no_grad()
    def trace(self, ids: Tensor, rows: int, observer: attention.Observer | None = None) -> Trace:
        """Run windows of ids [B, T], keeping the states of the last `rows` positions."""
        null_weights = []

        def observe(query: Tensor, key: Tensor, scale: float, weights: Tensor) -> None:
            null_weights.append(weights)
            if observer:
                observer(query, key, scale, weights)

        self._states = torch.empty(self.layers, len(ids), rows, self.width, device=self.device)
        if self._last_rows:
            self._last_rows.rows = rows
        self._trunk(input_ids=ids, use_cache=False, observer=observe)
        if len(null_weights) != self.layers:
            raise NotImplementedError("not every block uses transformers' attention interface")
        return Trace(self._states, torch.stack(null_weights))

    def _take_over(self, network: Any) -> None:
        self.layers, self.heads = self.config.num_hidden_layers, self.config.num_attention_heads
        self.width = self.config.hidden_size
        # The stock model overflows in fp16. In bf16 it is spared twice the memory.
        if self.precision == "fp32" or network.dtype == torch.float16:
            network.float()
        length = min(CHECK_TOKENS, loading.longest_context(self.config) or CHECK_TOKENS)
        ids = (torch.arange(length)[None] * 37 + 11) % self.config.vocab_size
        expected = network(ids, output_attentions=True, use_cache=False)

        # Nothing is padded, and GPT-2's search for this token would make the host wait for a GPU.
        self.config.pad_token_id = None
        blocks: Any = anatomy.blocks(network)
        for index, block in enumerate(blocks):
            surgery.swap_linear_layers(block, loading.DTYPES[self.precision], self.device)
            block.register_forward_hook(lambda _, __, output, i=index: self._keep(i, output))
        self._last_rows = None
        if type(getattr(blocks[-1], "mlp", None)).__name__.endswith("MLP"):
            self._last_rows = blocks[-1].mlp = surgery.LastRows(blocks[-1].mlp)
        network.to(self.device, torch.float32).set_attn_implementation(attention.register())
        self._trunk, self.head = network.base_model, Head(network)
        self._check(ids, expected)

    def _keep(self, layer: int, output: Tensor | tuple[Tensor, ...]) -> None:
        states = output[0] if isinstance(output, tuple) else output
        self._states[layer] = states[:, -self._states.shape[2] :]

    def _check(self, ids: Tensor, expected: Any) -> None:
        trace = self.trace(ids.to(self.device), rows=ids.shape[1])
        pairs = {
            "logits": (self.head.logits(trace.states[-1]), expected.logits),
            "attention weights": (trace.null_weights, torch.stack(expected.attentions)[..., 0]),
        }
        for what, (ours, theirs) in pairs.items():
            error = (ours.cpu() - theirs).norm() / theirs.float().norm()
            if not error <= CHECK_TOLERANCE[self.precision]:
                raise ValueError(f"its {what} differ from the model's own by {error:.1%}")
