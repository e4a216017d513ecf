"""Merges a PEFT adapter into its base, and checks that the result is the model that was trained."""

import re
import warnings
from typing import Any

import torch
from torch import Tensor, nn
lazy import peft  # It takes seconds, which models without an adapter are spared.

from inference import InferenceError, first_line
from inference.folders import ModelFolder
from inference.model import checks
from inference.weight_files import ADAPTER_CONFIG, adapter_files

# Relative error allowed between the logits with the adapter attached and with it merged.
MERGE_TOLERANCE = 1e-3


def load_adapter_config(adapter: ModelFolder) -> Any:
    """Only that of an adapter which, as far as its config shows, can be merged."""
    try:
        with warnings.catch_warnings(action="ignore"):
            config: Any = peft.PeftConfig.from_pretrained(str(adapter.fetch(ADAPTER_CONFIG).parent))
    except (KeyError, TypeError, ValueError) as error:
        raise InferenceError(
            f"PEFT rejects the {ADAPTER_CONFIG} of {adapter} ({first_line(error)}). "
            "Correct it, or upgrade peft."
        ) from error
    if config.task_type not in (None, "CAUSAL_LM"):
        raise InferenceError(
            f"The adapter {adapter} was trained for {config.task_type}, and not to predict the "
            "next token. Give one whose task_type is CAUSAL_LM."
        )
    if config.is_prompt_learning or config.is_adaption_prompt:
        raise _cannot_merge(adapter, f"{config.peft_type.value} adds tokens, not weights")
    if getattr(config, "alora_invocation_tokens", None):
        raise _cannot_merge(adapter, "an activated LoRA applies to some tokens only")
    return config


@torch.no_grad()
def merge_adapter(network: Any, adapter: ModelFolder, wrappers: str) -> Any:
    """In fp32, since 16 bits would round a small update away. `wrappers` are cut from names."""
    config = load_adapter_config(adapter)
    folder = adapter.fetch(adapter_files(adapter)[1]).parent
    try:
        # Some adapters draw random numbers as they attach, which must not move the fingerprint.
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            saved = peft.load_peft_weights(str(folder), device="cpu")
            weights = {re.sub(wrappers, "", key): tensor for key, tensor in saved.items()}
            _fit_vocabulary(network.float(), weights)
            adapted = peft.PeftModel(network, config).eval()
            _load_every_weight(adapter, adapted, weights)
            return _merge(adapted)
    except InferenceError:
        raise
    except Exception as error:
        raise _cannot_merge(adapter, first_line(error)) from error


def _fit_vocabulary(network: Any, weights: dict[str, Tensor]) -> None:
    """An adapter that was trained with added tokens brings their embeddings along."""
    embedding = network.get_input_embeddings()
    name = next(name for name, module in network.named_modules() if module is embedding)
    for key, tensor in weights.items():
        if key.endswith((f"{name}.weight", f"{name}.base_layer.weight")):
            network.resize_token_embeddings(len(tensor), mean_resizing=False)


def _load_every_weight(adapter: ModelFolder, adapted: Any, weights: dict[str, Tensor]) -> None:
    """PEFT would pass over those that it has no place for, and make up the missing."""
    wanted = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    missing = sorted(wanted.keys() - weights.keys())
    problem = f"it lacks {missing[0]}" if missing else None
    try:
        report: Any = peft.set_peft_model_state_dict(adapted, weights)
        if unused := report.unexpected_keys:
            problem = f"the base has no place for {unused[0]}"
    except RuntimeError:
        problem = "their shapes differ"
    if problem:
        raise InferenceError(
            f"The adapter {adapter} does not fit its base: {problem}. Check "
            f"base_model_name_or_path and target_modules in its {ADAPTER_CONFIG}."
        )


def _merge(adapted: Any) -> Any:
    ids = checks.trial_ids(adapted.get_base_model().config)
    expected = adapted(ids, use_cache=False).logits
    _untie_adapted_embeddings(adapted)
    merged = adapted.merge_and_unload(safe_merge=True)
    error = checks.relative_error(merged(ids, use_cache=False).logits, expected)
    if not error <= MERGE_TOLERANCE:
        raise ValueError(f"merging moves its logits by {error:.1%}")
    return merged


def _untie_adapted_embeddings(adapted: Any) -> None:
    """Or merging into the embeddings would change the unembedding too, and the other way round."""
    ends = [adapted.get_input_embeddings(), adapted.get_output_embeddings()]
    tied = ends[0].weight is ends[1].weight
    for end in ends:
        if tied and hasattr(end, "get_base_layer"):
            end.get_base_layer().weight = nn.Parameter(end.weight.clone())


def _cannot_merge(adapter: ModelFolder, reason: str) -> InferenceError:
    return InferenceError(
        f"The adapter {adapter} cannot be merged into its base: {reason}. "
        "Give a LoRA, or another adapter that PEFT can merge."
    )
