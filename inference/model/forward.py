"""One forward pass: all that it captures, and the only state that there is while it runs.

The stock blocks call back into it in three places: around each block, for attention, and around
the last MLP. They find it through their thread, as some architectures drop keyword arguments.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from inference.model import anatomy
from inference.model.kernels import Kernel
from inference.model.lanes import stop_if_abandoned

ATTENTION = "depthlens"
# Is shown each layer (from 0) with its query [B, H, T, D], key [B, G, T, D] and scale.
type Observer = Callable[[int, Tensor, Tensor, float], None]

# torch.compile can trace through a thread's variables, and not through a ContextVar.
_thread = threading.local()


class ForwardPass:
    """Within `with`, the blocks that this thread runs report here."""

    def __init__(self, kernel: Kernel, states: Tensor, observer: Observer | None = None) -> None:
        """Fills `states` [L, B, rows, D] with the last rows of each block's output."""
        self.states, self.rows = states, states.shape[2]
        self.null_weights: list[Tensor] = []  # [B, H, T] for each layer
        self._kernel, self._observer = kernel, observer
        self._attended: Tensor | None = None

    def __enter__(self) -> Self:
        self._outer, _thread.running = getattr(_thread, "running", None), self
        return self

    def __exit__(self, *exception: object) -> None:
        _thread.running = self._outer

    @property
    def layer(self) -> int:
        """The one that is running, from 0."""
        return len(self.null_weights)

    def run_block(self, layer: int, entering: Tensor, forward: Callable[[], Any]) -> Any:
        """All that differs between layers happens here, so one compiled block serves them all."""
        self._attended = None
        output = forward()
        if self._attended is None:
            raise NotImplementedError("not every block uses transformers' attention interface")
        self.null_weights.append(self._attended)
        self.states[layer] = states_of(output)[:, -self.rows :]
        return output

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Each head's output [B, T, H, D], before the output projection."""
        if self._observer:
            self._observer(self.layer, query, key, scale)
        output, self._attended = self._kernel(query, key, value, scale)
        return output


def states_of(block_output: Any) -> Tensor:
    return block_output[0] if isinstance(block_output, tuple) else block_output


def connect(trunk: Any) -> None:
    """Make a stock model report to whichever forward pass is running."""
    AttentionInterface.register(ATTENTION, _attention)
    trunk.set_attn_implementation(ATTENTION)
    for module in trunk.modules():  # Those with which transformers records outputs do not compile.
        module._forward_hooks.clear()
        if anatomy.keeps_state(module):
            module.forward = partial(_one_at_a_time, threading.Lock(), module.forward)
    blocks: Any = anatomy.blocks(trunk)
    if anatomy.has_plain_mlp(blocks[-1]):
        blocks[-1].mlp = _KeptRowsOnly(blocks[-1].mlp)
    route_blocks(trunk, stock_forward)


def route_blocks(trunk: Any, forward: Callable[..., Any]) -> None:
    """`forward` is `stock_forward`, or does what that does."""
    for layer, block in enumerate(anatomy.blocks(trunk)):
        block.forward = partial(_block, layer, partial(forward, block))


def stock_forward(block: Any, /, *args: Any, **kwargs: Any) -> Any:
    return type(block).forward(block, *args, **kwargs)


def _one_at_a_time(turn: Any, forward: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with turn:
        return forward(*args, **kwargs)


def _block(layer: int, forward: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    stop_if_abandoned()
    entering = args[0] if args else kwargs["hidden_states"]
    return _thread.running.run_block(layer, entering, partial(forward, *args, **kwargs))


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if attention_mask is not None or not getattr(module, "is_causal", True):
        raise NotImplementedError("its attention is not plainly causal")
    if any(options.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("it caps or biases its attention scores")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return _thread.running.attend(query.to(value.dtype), key.to(value.dtype), value, scale), None


class _KeptRowsOnly(nn.Module):
    """Runs the last block's MLP on the rows that are kept. Nothing reads the others."""

    def __init__(self, mlp: nn.Module) -> None:
        super().__init__()
        self.mlp = mlp

    def forward(self, states: Tensor) -> Tensor:
        rows = _thread.running.rows
        output = self.mlp(states[:, -rows:].contiguous())
        return torch.nn.functional.pad(output, (0, 0, states.shape[1] - rows, 0))
