"""Tiny random models, lenses for them, and generated code to run them on."""

import random
import warnings
from functools import cache

import tokenizers
import torch
from transformers import AutoConfig, AutoModelForCausalLM
from tuned_lens import TunedLens

VOCABULARY, LAYERS, HEADS, LONGEST = 320, 4, 4, 64
SHAPE = {
    "vocab_size": VOCABULARY + 7,  # Padded beyond the tokenizer, as many models are.
    "hidden_size": 32,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "max_position_embeddings": LONGEST,
    "initializer_range": 0.4,  # Large enough for sharp heads and distinct layers.
    "bos_token_id": 0,
    "eos_token_id": 0,
    "pad_token_id": None,
}
GATED = {"intermediate_size": 48, "num_key_value_heads": 2}
LATENT = {
    **GATED,
    "num_key_value_heads": HEADS,
    # Keys are wider than values, and the first block alone has no experts, as published.
    "qk_nope_head_dim": 8,
    "qk_rope_head_dim": 4,
    "v_head_dim": 8,
    "kv_lora_rank": 16,
    "first_k_dense_replace": 1,
    "moe_intermediate_size": 16,
    "n_routed_experts": 4,
    "n_shared_experts": 1,
    "num_experts_per_tok": 2,
}
EXTRAS = {
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
    "gpt_neox": {"intermediate_size": 48},
    "llama": GATED,
    "qwen2": GATED,
    "qwen3": {**GATED, "head_dim": 16},
    "starcoder2": GATED,
    "gptj": {"rotary_dim": 4},
    "phi": {"intermediate_size": 48},
    "granite": {**GATED, "logits_scaling": 4.0, "residual_multiplier": 0.5},
    "gemma2": {
        **GATED,
        "head_dim": 8,
        "final_logit_softcapping": 3.0,
        "attn_logit_softcapping": None,
    },
    "gemma": {**GATED, "head_dim": 16, "num_key_value_heads": 1},
    "gemma3_text": {
        **GATED,
        "head_dim": 16,
        "sliding_window": LONGEST,
        "layer_types": ["sliding_attention", "full_attention"] * (LAYERS // 2),
    },
    "codegen": {"rotary_dim": 4},
    "deepseek_v2": {**LATENT, "q_lora_rank": None},
    "deepseek_v3": {**LATENT, "q_lora_rank": 16, "n_group": 2, "topk_group": 1},
    "olmo": {**GATED, "clip_qkv": 2.0},
    "olmo2": GATED,
    "stablelm": GATED,
    "mistral": GATED,
    "mixtral": {**GATED, "num_local_experts": 4},
    "phi3": GATED,
    "cohere": GATED,
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32, "init_std": 0.4},
}


def make_config(architecture="gpt2", **settings):
    if architecture == "gemma3":  # Text and images.
        vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
        vision |= {"num_attention_heads": 1, "image_size": 8, "patch_size": 4}
        text = make_config("gemma3_text", **settings)
        parts = {"text_config": text.to_dict(), "vision_config": vision, "mm_tokens_per_image": 4}
        return AutoConfig.for_model(architecture, **parts, initializer_range=text.initializer_range)
    return AutoConfig.for_model(architecture, **SHAPE | EXTRAS.get(architecture, {}) | settings)


def make_network(architecture="gpt2", seed=0, **settings):
    """Norms and biases are random too, so that applying one twice or never shows."""
    torch.manual_seed(seed)
    config = make_config(architecture, **settings)
    network = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    for parameter in network.parameters():
        if parameter.ndim == 1:
            parameter.data += 0.3 * torch.randn_like(parameter)
    return network


def save_model(folder, architecture="gpt2", seed=0, **settings):
    make_network(architecture, seed, **settings).save_pretrained(folder)
    (folder / "tokenizer.json").write_text(tokenizer_json(), encoding="utf-8")
    return folder


def save_adapter(folder, base, name="default", config=None, seed=0):
    """A random adapter on the model in `base`, as PEFT saves it. Gives the model, unmerged."""
    import peft

    torch.manual_seed(seed)
    config = config or peft.LoraConfig(task_type="CAUSAL_LM", r=2, target_modules="all-linear")
    with warnings.catch_warnings(action="ignore"):
        adapted = peft.get_peft_model(load_network(str(base)), config, adapter_name=name).eval()
        for parameter in adapted.parameters():
            if parameter.requires_grad:
                parameter.data += 0.1 * torch.randn_like(parameter)
        adapted.save_pretrained(folder)
    return adapted


def load_network(name):
    return AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager", dtype="float32")


def random_lens(network, scale=0.1):
    torch.manual_seed(1)
    lens = TunedLens.from_model(network)
    for parameter in lens.layer_translators.parameters():
        parameter.data.normal_(0, scale)
    return lens


@cache
def tokenizer_json():
    """Byte-level BPE that, like Llama's, would add a start token if it were allowed to."""
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    texts = [program(seed) for seed in range(5)]
    tokenizer.train_from_iterator(texts, VOCABULARY, 1, False, special_tokens=["<s>"])
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )
    return tokenizer.to_str()


def program(seed, lines=12):
    """Valid enough in Python, Go, Kotlin and Julia."""
    draw = random.Random(seed).choice
    names = ["total", "count", "index", "value", "result", "buffer", "offset", "widths", "items"]
    calls = ["len", "max", "parse", "reduce", "lookup"]
    return "".join(
        f'{draw(names)} = {draw(calls)}({draw(names)}, "{draw("é∈x")}") + {draw(range(99))}\n'
        for _ in range(lines)
    )


def write_code(folder, files=4, suffixes=("py",), lines=12):
    folder.mkdir(parents=True, exist_ok=True)
    for suffix in suffixes:
        for number in range(files):
            text = program(f"{suffix}{number}", lines)
            (folder / f"file{number}.{suffix}").write_text(text, encoding="utf-8")
    return folder
