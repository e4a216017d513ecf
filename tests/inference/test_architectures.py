"""Every architecture of the manual, on tiny random weights, against plain transformers."""

import copy

import architectures
import numpy as np
import pytest
import tiny
import torch
from references import assert_equal_to_stock, load, refusal, score, slices, traced
from transformers import AutoConfig

from inference.checkpoint import ModelSpec
from inference.model import anatomy
from inference.model.backend import possible_kernels
from inference.model.loading import check_model
from inference.scoring.task import ScoringTask

TASK = ScoringTask(context=12, stride=5, null_threshold=0.5, start_token=0)


def each_of(listed):
    return pytest.mark.parametrize("architecture", listed, ids=[each.models for each in listed])


def every_backend(dtype):
    """The plain one has the fused attention kernel, and the fullest the tiled one."""
    return dict.fromkeys(["plain", possible_kernels(torch.device("cpu"), dtype).name])


@each_of(architectures.WORKING)
def test_a_checkpoint_gives_its_own_results_on_every_kernel(architecture, tmp_path):
    """Saved in bf16, as most are published."""
    saved = tiny.make_network(architecture.model_type, **architecture.settings or {})
    saved.bfloat16().save_pretrained(tmp_path)
    network, files = tiny.load_network(tmp_path), slices(15, first=9)
    check_model(ModelSpec(str(tmp_path)), TASK.context)
    for backend in every_backend(torch.float32):
        model = load(tmp_path, earlier_backend=backend)
        assert model.backend.name == backend
        assert_equal_to_stock(score(model, TASK, files)[0], files[0], TASK, network)


@each_of(architectures.WORKING)
def test_16_bits_stay_close_to_fp32(architecture):
    settings = {"initializer_range": 0.1, "init_std": 0.1} | (architecture.settings or {})
    network, files = tiny.make_network(architecture.model_type, **settings), slices(30, first=1)

    def logprobs(**settings):
        [scores] = score(traced(copy.deepcopy(network), **settings), TASK, files)
        return scores.predictions["target_logprob"]

    exact = logprobs()
    tried = [("bf16", name) for name in every_backend(torch.bfloat16)] + [("fp16", None)]
    for precision, backend in tried:
        error = np.abs(logprobs(precision=precision, earlier_backend=backend) - exact)
        assert 0 < error.mean() < 0.02, (precision, backend)


@pytest.mark.parametrize("model_type", ["deepseek_v2", "mixtral"])
def test_experts_take_the_precision_and_their_routers_do_not(model_type):
    network = tiny.make_network(model_type, initializer_range=0.1)
    mixture = network.model.layers[-1].mlp
    experts, router = mixture.experts, mixture.gate
    traced(network, precision="bf16")
    assert {weight.dtype for weight in experts.parameters()} == {torch.bfloat16}
    assert router.weight.dtype == torch.float32


@each_of(architectures.REFUSED)
def test_what_cannot_work_is_refused_by_its_config(architecture, tmp_path):
    AutoConfig.for_model(architecture.model_type, **architecture.settings).save_pretrained(tmp_path)
    (tmp_path / "pytorch_model.bin").write_text("never read")
    assert architecture.refused_because in refusal(check_model, ModelSpec(str(tmp_path)), 8)


@pytest.mark.parametrize(
    ("model_type", "settings", "cause"),
    [
        ("gemma2", {"attn_logit_softcapping": 5.0}, "caps or biases"),
        ("falcon", {"alibi": True}, "cannot reproduce"),
        ("mpt", {}, "cannot reproduce"),
        ("bloom", {}, "cannot reproduce"),
    ],
)
def test_what_slips_past_the_config_is_refused_when_it_runs(model_type, settings, cause):
    assert cause in refusal(traced, tiny.make_network(model_type, **settings))


def test_a_head_that_does_something_unknown_is_refused(monkeypatch):
    monkeypatch.setattr(anatomy, "finish_logits", lambda logits, _: logits)
    assert "logits differ" in refusal(traced, tiny.make_network("granite"))


def test_a_context_beyond_a_sliding_window_is_refused(tmp_path):
    tiny.save_model(tmp_path, "gemma3", sliding_window=20)
    assert "--context 20" in refusal(check_model, ModelSpec(str(tmp_path)), 21)
    assert "--context 20" in refusal(load(tmp_path).trace, torch.zeros(1, 21, dtype=torch.long), 1)


def test_the_manual_lists_what_is_tested():
    page = architectures.PAGE.read_text(encoding="utf-8")
    assert page == architectures.current_page(), "Run: python tests/inference/architectures.py"
