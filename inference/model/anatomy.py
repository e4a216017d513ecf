"""Where the architectures keep their parts. All that depends on an architecture is here."""

from typing import Any

import torch
from torch import nn

FINAL_NORMS = ("ln_f", "final_layer_norm", "final_layernorm", "norm")
# In an MLP: the linear layer that an activation follows, and that activation.
ACTIVATED = (("c_fc", "act"), ("dense_h_to_4h", "act"), ("gate_proj", "act_fn"))
# transformers' classes, as the kernels name them.
ACTIVATIONS = {
    "NewGELUActivation": "gelu_tanh",
    "GELUTanh": "gelu_tanh",
    "FastGELUActivation": "gelu_tanh",
    "GELUActivation": "gelu",
    "SiLUActivation": "silu",
    "SiLU": "silu",
}


def trunk(network: Any) -> Any:
    return getattr(network.base_model, "decoder", network.base_model)


def blocks(network: Any) -> nn.ModuleList:
    layers = network.config.num_hidden_layers
    for child in trunk(network).children():
        if isinstance(child, nn.ModuleList) and len(child) == layers:
            return child
    raise LookupError("its blocks were not found")


def final_norm(network: Any) -> nn.Module:
    for name in FINAL_NORMS:
        if isinstance(norm := getattr(trunk(network), name, None), nn.Module):
            return norm
    raise LookupError("its final norm was not found")


def finish_logits(logits: torch.Tensor, config: Any) -> torch.Tensor:
    """What Granite, Cohere and Gemma do after the unembedding. None of it moves the argmax."""
    if divisor := getattr(config, "logits_scaling", None):
        logits = logits / divisor
    if factor := getattr(config, "logit_scale", None):
        logits = logits * factor
    if cap := getattr(config, "final_logit_softcapping", None):
        logits = torch.tanh(logits / cap) * cap
    return logits
