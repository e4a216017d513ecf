"""Which heads and layers of a model are switched off, and what takes the heads' place."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from inference import InferenceError

type Windows = Sequence[Sequence[int]]  # Token ids, with any start token.


class HeadId(NamedTuple):
    layer: int  # From 1.
    head: int  # From 0.

    @classmethod
    def parse(cls, text: str) -> Self:
        layer, _, head = text.partition(".")
        if not (layer.isdecimal() and head.isdecimal()):
            raise InferenceError(f"{text!r} is no head. Write LAYER.HEAD, as in 6.1.")
        return cls(int(layer), int(head))

    def __str__(self) -> str:
        return f"{self.layer}.{self.head}"


@dataclass(frozen=True)
class Ablation:
    heads: tuple[HeadId, ...] = ()
    layers: tuple[int, ...] = ()  # From 1. Their blocks are skipped.
    # Each head is replaced by its mean over these. Without any, it is replaced by zero.
    mean_windows: Windows = field(default=(), repr=False)

    def __bool__(self) -> bool:
        return bool(self.heads or self.layers)

    def fingerprint(self, of_weights: str) -> str:
        """An ablated model is another model, so nothing that is stored for one serves the other."""
        if not self:
            return of_weights
        windows = [list(window) for window in self.mean_windows]
        described = repr((of_weights, list(map(str, self.heads)), self.layers, windows))
        return hashlib.sha256(described.encode()).hexdigest()[: len(of_weights)]


def require_heads(chosen: Iterable[HeadId], model: str, layers: int, heads: int) -> None:
    for layer, head in chosen:
        if not (1 <= layer <= layers and 0 <= head < heads):
            raise InferenceError(
                f"{model} has no head {layer}.{head}. Its layers are 1 to {layers}, "
                f"and its heads 0 to {heads - 1}."
            )
