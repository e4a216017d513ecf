"""Checkpoints as training tools, git and the Hub leave them: loaded, or refused with the cause."""

import json
import os
import shutil

import pytest
import tiny
import torch
from references import load, refusal
from safetensors.torch import load_file, save_file

from inference.checkpoint import ModelSpec, local_files, tokenizer_location
from inference.model.loading import check_model

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 99\n"


@pytest.fixture
def folder(tmp_path):
    return tiny.save_model(tmp_path / "model")


def take_weights(folder):
    weights = {name: x.clone() for name, x in load_file(folder / "model.safetensors").items()}
    (folder / "model.safetensors").unlink()
    return weights


def edit_config(folder, **settings):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))


def early_refusal(name, **settings):
    return refusal(check_model, ModelSpec(str(name), **settings), 8)


def test_a_fingerprint_is_what_the_first_release_gave(folder):
    weights = take_weights(folder)
    ramps = {name: torch.arange(x.numel()).view(x.shape) % 7 / 8 for name, x in weights.items()}
    save_file(ramps, folder / "model.safetensors")
    assert load(folder).fingerprint == "482f4cf9ca21cbaf"


@pytest.mark.parametrize("model_type", ["gpt2", "llama", "mixtral"])
@pytest.mark.parametrize("wrappers", ["_orig_mod.", "module.", "module._orig_mod.", "in blocks"])
def test_the_prefixes_of_compile_and_ddp_are_removed(tmp_path, model_type, wrappers):
    folder = tiny.save_model(tmp_path, model_type)
    expected = load(folder).fingerprint
    take_weights(folder)
    weights = tiny.make_network(model_type).state_dict()
    if wrappers == "in blocks":
        renamed = {name.replace(".1.", ".1._orig_mod."): x for name, x in weights.items()}
    else:
        renamed = {wrappers + name: x for name, x in weights.items()}
    torch.save(renamed, folder / "pytorch_model.bin")
    assert load(folder).fingerprint == expected


def test_shards_load_and_a_lost_one_is_named(folder, tmp_path):
    sharded = tmp_path / "sharded"
    tiny.load_network(folder).save_pretrained(sharded, max_shard_size="100KB")
    assert load(sharded).fingerprint == load(folder).fingerprint
    shards = sorted(sharded.glob("*.safetensors"))
    assert len(shards) > 1 and set(shards) < set(local_files(str(sharded)))
    shards[1].unlink()
    assert f"shards, such as {shards[1].name}" in early_refusal(sharded)
    (sharded / "model.safetensors.index.json").unlink()
    assert "without their index" in early_refusal(sharded)


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        ({"model.safetensors": POINTER}, "git lfs pull"),
        ({"pytorch_model.bin": POINTER}, "git lfs pull"),
        ({"model.safetensors": ""}, "cut short"),
        ({"pytorch_model.bin": "PK\3\4 and no more"}, "cut short"),
        ({".git/HEAD": ""}, "git checkout"),
        ({"checkpoint-90/config.json": "", "checkpoint-100/config.json": ""}, "checkpoint-100."),
        ({"checkpoint-5/adapter_config.json": ""}, "checkpoint-5."),
        ({"final/config.json": "", "final/model.safetensors": ""}, "model/final."),
        ({"global_step9/mp_rank_00_model_states.pt": ""}, "zero_to_fp32.py"),
        ({"pytorch_model_fsdp_0/__0_0.distcp": ""}, "accelerate merge-weights"),
        ({"pytorch_model_fsdp.bin": ""}, "Rename them"),
        ({"q4.gguf": ""}, "GGUF"),
        ({}, "has no model.safetensors"),
    ],
)
def test_what_stands_in_for_weights_is_named(folder, files, remedy):
    take_weights(folder)
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    message = early_refusal(folder)
    assert remedy in message and "auth login" not in message
    local_files(str(folder))  # It never fails.


def test_a_file_cut_in_its_data_and_a_dead_link_are_named(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-10])
    assert "cut short" in early_refusal(folder)
    weights.unlink()
    weights.symlink_to("../blobs/gone")
    assert "cp -L" in early_refusal(folder)


def test_what_is_wrong_with_a_config_is_named(folder):
    assert "--context 64" in refusal(check_model, ModelSpec(str(folder)), 65)
    edit_config(folder, n_embd=64)
    assert "config.json needs" in refusal(load, folder)
    edit_config(folder, model_type="novel")
    assert "upgrade transformers" in early_refusal(folder)
    edit_config(folder, auto_map={"AutoConfig": "novel.Config"})
    assert "its own code" in early_refusal(folder)
    (folder / "config.json").write_text("{")
    assert "not a JSON object" in early_refusal(folder)
    (folder / "config.json").unlink()
    assert "weights but no config.json" in early_refusal(folder)


def test_a_wrong_path_or_flag_is_named(folder):
    assert "no model folder" in early_refusal(folder / "typo")
    assert "Give the folder" in early_refusal(folder / "model.safetensors")
    (folder / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="symbolic links"):
        early_refusal(folder / "loop")
    assert "Drop --revision" in early_refusal(folder, revision="main")
    assert "Unknown device" in early_refusal(folder, device="gpu")
    assert "Unknown backend" in early_refusal(folder, backend="quick")
    check_model(ModelSpec(str(folder), device="cuda:99"), 8, here=False)


def test_weights_are_never_made_up(folder):
    weights, name = take_weights(folder), "transformer.h.1.mlp.c_fc.weight"
    save_file(weights | {name: torch.empty(0)}, folder / "model.safetensors")
    assert "ZeRO-3" in refusal(load, folder)
    del weights[name]
    save_file(weights, folder / "model.safetensors")
    assert f"lacks 1 weights, such as {name}" in refusal(load, folder)


def test_a_pickle_of_more_than_tensors_is_not_loaded(folder):
    torch.save(take_weights(folder) | {"path": folder}, folder / "pytorch_model.bin")
    assert "more than tensors" in refusal(load, folder)


def test_fp32_weights_are_not_rounded_to_the_type_that_their_config_names(folder):
    edit_config(folder, dtype="bfloat16")
    assert load(folder).head.weight.equal(tiny.load_network(folder).lm_head.weight)


def test_no_conversion_is_asked_of_the_hub(folder, monkeypatch):
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    load(folder)
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"


def test_a_trainer_checkpoint_borrows_its_parents_tokenizer(folder):
    checkpoint, other = (tiny.save_model(folder / name) for name in ("checkpoint-7", "best"))
    (checkpoint / "optimizer.pt").touch()
    assert tokenizer_location(str(checkpoint)) == (str(checkpoint), None)
    for each in (checkpoint, other):
        (each / "tokenizer.json").unlink()
    assert tokenizer_location(str(checkpoint)) == (str(folder), None)
    assert tokenizer_location(str(other)) == (str(other), None)
    names = [path.name for path in local_files(str(checkpoint))]
    assert names == ["config.json", "model.safetensors"]


def test_a_revision_on_the_hub_is_loaded_as_its_commit_also_offline(hub, folder, tmp_path):
    first = hub.publish("lab/model", folder, "step1")
    latest = hub.publish("lab/model", tiny.save_model(tmp_path / "later", seed=1))
    check_model(ModelSpec("lab/model", "step1"), 8)
    assert not any("safetensors" in path for path in hub.requests)
    assert tokenizer_location("lab/model", "step1") == ("lab/model", first)
    assert local_files("lab/model") == []
    assert "no branch, tag or commit 'step2'" in early_refusal("lab/model", revision="step2")
    assert "neither a folder nor a model" in early_refusal("lab/typo")
    for _ in ("online", "offline"):
        early, late = load("lab/model", revision="step1"), load("lab/model")
        assert (early.revision, late.revision) == (first, latest)
        assert early.fingerprint == load(folder).fingerprint != late.fingerprint
        assert load("lab/model", revision=first).fingerprint == early.fingerprint
        hub.go_offline()
    assert "HF_HUB_OFFLINE" in early_refusal("lab/other")


def test_a_busy_hub_stops_only_what_has_not_been_downloaded(hub, folder):
    commit = hub.publish("lab/model", folder)
    hub.publish("lab/begun", folder)
    load("lab/model")
    check_model(ModelSpec("lab/begun"), 8)
    hub.busy = True
    assert load("lab/model").revision == commit
    assert "not been downloaded whole" in early_refusal("lab/begun")
    assert "429" in early_refusal("lab/new")


def test_a_hub_model_with_only_a_pickle_sends_nothing_but_downloads(hub, folder, tmp_path):
    expected = load(shutil.copytree(folder, tmp_path / "copy")).fingerprint
    torch.save(take_weights(folder), folder / "pytorch_model.bin")
    hub.publish("lab/old", folder)
    assert load("lab/old").fingerprint == expected
    assert not any("discussions" in path or "commits" in path for path in hub.requests)
