"""The command for checking a GPU must itself work when it meets one, and be able to fail."""

import pytest
import torch

from benchmarks.gpu import Bench
from benchmarks.random_models import load_shape
from inference.model import editing
from inference.scoring import scorer


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return Bench(load_shape("tiny"), device, tmp_path_factory.mktemp("bench"))


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_every_task_passes_on_weights_with_a_sink(bench, precision):
    assert bench.check(precision) == []


def test_a_wrong_threshold_and_an_idle_ablation_are_found(bench, monkeypatch):
    ratios = scorer.null_ratios
    monkeypatch.setattr(scorer, "null_ratios", lambda weights, _: ratios(weights, 0.8))
    monkeypatch.setattr(editing.Edit, "apply", lambda _, layer, outputs, **__: outputs)
    faults = " ".join(bench.check("fp32"))
    assert "null ratio of scores" in faults and "effect of ablation" in faults


def test_the_job_is_timed_beside_both_loops(bench):
    precision, stride, _, *figures = bench.time("bf16", 8, seconds=0)
    assert (precision, stride, len(figures)) == ("bf16", 8, 6) and min(figures[1:4]) > 0
