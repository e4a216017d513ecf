"""From a block's output to logits, always in fp32: 16 bits cannot hold GPT-2's logits near -100."""

from typing import Any

from torch import Tensor

from inference.model import anatomy
from inference.model.products import Product


class Head:
    def __init__(self, network: Any) -> None:
        unembedding = network.get_output_embeddings()
        self.norm = anatomy.final_norm(network)
        self.weight: Tensor = unembedding.weight.detach()  # [V, D]
        self.bias: Tensor | None = None if unembedding.bias is None else unembedding.bias.detach()
        self.unembed = Product(self.weight, self.bias)
        self._config = network.config

    def finish(self, logits: Tensor) -> Tensor:
        return anatomy.finish_logits(logits, self._config)

    def logits(self, states: Tensor) -> Tensor:
        return self.finish(self.unembed(self.norm(states)))
