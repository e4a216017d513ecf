"""A lens in memory."""

from dataclasses import dataclass

from torch import Tensor, nn

from inference.model.backend import Backend
from inference.model.fingerprint import fingerprint
from inference.model.head import Head
from inference.model.products import Product
from inference.model.tensor_cores import HalfProduct, SplitProduct


@dataclass(frozen=True)
class Lens:
    """Block k's output h becomes h + weights[k - 1] @ h + biases[k - 1], for k < L.

    Without weights it is the logit lens.
    """

    weights: Tensor | None = None  # [L - 1, D, D]
    biases: Tensor | None = None  # [L - 1, D]

    @property
    def fingerprint(self) -> str:
        if self.weights is None or self.biases is None:
            return "logit"
        return fingerprint([*self.weights, *self.biases])

    def of_layer(self, index: int) -> Lens:
        """As for a model that has only that inner layer."""
        if self.weights is None or self.biases is None:
            return self
        return Lens(self.weights[index, None], self.biases[index, None])


class Translators:
    """A lens made ready on the device of the head that reads it."""

    def __init__(self, lens: Lens, head: Head) -> None:
        self._products = []
        if lens.weights is not None and lens.biases is not None:
            pairs = zip(lens.weights.to(head.weight.device), lens.biases, strict=True)
            self._products = [_product(*pair, head.backend) for pair in pairs]

    def __call__(self, states: Tensor) -> Tensor:
        """All blocks' states [L, N, D] to the inner blocks' translations [L - 1, N, D]."""
        translated = states[:-1].clone()
        for layer, product in enumerate(self._products):
            translated[layer] += product(states[layer])
        return translated


def _product(weight: Tensor, bias: Tensor, backend: Backend) -> nn.Module:
    product = Product(weight, bias, onednn=backend.onednn)
    if not backend.head:
        return product
    # Where the guesses that follow are rounded to fp16 anyway, one product is enough.
    return (HalfProduct if backend.half else SplitProduct)(product, keeps_weights=False)
