"""What a model's config shows that depthlens cannot do with it."""

from typing import Any

from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

from inference import InferenceError

# Kinds of block that attend to the first token, as long as the context fits in their window.
ATTENDING_BLOCKS = {
    "attention",
    "full_attention",
    "sliding_attention",
    "chunked_attention",
    "hybrid",
    "hybrid_sliding",
}


def require_supported(config: Any, name: str) -> None:
    if reason := _why_unsupported(config):
        raise InferenceError(
            f"depthlens cannot score {name} ({config.model_type}): {reason}. "
            "docs/models.md lists the models that work."
        )


def longest_context(config: Any) -> int | None:
    """Beyond a sliding window no row sees the first token, so null attention has no meaning."""
    config = config.get_text_config()
    names = ("max_position_embeddings", "sliding_window", "attention_chunk_size")
    return min(filter(None, (getattr(config, name, None) for name in names)), default=None)


def longest_text(config: Any) -> int | None:
    """That can be written token by token. Beyond it, LongRoPE turns every earlier key anew."""
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    is_longrope = rope.get("rope_type") == "longrope"
    switch = rope["original_max_position_embeddings"] if is_longrope else None
    return min(filter(None, (longest_context(config), switch)), default=None)


def require_context(longest: int | None, name: str, context: int) -> None:
    if longest and context > longest:
        raise InferenceError(
            f"A context of {context} is longer than the {longest} tokens that {name} attends to. "
            f"Use --context {longest} or less."
        )


def _why_unsupported(config: Any) -> str | None:
    text = config.get_text_config()
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or config.is_encoder_decoder:
        return "it is not a causal language model"
    network_class: Any = MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    if _looks_both_ways(text):
        return "its attention also looks ahead"
    if getattr(config, "quantization_config", None):
        return "its weights are quantised"
    block_kinds = getattr(text, "layer_types", None) or getattr(text, "layers_block_type", ())
    if not hasattr(text, "num_attention_heads") or not ATTENDING_BLOCKS.issuperset(block_kinds):
        return "some of its blocks have no attention"
    if getattr(text, "attn_logit_softcapping", None):
        return "it caps its attention scores"
    if getattr(text, "alibi", False) or config.model_type in ("bloom", "mpt"):
        return "it biases its attention scores (ALiBi)"
    if config.model_type == "gpt_oss":
        return "its attention has learned sinks"
    if not network_class._can_set_attn_implementation():
        return "it does not use transformers' attention interface"
    return None


def _looks_both_ways(config: Any) -> bool:
    """BERT and its relatives have a causal class too. Some GPTs carry an idle `is_decoder`."""
    is_encoder = type(config) in MODEL_FOR_MASKED_LM_MAPPING
    if is_encoder and not getattr(config, "is_decoder", False):
        return True
    return getattr(config, "use_bidirectional_attention", None) in (True, "all")
