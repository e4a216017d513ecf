"""Where the architectures keep their parts. All that depends on an architecture is here."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

FINAL_NORMS = ("ln_f", "final_layer_norm", "final_layernorm", "norm")
ATTENTION_MODULES = ("attn", "self_attn", "attention", "self_attention")
OUTPUT_PROJECTIONS = ("c_proj", "o_proj", "dense", "out_proj")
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
    """From token ids to the final norm's output. Of a model that also sees, the text half."""
    for name in ("language_model", "decoder"):
        if hasattr(network.base_model, name):
            return getattr(network.base_model, name)
    return network.base_model


def blocks(trunk: Any) -> nn.ModuleList:
    for child in trunk.children():
        if isinstance(child, nn.ModuleList) and len(child) == trunk.config.num_hidden_layers:
            return child
    raise LookupError("its blocks were not found")


def final_norm(trunk: Any) -> nn.Module:
    for name in FINAL_NORMS:
        if isinstance(norm := getattr(trunk, name, None), nn.Module):
            return norm
    raise LookupError("its final norm was not found")


def output_projection(block: nn.Module) -> Any:
    """The linear layer that takes the heads' outputs to the residual stream, or None."""
    children = dict(block.named_modules())
    paths = (f"{outer}.{inner}" for outer in ATTENTION_MODULES for inner in OUTPUT_PROJECTIONS)
    return next((children[path] for path in paths if path in children), None)


def linear_weight(module: Any) -> Tensor | None:
    """[outputs, inputs] of a plain linear layer. Other subclasses may do more, such as route."""
    if type(module) is Conv1D:
        return module.weight.T
    if type(module) is nn.Linear or type(module).__name__ == "FalconLinear":
        return module.weight
    return None


def has_plain_mlp(block: nn.Module) -> bool:
    """One that maps each row to one row, and gives nothing else."""
    return type(getattr(block, "mlp", None)).__name__.endswith("MLP")


def keeps_state(module: nn.Module) -> bool:
    """LongRoPE stores the frequencies that suit a window's length, and then reads them."""
    return "longrope" in str(getattr(module, "rope_type", None))


def blocks_are_alike(trunk: Any) -> bool:
    """So that one compiled graph serves them. Routing to experts depends on the data."""
    has_experts = getattr(trunk.config, "num_experts_per_tok", None)
    return not (has_experts or getattr(trunk.config, "scale_attn_by_inverse_layer_idx", False))


def is_experts(module: nn.Module) -> bool:
    """transformers keeps all of a mixture's experts in a few stacked weights."""
    stacked = any(weight.ndim == 3 for weight in module.parameters(recurse=False))
    return stacked and type(module).__name__.endswith("Experts")


def end_tokens(network: Any) -> frozenset[int]:
    """Those at which transformers' `generate` stops."""
    tokens = getattr(getattr(network, "generation_config", None), "eos_token_id", None)
    return frozenset([tokens] if isinstance(tokens, int) else tokens or ())


def unround_constants(network: Any) -> None:
    """Gemma rounds its embeddings' scale to the checkpoint's type, which fp32 must not inherit."""
    embedding = network.get_input_embeddings()
    if hasattr(embedding, "scalar_embed_scale"):
        embedding.embed_scale = torch.tensor(embedding.scalar_embed_scale, dtype=torch.float32)


def finish_logits(logits: Tensor, config: Any) -> Tensor:
    """What Granite, Cohere and Gemma do after the unembedding. None of it moves the argmax."""
    if divisor := getattr(config, "logits_scaling", None):
        logits = logits / divisor
    if factor := getattr(config, "logit_scale", None):
        logits = logits * factor
    if cap := getattr(config, "final_logit_softcapping", None):
        logits = torch.tanh(logits / cap) * cap
    return logits
