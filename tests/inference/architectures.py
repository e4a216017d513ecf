"""The architectures that the tests try. Running this file writes them into docs/models.md."""

import re
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[2] / "docs" / "models.md"
TABLES = re.compile(r"(?<=<!-- architectures -->\n).*(?=<!-- /architectures -->)", re.DOTALL)


class Architecture(NamedTuple):
    models: str
    model_type: str
    settings: dict | None = None  # Beyond those of tests/tiny.py.
    refused_because: str = ""


LINEAR_ROPE = {"rope_parameters": {"rope_type": "linear", "factor": 4.0, "rope_theta": 1e5}}
YARN = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 1e4, "mscale": 0.7, "mscale_all_dim": 0.7}
YARN_ROPE = {"rope_parameters": YARN | {"original_max_position_embeddings": 16}}
WORKING = [
    Architecture("GPT-2, CodeParrot", "gpt2"),
    Architecture("Pythia, PolyCoder", "gpt_neox"),
    Architecture("GPT-J", "gptj"),
    Architecture("CodeGen", "codegen"),
    Architecture("StarCoder", "gpt_bigcode"),
    Architecture("StarCoder2", "starcoder2"),
    Architecture("Llama, CodeLlama, SmolLM2", "llama"),
    Architecture("DeepSeek-Coder", "llama", LINEAR_ROPE),
    Architecture("DeepSeek-Coder-V2", "deepseek_v2", YARN_ROPE),
    Architecture("DeepSeek-V3", "deepseek_v3", YARN_ROPE),
    Architecture("Qwen2, Qwen2.5-Coder", "qwen2"),
    Architecture("Qwen3", "qwen3"),
    Architecture("Gemma, CodeGemma", "gemma"),
    Architecture("Gemma 2 without attention capping", "gemma2"),
    Architecture("Gemma 3 for text", "gemma3_text"),
    Architecture("The text half of Gemma 3", "gemma3"),
    Architecture("Granite", "granite"),
    Architecture("OLMo", "olmo"),
    Architecture("OLMo 2", "olmo2"),
    Architecture("Falcon-7B", "falcon"),
    Architecture("Falcon-40B", "falcon", {"new_decoder_architecture": True, "num_kv_heads": 2}),
    Architecture("StableLM, Stable Code", "stablelm"),
    Architecture("Mistral", "mistral"),
    Architecture("Mixtral", "mixtral"),
    Architecture("Phi-1, Phi-2", "phi"),
    Architecture("Phi-3", "phi3"),
    Architecture("Command R", "cohere"),
    Architecture("OPT", "opt"),
]
ALIBI = "it biases its attention scores (ALiBi)"
REFUSED = [
    Architecture("Gemma 2", "gemma2", {}, "it caps its attention scores"),
    Architecture("BLOOM", "bloom", {}, ALIBI),
    Architecture("MPT", "mpt", {}, ALIBI),
    Architecture("Falcon-RW", "falcon", {"alibi": True}, ALIBI),
    Architecture("gpt-oss", "gpt_oss", {}, "its attention has learned sinks"),
    Architecture("GPT-Neo", "gpt_neo", {}, "it does not use transformers' attention interface"),
    Architecture("Mamba", "mamba", {}, "some of its blocks have no attention"),
    Architecture("Qwen3-Next", "qwen3_next", {}, "some of its blocks have no attention"),
    Architecture("T5, CodeT5", "t5", {}, "it is not a causal language model"),
    Architecture("RoBERTa, CodeBERT", "roberta", {}, "its attention also looks ahead"),
    Architecture(
        "A GPTQ, AWQ, FP8 or bitsandbytes copy",
        "llama",
        {"quantization_config": {"quant_method": "gptq", "bits": 4}},
        "its weights are quantised",
    ),
]


def current_page():
    lines = ["| works | `model_type` |", "|---|---|"]
    lines += [f"| {each.models} | `{each.model_type}` |" for each in WORKING]
    lines += ["", "| refused before any download of weights | because |", "|---|---|"]
    lines += [f"| {each.models} | {each.refused_because} |" for each in REFUSED]
    page, found = TABLES.subn("\n".join(lines) + "\n", PAGE.read_text(encoding="utf-8"))
    assert found
    return page


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
