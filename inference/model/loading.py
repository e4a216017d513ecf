"""Finds a checkpoint and a device, and refuses early what cannot work."""

import gc
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.utils import enable_progress_bars
from transformers import AutoConfig, AutoModelForCausalLM, logging

from inference import InferenceError, first_line

SMALLER = "Use --precision bf16, a smaller model or a larger device."
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device(name: str | None, here: bool = True) -> torch.device:
    """For a device on another machine, only the spelling can be checked."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (index.isdigit() or name == kind)):
        raise InferenceError(f"Unknown device {name!r}. Use cpu, cuda or cuda:N.")
    if here and kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InferenceError(
            f"There is no device {name}: torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} GPUs. Use --device cpu, or install a CUDA build of torch."
        )
    return torch.device(name)


def load_config(name: str, revision: str | None = None) -> Any:
    try:
        return AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    except Exception as error:
        raise _cannot_load(name, error) from error


def load_checkpoint(name: str, revision: str | None = None) -> Any:
    """In the checkpoint's own type. Runs none of its code, and unpickles only tensors."""
    logging.disable_progress_bar()  # Of reading weights; downloads keep theirs.
    enable_progress_bars()
    config = load_config(name, revision)
    config.dtype = None  # Trust the weights: a config that names a narrower type would round them.
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name,
            revision=revision,
            config=config,
            dtype="auto",
            attn_implementation="eager",
            trust_remote_code=False,
            weights_only=True,
            output_loading_info=True,
        )
    except Exception as error:
        raise _cannot_load(name, error) from error
    network, report = loaded
    if missing := sorted(report["missing_keys"]):  # transformers would fill them at random.
        raise InferenceError(
            f"The model {name} lacks {len(missing)} weights, such as {missing[0]}. "
            "Give a whole causal language model."
        )
    return network


def hub_revision(name: str, revision: str | None) -> str | None:
    """The commit that a loaded Hub model came from."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        return None
    cached = try_to_load_from_cache(name, "config.json", revision=revision)
    return Path(cached).parent.name if isinstance(cached, str) else None


def longest_context(config: Any) -> int | None:
    """Beyond a sliding window no row sees the first token, so null attention has no meaning."""
    config = config.get_text_config()
    names = ("max_position_embeddings", "sliding_window", "attention_chunk_size")
    return min(filter(None, (getattr(config, name, None) for name in names)), default=None)


def require_context(config: Any, name: str, context: int) -> None:
    if (longest := longest_context(config)) and context > longest:
        raise InferenceError(
            f"A context of {context} is longer than the {longest} tokens that {name} attends to. "
            f"Use --context {longest} or less."
        )


def fingerprint(tensors: Any) -> str:
    """From the shapes and about a thousand values of each tensor, which any training moves."""
    digest = hashlib.sha256()
    for tensor in tensors:
        values = tensor.detach().flatten()
        digest.update(str(tuple(tensor.shape)).encode())
        digest.update(values[:: len(values) // 1021 | 1].float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


@contextmanager
def needing_memory(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InferenceError(f"The device has too little memory for {what}. {advice}") from error


def release_memory() -> None:
    """A dropped model's hooks form a cycle, and CUDA keeps freed memory from other processes."""
    gc.collect()
    torch.cuda.empty_cache()


def _cannot_load(name: str, error: Exception) -> InferenceError:
    if "trust_remote_code" in str(error):
        return InferenceError(
            f"The model {name} needs its own code, which depthlens never runs. "
            "Use a model whose architecture is part of transformers."
        )
    if "weights_only" in str(error).lower().replace(" ", "_"):
        return InferenceError(
            f"The weights of {name} are a pickle that holds more than tensors, so they were not "
            "loaded. Convert them to safetensors."
        )
    return InferenceError(
        f"Cannot load the model {name} ({first_line(error)}). Check the name or folder and the "
        "network; for a gated model, run `hf auth login`."
    )
