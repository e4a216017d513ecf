"""Adapters wherever PEFT saves them, against PEFT's own unmerged model."""

import json
import shutil

import peft
import pytest
import tiny
import torch
from references import assert_equal_to_stock, load, refusal, score, slices
from safetensors.torch import load_file, save_file

from inference.checkpoint import ModelSpec, local_files, tokenizer_location
from inference.model.loading import check_model
from inference.scoring.task import ScoringTask

TASK = ScoringTask(context=8, stride=3, start_token=0)
CAUSAL = {"task_type": "CAUSAL_LM"}
LORA = {**CAUSAL, "r": 2}


@pytest.fixture
def base(tmp_path):
    return tiny.save_model(tmp_path / "base")


@pytest.fixture
def adapter(base, tmp_path):
    tiny.save_adapter(tmp_path / "adapter", base)
    return tmp_path / "adapter"


def assert_scores_as(model, adapted):
    files = slices(11, first=6)
    assert_equal_to_stock(score(model, TASK, files)[0], files[0], TASK, adapted.get_base_model())


def edit_config(adapter, **settings):
    file = adapter / "adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


@pytest.mark.parametrize(
    ("saved_in", "name", "given"),
    [
        ("adapter", "default", "adapter"),
        ("base", "default", "base"),
        ("adapter", "code", "adapter"),
        ("adapter", "code", "adapter/code"),
        ("base", "code", "base"),
        ("base", "code", "base/code"),
        ("out/checkpoint-9", "default", "out/checkpoint-9"),
    ],
)
def test_an_adapter_is_applied_wherever_it_lies(base, tmp_path, saved_in, name, given):
    plain = load(base).fingerprint
    adapted = tiny.save_adapter(tmp_path / saved_in, base, name)
    model = load(tmp_path / given)
    assert_scores_as(model, adapted)
    assert model.adapter_note.endswith(f"is merged into {base}.")
    assert plain != model.fingerprint == load(tmp_path / given, precision="bf16").fingerprint
    assert tokenizer_location(str(tmp_path / given)) == (str(base), None)
    files = {path.name: path for path in local_files(str(tmp_path / given))}
    assert len(files) == 4 and all(path.is_file() for path in files.values())
    assert files["model.safetensors"].parent == base


@pytest.mark.parametrize("model_type", ["gpt2", "llama"])
@pytest.mark.parametrize(
    "make_config",
    [
        lambda: peft.LoraConfig(**LORA, use_dora=True, use_rslora=True),
        lambda: peft.LoraConfig(**LORA, bias="all"),
        lambda: peft.LoraConfig(**LORA, modules_to_save=["lm_head", "norm", "ln_f"]),
        lambda: peft.LoraConfig(**LORA, target_modules=["lm_head"]),
        lambda: peft.LoraConfig(**LORA, target_modules=["wte", "embed_tokens"]),
        lambda: peft.LoraConfig(**LORA, trainable_token_indices=[0, 5]),
        lambda: peft.LoraConfig(**LORA, init_lora_weights="pissa"),
        lambda: peft.IA3Config(**CAUSAL),
    ],
    ids=["dora", "biases", "modules", "unembedding", "embedding", "tokens", "pissa", "ia3"],
)
def test_each_kind_equals_the_unmerged_model(tmp_path, model_type, make_config):
    """GPT-2 ties its embeddings, so merging into one of them must spare the other."""
    base = tiny.save_model(tmp_path / "base", model_type)
    adapted = tiny.save_adapter(tmp_path / "adapter", base, config=make_config())
    assert_scores_as(load(tmp_path / "adapter"), adapted)


def test_a_small_update_to_bf16_weights_is_not_rounded_away(tmp_path):
    tiny.make_network("llama").bfloat16().save_pretrained(tmp_path / "base")
    config = peft.LoraConfig(**CAUSAL, r=2, lora_alpha=0.02, target_modules="all-linear")
    adapted = tiny.save_adapter(tmp_path / "adapter", tmp_path / "base", config=config)
    assert_scores_as(load(tmp_path / "adapter"), adapted)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model_type", ["gpt2", "llama"])
def test_added_tokens_come_with_their_embeddings(tmp_path, model_type):
    network = tiny.load_network(str(tiny.save_model(tmp_path / "base", model_type)))
    network.resize_token_embeddings(340, mean_resizing=False)
    adapted = peft.get_peft_model(network, peft.LoraConfig(**LORA, init_lora_weights=False)).eval()
    adapted.save_pretrained(tmp_path / "adapter")
    model = load(tmp_path / "adapter")
    assert model.vocabulary_size == 340
    assert_scores_as(model, adapted)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("with_lora", [False, True])
def test_what_trainer_leaves_is_scored(base, tmp_path, with_lora):
    from transformers import Trainer, TrainingArguments

    network, out = tiny.load_network(str(base)), tmp_path / "out"
    trained = peft.get_peft_model(network, peft.LoraConfig(**LORA)) if with_lora else network
    rows = [{"input_ids": list(range(9)), "labels": list(range(9))}] * 2
    arguments = TrainingArguments(out, max_steps=2, learning_rate=0.05, use_cpu=True)
    Trainer(trained, arguments, train_dataset=rows).train()
    assert f"{out}/checkpoint-2." in refusal(load, out)
    model, files = load(out / "checkpoint-2"), slices(11, first=6)
    assert model.fingerprint != load(base).fingerprint
    assert_equal_to_stock(score(model, TASK, files)[0], files[0], TASK, network.eval())


def test_an_adapter_of_a_compiled_model_in_a_pickle(adapter):
    expected, file = load(adapter).fingerprint, adapter / "adapter_model.safetensors"
    weights = {k.replace(".model.", ".model._orig_mod."): x for k, x in load_file(file).items()}
    torch.save(weights, adapter / "adapter_model.bin")
    file.unlink()
    assert load(adapter).fingerprint == expected


def test_an_adapter_on_the_hub_takes_its_base_at_the_revision_that_it_names(hub, base, adapter):
    expected = load(adapter).fingerprint
    old_base = hub.publish("lab/base", base, "v1")
    hub.publish("lab/base", tiny.save_model(base, seed=1))
    edit_config(adapter, base_model_name_or_path="lab/base", revision="v1")
    commit = hub.publish("lab/adapter", adapter, "tuned")
    model = load("lab/adapter", revision="tuned")
    assert (model.fingerprint, model.revision) == (expected, commit)
    assert tokenizer_location("lab/adapter", "tuned") == ("lab/base", old_base)

    shutil.copytree(adapter, base.with_name("named") / "code")
    hub.publish("lab/named", base.with_name("named"))
    assert load("lab/named").fingerprint == expected
    shutil.copytree(adapter, base / "code")
    hub.publish("lab/base", base)
    assert load("lab/base").adapter_note is None
    hub.go_offline()
    assert load(adapter).fingerprint == load("lab/named").fingerprint == expected
    assert load(adapter).revision is None
    assert {path.parent for path in local_files(str(adapter))} == {adapter}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (peft.PromptTuningConfig(**CAUSAL, num_virtual_tokens=2), "adds tokens"),
        (peft.PrefixTuningConfig(**CAUSAL, num_virtual_tokens=2), "adds tokens"),
        (peft.LoraConfig(**LORA, alora_invocation_tokens=[3]), "some tokens only"),
    ],
)
def test_what_cannot_be_merged_is_refused_by_its_config(base, tmp_path, config, cause):
    tiny.save_adapter(tmp_path / "adapter", base, config=config)
    assert cause in refusal(check_model, ModelSpec(str(tmp_path / "adapter")), 8)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target_modules": ["c_attn"]}, "no place for"),
        ({"target_modules": ["c_attn", "c_proj", "c_fc", "wpe"]}, "it lacks"),
        ({"r": 3}, "shapes differ"),
        ({"task_type": "SEQ_CLS"}, "trained for SEQ_CLS"),
        ({"peft_type": "NOVEL"}, "upgrade peft"),
        ({"base_model_name_or_path": "/moved/base"}, "no model folder /moved/base"),
        ({"base_model_name_or_path": None}, "names no base"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(adapter, settings, cause):
    edit_config(adapter, **settings)
    assert cause in refusal(load, adapter)


def test_what_could_mean_two_models_is_refused(base, adapter, tmp_path):
    merged = tiny.save_model(tmp_path / "merged", seed=1)
    shutil.copytree(adapter, merged / "lora")
    assert "merged into them already" in refusal(load, merged)
    shutil.copytree(adapter, merged / "other")
    assert "several adapters (lora, other)" in refusal(load, merged)
    shutil.copytree(adapter, base, dirs_exist_ok=True)
    assert "holds an adapter too" in refusal(load, adapter)


def test_half_an_adapter_is_refused(base, adapter, tmp_path):
    (adapter / "adapter_model.safetensors").rename(base / "adapter_model.safetensors")
    assert "no adapter_model.safetensors" in refusal(load, adapter)
    assert "no adapter_config.json" in refusal(load, base)


def test_a_peft_models_whole_state_is_named(base, tmp_path):
    adapted = tiny.save_adapter(tmp_path / "adapter", base)
    save_file({k: x.clone() for k, x in adapted.state_dict().items()}, base / "model.safetensors")
    assert "adapter unmerged" in refusal(load, base)
