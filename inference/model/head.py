"""From a block's output to logits, as exact as fp32: 16 bits cannot hold GPT-2's near -100."""

from typing import Any

from torch import Tensor

from inference.model import anatomy
from inference.model.backend import Backend
from inference.model.products import Product
from inference.model.tensor_cores import SplitProduct


class Head:
    def __init__(self, trunk: Any, unembedding: Any, backend: Backend) -> None:
        self.backend, self._config = backend, trunk.config
        self.norm = anatomy.final_norm(trunk)
        self.weight: Tensor = unembedding.weight.detach()  # [V, D]
        self.bias: Tensor | None = None if unembedding.bias is None else unembedding.bias.detach()
        product = Product(self.weight, self.bias, onednn=backend.onednn)
        self.unembed = SplitProduct(product) if backend.head else product

    def finish(self, logits: Tensor) -> Tensor:
        return anatomy.finish_logits(logits, self._config)

    def logits(self, states: Tensor) -> Tensor:
        return self.finish(self.unembed(self.norm(states)))
