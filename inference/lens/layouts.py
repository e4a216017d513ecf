"""The tuned-lens library's two layouts of a lens's config and parameters."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tuned_lens.utils import tensor_hash

from inference import InferenceError
from inference.lens.translators import Lens
from inference.model.loading import DTYPES
from inference.model.traced import TracedModel

ANOTHER_LENS = "Use --lens auto, or `depthlens lens fit`."
# Affine translators, and the older layout's copies of the model's own norm and unembedding.
AFFINE_PARAMETER = re.compile(
    r"((layer_translators\.|attn_translators\.)?\d+|input_translator|layer_norm|unembedding)"
    r"\.(weight|bias)"
)


def library_state(lens: Lens) -> dict[str, Tensor]:
    """In the newer layout. Index 0 is the embeddings' translator, which depthlens never uses."""
    assert lens.weights is not None and lens.biases is not None
    state = {}
    for name, tensors in (("weight", lens.weights), ("bias", lens.biases)):
        for index, tensor in enumerate([torch.zeros_like(tensors[0]), *tensors]):
            state[f"{index}.{name}"] = tensor.cpu().clone()
    return state


@dataclass(frozen=True)
class SavedLens:
    name: str
    config: dict[str, Any]
    state: dict[str, Tensor]
    model_fingerprint: str | None  # Only our own lenses have one.

    @property
    def is_older(self) -> bool:
        return "model_config" in self.config

    def lens_for(self, model: TracedModel) -> Lens:
        self._require_affine()
        # The older layout keeps the embeddings' translator apart, so its indexes are one lower.
        layers = range(1, model.layers)
        keys = [f"layer_translators.{k - 1}" if self.is_older else str(k) for k in layers]
        try:
            self._require_made_for(model)
            weights = torch.stack([self.state[f"{key}.weight"] for key in keys])
        except KeyError as error:
            raise InferenceError(
                f"{self.name} is not a tuned lens: it lacks {error}. {ANOTHER_LENS}"
            ) from error
        no_bias = torch.zeros(model.width)
        biases = torch.stack([self.state.get(f"{key}.bias", no_bias) for key in keys])
        if not (weights.isfinite().all() and biases.isfinite().all()):
            raise InferenceError(f"The lens {self.name} holds NaN or infinity. Fit it again.")
        return Lens(weights.float(), biases.float())

    def _require_affine(self) -> None:
        """Older lenses could have whole blocks or MLPs too, without which they guess otherwise."""
        others = [key for key in self.state if not AFFINE_PARAMETER.fullmatch(key)]
        if self.config.get("extra_layers"):
            others = ["extra_layers"]
        if others:
            raise InferenceError(
                f"The lens {self.name} has {others[0]}, and depthlens applies only affine "
                f"translators. {ANOTHER_LENS}"
            )

    def _require_made_for(self, model: TracedModel) -> None:
        config = self.config
        if self.is_older:
            owner, layers = (
                (config["model_config"] or {}).get("_name_or_path"),
                config["num_layers"],
            )
        else:
            owner, layers = config["base_model_name_or_path"], config["num_hidden_layers"]
        same_shape = (layers, config["d_model"]) == (model.layers, model.width)
        if not (same_shape and self._has_weights_of(model)):
            raise InferenceError(
                f"The lens {self.name} was fitted for {owner or 'another model'}, and "
                f"{model.name} has other weights. {ANOTHER_LENS}"
            )

    def _has_weights_of(self, model: TracedModel) -> bool:
        """By the best evidence that the lens has."""
        if self.model_fingerprint:
            return self.model_fingerprint == model.fingerprint
        unembedding = model.head.weight.cpu()
        if self.is_older:
            theirs = self.state["unembedding.weight"].float()
            return theirs.shape == unembedding.shape and theirs.allclose(unembedding, 1e-2, 1e-4)
        if self.config.get("unembed_hash"):
            return _has_hash(unembedding, self.config["unembed_hash"])
        return Path(self.config["base_model_name_or_path"]).name == Path(model.name).name


def _has_hash(unembedding: Tensor, wanted: str) -> bool:
    """The library hashed the weights in whichever type the model was loaded in."""
    rounded = (unembedding.to(dtype).float().numpy() for dtype in DTYPES.values())
    return wanted in map(tensor_hash, rounded)
