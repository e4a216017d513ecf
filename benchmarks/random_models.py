"""A model of a given shape, with random weights that have a sink, a tokenizer and a lens."""

import sys
from pathlib import Path
from typing import Any

import tokenizers
import torch
from transformers import AutoConfig, AutoModelForCausalLM
from tuned_lens import TunedLens

from benchmarks.timed_jobs import sample_files


def _llama(layers: int, width: int, mlp: int, heads: int, groups: int, **more: int) -> dict:
    sizes = {"num_hidden_layers": layers, "hidden_size": width, "intermediate_size": mlp}
    heads_and_groups = {"num_attention_heads": heads, "num_key_value_heads": groups}
    return {"model_type": "llama", **sizes, **heads_and_groups, **more}


SHAPES = {
    "gpt2": {"model_type": "gpt2"},
    "smollm2": _llama(30, 576, 1536, 9, 3, vocab_size=49152),
    "llama-7b": _llama(32, 4096, 11008, 32, 32),
    "tiny": _llama(3, 32, 48, 4, 2, vocab_size=300, max_position_embeddings=48),
}
START_TOKEN = 0
SINK_SIZE = 20_000  # Of the start token's one large feature. SmolLM2's reaches 19,000.
SINK_SPREAD = 8  # Of the scores on it. About one row in eight then gives it 0.9, of 1,024.
TOKENIZER_SIZE = 1000


def load_shape(name: str) -> Any:
    """One of `SHAPES`, or that of a model on the Hub or in a folder."""
    if name in SHAPES:
        return AutoConfig.for_model(**SHAPES[name])
    return AutoConfig.from_pretrained(name, trust_remote_code=False)


@torch.no_grad()
def save_random_model(config: Any, folder: Path, device: str) -> None:
    """In bf16, with a lens in the subfolder `lens`."""
    torch.manual_seed(0)
    config.tie_word_embeddings, config.bos_token_id, config.eos_token_id = False, START_TOKEN, None
    with torch.device(device):
        network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    _add_sink(network)
    network.save_pretrained(folder)
    _tokenizer(min(TOKENIZER_SIZE, config.vocab_size)).save(str(folder / "tokenizer.json"))
    lens = TunedLens.from_model(network).to("cpu", torch.float32)
    for parameter in lens.layer_translators.parameters():
        parameter.normal_(0, 0.5 / config.hidden_size**0.5)
    lens.config.unembed_hash = None  # It is then known by its model's name.
    lens.config.base_model_name_or_path = str(folder)
    lens.save(folder / "lens")


def _add_sink(network: Any) -> None:
    """As in trained models, one huge feature of the first token gives it a long key."""
    width, keys = network.config.hidden_size, []
    network.get_input_embeddings().weight[START_TOKEN, 0] = SINK_SIZE
    for name, weight in network.named_parameters():
        if name.endswith("k_proj.weight"):
            keys.append(weight[:, 0])
        elif name.endswith("c_attn.weight") and network.config.model_type == "gpt2":
            keys.append(weight[0, width : 2 * width])
    if not keys:
        sys.exit("A sink can be added only to GPT-2, and to models with a k_proj, such as Llama.")
    for from_the_feature in keys:
        from_the_feature.normal_(0, SINK_SPREAD / (network.config.initializer_range * width))


def _tokenizer(size: int) -> Any:
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    [java] = sample_files(["java"])
    tokenizer.train_from_iterator([file.text for file in java], size, 1, False, ["<s>"])
    return tokenizer
