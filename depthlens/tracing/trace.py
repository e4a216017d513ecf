"""What `depthlens.trace` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
lazy import altair as alt

from depthlens.errors import one_kind_of_error
lazy from reports.pages.lens_grid import ending_grid


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """One pass over a snippet. Positions count from 0, which is any start token's."""

    tokens: pd.DataFrame
    """The snippet: position, token_id and token."""

    layers: pd.DataFrame
    """What each layer expects after each position: position, layer, token_id, token and
    probability."""

    null_weights: np.ndarray
    """[layer - 1, head, position]: the attention that goes to position 0."""

    _names: list[str] = field(repr=False)
    _head_attention: Callable[[int, int], np.ndarray] = field(repr=False)

    @one_kind_of_error()
    def attention(self, layer: int, head: int) -> np.ndarray:
        """One head's matrix: row i is how position i divides its attention.

        Layers count from 1 and heads from 0.
        """
        return self._head_attention(layer, head)

    def chart(self) -> alt.LayerChart:
        """Every layer's prediction of the snippet's last tokens, and of the one to come."""
        return ending_grid(self.tokens.assign(token=self._names), self.layers, following=None)

    def __repr__(self) -> str:
        last = self.layers.iloc[-1]
        return (
            f"<Trace of {len(self.tokens):,} tokens through {last['layer']} layers. "
            f"Next: {last['token']!r}, with probability {last['probability']:.1%}>"
        )

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.chart()._repr_mimebundle_(**options)
