"""From a checkpoint to a stock transformers model, refusing early what cannot work."""

import os
import pickle
from typing import Any

import torch
from huggingface_hub.utils import enable_progress_bars
from transformers import CONFIG_MAPPING, AutoConfig, AutoModelForCausalLM, logging

from inference import InferenceError, first_line
from inference.checkpoint import Checkpoint, ModelSpec
from inference.folders import ModelFolder
from inference.model import adapters, anatomy, devices, support
from inference.model.backend import choose_backend
from inference.weight_files import CONFIG

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# What torch.compile, DDP and FSDP add to the names of the weights that they wrap.
WRAPPERS = r"(?<![^.])(?:(?:_orig_mod|module|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.)+"


def check_model(spec: ModelSpec, context: int, here: bool = True) -> int:
    """Refuse what can be refused before any weights are downloaded. Gives the model's width.

    For a device that is not `here` but on workers, only the spelling can be checked.
    """
    if here:
        devices.pick_device(spec.device)
    elif spec.device is not None:
        devices.parse_device(spec.device)
    choose_backend(torch.device("cpu"), DTYPES[spec.precision], spec.backend)
    config = load_config(Checkpoint.find(spec.name, spec.revision))
    support.require_context(support.longest_context(config), spec.name, context)
    return config.get_text_config().hidden_size


def load_config(checkpoint: Checkpoint) -> Any:
    """Only that of a model which, as far as its configs show, can be scored."""
    folder = checkpoint.weights
    _require_known_type(folder)
    try:
        config = AutoConfig.from_pretrained(folder.name, **_reading_options(folder))
    except Exception as error:
        raise InferenceError(
            f"transformers rejects the {CONFIG} of {folder} ({first_line(error)}). Correct it."
        ) from error
    support.require_supported(config, folder.name)
    if checkpoint.adapter:
        adapters.load_adapter_config(checkpoint.adapter)
    return config


def load_network(checkpoint: Checkpoint) -> Any:
    """With eager attention. Runs none of the checkpoint's code, and unpickles only tensors."""
    network = _load_weights(checkpoint.weights, load_config(checkpoint))
    if checkpoint.adapter:
        return adapters.merge_adapter(network, checkpoint.adapter, WRAPPERS)
    return network


def _reading_options(folder: ModelFolder) -> dict[str, Any]:
    return {
        "revision": folder.commit,
        "local_files_only": folder.cached_only,
        "trust_remote_code": False,
    }


def _require_known_type(folder: ModelFolder) -> None:
    settings = folder.read_json(CONFIG)
    kind = settings.get("model_type")
    if kind in CONFIG_MAPPING:
        return
    if "auto_map" in settings:
        raise InferenceError(
            f"The model {folder} needs its own code, which depthlens never runs. "
            "Use a model whose architecture is part of transformers."
        )
    raise InferenceError(
        f"transformers does not know the model_type {kind!r} in the {CONFIG} of {folder}. "
        "Correct it, or upgrade transformers."
    )


def _load_weights(folder: ModelFolder, config: Any) -> Any:
    # Otherwise transformers asks a service on the Hub to convert a model's .bin files.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    logging.disable_progress_bar()  # Of reading weights; downloads keep theirs.
    enable_progress_bars()
    config.dtype = None  # Trust the weights: a config that names a narrower type would round them.
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder.name,
            **_reading_options(folder),
            config=config,
            dtype="auto",
            attn_implementation="eager",
            use_kernels=False,
            weights_only=True,
            key_mapping={WRAPPERS: ""},
            # transformers would attach an adapter that lies beside the weights, unmerged.
            adapter_kwargs={"subfolder": "no-adapter", "local_files_only": True},
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    except pickle.UnpicklingError as error:
        raise InferenceError(
            f"The weights of {folder} are a pickle that holds more than tensors, so they were not "
            "loaded. Save the model with save_pretrained."
        ) from error
    except Exception as error:
        remedy = "Save it again with save_pretrained" if folder.is_local else "Check the network"
        raise InferenceError(
            f"Cannot load the weights of {folder} ({first_line(error)}). {remedy}."
        ) from error
    network, report = loaded
    _require_every_weight(folder, report)
    anatomy.unround_constants(network)
    return network


def _require_every_weight(folder: ModelFolder, report: dict[str, Any]) -> None:
    """transformers fills in at random what is missing or of another shape."""
    if any(".lora_" in key or ".base_layer." in key for key in report["unexpected_keys"]):
        raise InferenceError(
            f"The weights of {folder} are the state of a PEFT model, with its adapter unmerged. "
            "Save it with PEFT's save_pretrained, or after merge_and_unload."
        )
    if mismatched := sorted(report["mismatched_keys"]):
        key, saved, wanted = mismatched[0]
        cause = (
            "Give the config that belongs to these weights"
            if 0 not in saved
            else "DeepSpeed's ZeRO-3 saves such placeholders: run its zero_to_fp32.py"
        )
        raise InferenceError(
            f"{key} of {folder} has the shape {list(saved)}, and its {CONFIG} needs "
            f"{list(wanted)}. {cause}."
        )
    if missing := sorted(report["missing_keys"]):
        others = sorted(report["unexpected_keys"])
        instead = f", and has others, such as {others[0]}" if others else ""
        raise InferenceError(
            f"The model {folder} lacks {len(missing)} weights, such as {missing[0]}{instead}. "
            "Give a whole causal language model."
        )
