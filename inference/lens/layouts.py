"""The tuned-lens library's two layouts of a lens's config and parameters."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tuned_lens.utils import tensor_hash

from inference import InferenceError
from inference.lens.translators import Lens
from inference.model.loading import DTYPES
from inference.model.traced import TracedModel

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


def read_lens(
    name: str,
    config: dict[str, Any],
    state: dict[str, Tensor],
    model: TracedModel,
    fitted_for: str | None,
) -> Lens:
    """`fitted_for` is a model's fingerprint, which only our own lenses have."""
    older = "model_config" in config
    _require_affine(name, config, state)
    # The older layout keeps the embeddings' translator apart, so its indexes are one lower.
    keys = [f"layer_translators.{k - 1}" if older else str(k) for k in range(1, model.layers)]
    try:
        _require_model(name, config, state, model, fitted_for)
        weights = torch.stack([state[f"{key}.weight"] for key in keys])
    except KeyError as error:
        raise InferenceError(
            f"{name} is not a tuned lens: it lacks {error}. Use --lens auto."
        ) from error
    biases = torch.stack([state.get(f"{key}.bias", torch.zeros(model.width)) for key in keys])
    if not (weights.isfinite().all() and biases.isfinite().all()):
        raise InferenceError(f"The lens {name} holds NaN or infinity. Fit it again.")
    return Lens(weights.float(), biases.float())


def _require_affine(name: str, config: dict[str, Any], state: dict[str, Tensor]) -> None:
    """Older lenses could also have whole blocks or MLPs. Leaving those out gives other guesses."""
    others = [key for key in state if not AFFINE_PARAMETER.fullmatch(key)]
    if config.get("extra_layers"):
        others = ["extra_layers"]
    if others:
        raise InferenceError(
            f"The lens {name} has {others[0]}, and depthlens applies only affine translators. "
            "Use --lens auto, or `depthlens lens fit`."
        )


def _require_model(
    name: str,
    config: dict[str, Any],
    state: dict[str, Tensor],
    model: TracedModel,
    fitted_for: str | None,
) -> None:
    unembedding = model.head.weight.cpu()
    if "model_config" in config:
        owner, layers = (config["model_config"] or {}).get("_name_or_path"), config["num_layers"]
        theirs = state["unembedding.weight"].float()
        same = theirs.shape == unembedding.shape and theirs.allclose(unembedding, 1e-2, 1e-4)
    else:
        owner, layers = config["base_model_name_or_path"], config["num_hidden_layers"]
        if fitted_for:
            same = fitted_for == model.fingerprint
        elif config.get("unembed_hash"):
            same = _has_hash(unembedding, config["unembed_hash"])
        else:
            same = Path(owner).name == Path(model.name).name
    if not same or (layers, config["d_model"]) != (model.layers, model.width):
        raise InferenceError(
            f"The lens {name} was fitted for {owner or 'another model'}, and {model.name} has "
            "other weights. Use --lens auto, or `depthlens lens fit`."
        )


def _has_hash(unembedding: Tensor, wanted: str) -> bool:
    """The library hashed the weights in whichever type the model was loaded in."""
    rounded = (unembedding.to(dtype).float().numpy() for dtype in DTYPES.values())
    return wanted in map(tensor_hash, rounded)
