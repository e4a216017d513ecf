"""Which files of a folder hold weights, and what to do where some tool left them unusable."""

import fnmatch
import re
import zipfile
from pathlib import Path

from safetensors import SafetensorError, safe_open

from inference import InferenceError
from inference.folders import ModelFolder

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
# In the order in which transformers and PEFT look for them.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
TRAINER_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
# What a folder may hold in the place of weights, and what to do about it. The first match counts.
IN_THEIR_PLACE = {
    "*_model_states.pt": "DeepSpeed's shards. Join them with the zero_to_fp32.py beside them",
    "*.distcp": "FSDP's shards. Join them with `accelerate merge-weights`",
    "shard-*-model-*": "a shard from each rank. Save the model again, consolidated",
    "*-of-*": "shards without their index.json. Copy or download the whole folder",
    "*.gguf": "GGUF files, which are not read. Give the model that they were made from",
    "*.safetensors": "weights under another name. Rename them to model.safetensors",
    "pytorch_model*.bin": "weights under another name. Rename them to pytorch_model.bin",
    "*.pt": "files of torch.save. Save the model with save_pretrained",
    "*.pth": "files of torch.save. Save the model with save_pretrained",
    "*.ckpt": "a Lightning checkpoint. Save the model with save_pretrained",
    ".git/HEAD": "a git clone without them. Run `git checkout HEAD -- .` and `git lfs pull`",
}


def is_whole_model(folder: ModelFolder) -> bool:
    return CONFIG in folder.files and not folder.files.isdisjoint(WEIGHTS)


def model_files(folder: ModelFolder) -> list[str]:
    """All that transformers reads of a model."""
    if not is_whole_model(folder):
        raise InferenceError(_why_no_model(folder))
    entry = next(file for file in WEIGHTS if file in folder.files)
    if not entry.endswith(".index.json"):
        return [CONFIG, entry]
    shards = sorted(set(folder.read_json(entry).get("weight_map", {}).values()))
    if missing := [shard for shard in shards if shard not in folder.files]:
        raise InferenceError(
            f"{folder} lacks {len(missing)} of its {len(shards)} shards, such as {missing[0]}. "
            "Copy or download the whole folder."
        )
    return [CONFIG, entry, *shards]


def adapter_files(folder: ModelFolder) -> tuple[str, str]:
    """An adapter's config, and its weights."""
    weights = next((file for file in ADAPTER_WEIGHTS if file in folder.files), ADAPTER_WEIGHTS[0])
    for file in (ADAPTER_CONFIG, weights):
        if file not in folder.files:
            raise InferenceError(f"The adapter in {folder} has no {file}. Copy the whole adapter.")
    return ADAPTER_CONFIG, weights


def require_complete(path: Path) -> None:
    """From the file's header or directory alone, so it takes no time."""
    if _is_cut(path):
        raise InferenceError(f"{path} is cut short or damaged. Copy, download or save it again.")


def _is_cut(path: Path) -> bool:
    if path.suffix == ".safetensors":
        try:
            with safe_open(path, "numpy"):
                return False
        except SafetensorError:
            return True
    with path.open("rb") as file:
        start = file.read(2)
    return not start or (start == b"PK" and not zipfile.is_zipfile(path))


def _why_no_model(folder: ModelFolder) -> str:
    if folder.cached_only:
        return (
            f"{folder} has not been downloaded whole, and the Hub does not answer for it. Check "
            "the network and HF_HUB_OFFLINE."
        )
    if not folder.files.isdisjoint(WEIGHTS):
        return (
            f"{folder} has weights but no {CONFIG}. Copy in that of the model that it was "
            "trained from."
        )
    checkpoints = filter(None, map(TRAINER_CHECKPOINT.fullmatch, folder.subfolders))
    steps = [int(match[1]) for match in checkpoints]
    if steps:
        return (
            f"{folder} holds checkpoints, but no model of its own. Give one of them, such as "
            f"{folder}/checkpoint-{max(steps)}."
        )
    if models := [name for name in folder.subfolders if is_whole_model(folder.subfolder(name))]:
        return f"{folder} holds no model of its own. Give its subfolder {folder}/{models[0]}."
    for pattern, found in IN_THEIR_PLACE.items():
        if fnmatch.filter(folder.files, pattern):
            return f"{folder} has no {WEIGHTS[0]} or {WEIGHTS[2]}: it holds {found}."
    return f"{folder} has no {WEIGHTS[0]} or {WEIGHTS[2]}. Give a folder from save_pretrained."
