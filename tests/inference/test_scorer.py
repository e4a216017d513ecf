import random

import numpy as np
import pytest
import tiny
import torch

from inference import InferenceError
from inference.lens.translators import Lens
from inference.model import anatomy
from inference.model.traced import TracedModel
from inference.scorer import Scorer
from inference.tally import Protocol, Slice, depths, sample_heads
from inference.windows import plan_windows


@pytest.fixture(scope="module")
def model():
    return TracedModel(tiny.make_network("llama"), "tiny")


def slices(*lengths):
    tokens = np.random.default_rng(0).integers(tiny.VOCABULARY, size=(len(lengths), max(lengths)))
    return [Slice(f"file{n}", 0, tokens[n, :length]) for n, length in enumerate(lengths)]


def assert_same(results, expected, tolerance=1e-4):
    assert [file.file_id for file in results] == [file.file_id for file in expected]
    for ours, theirs in zip(results, expected, strict=True):
        for name, values in (theirs.predictions | theirs.heads).items():
            assert (ours.predictions | ours.heads)[name] == pytest.approx(values, abs=tolerance), (
                name
            )


@pytest.mark.parametrize("stride", [1, 4, 7, 8])
def test_no_target_is_lost_at_the_edge_of_a_window(model, stride):
    [scores] = Scorer(model, Lens(), Protocol(8, stride)).score(slices(20))
    assert scores.predictions["position"].tolist() == list(range(8, 20))


def test_windows_cover_every_target_once_with_enough_context():
    draw = random.Random(0).randint
    for _ in range(500):
        context = draw(1, 30)
        stride, tokens = draw(1, context), draw(0, 90)
        targets = []
        for start, count in plan_windows(tokens, context, stride):
            assert start >= 0 and 1 <= count <= stride
            targets += range(start + context - count + 1, start + context + 1)
        assert targets == list(range(context, tokens))


def test_a_target_sees_the_context_that_ends_with_its_group(model):
    [scores] = Scorer(model, Lens(), Protocol(8, 3)).score(slices(16))
    assert scores.predictions["context_length"].tolist() == [6, 7, 8, 6, 7, 8, 7, 8]


@pytest.mark.parametrize("batch_size", [2, 5, 64])
def test_a_file_scores_the_same_alone_and_in_a_mixed_batch(model, batch_size):
    files, protocol = slices(30, 13, 41, 14), Protocol(12, 5)
    alone = [next(Scorer(model, Lens(), protocol).score([file])) for file in files]
    assert_same(list(Scorer(model, Lens(), protocol, batch_size).score(files)), alone)


def test_the_batch_is_halved_until_it_fits(model, monkeypatch):
    files, protocol = slices(60, 60), Protocol(12, 4)
    expected = list(Scorer(model, Lens(), protocol).score(files))
    trace, room = model.trace, 3

    def cramped(ids, rows):
        if len(ids) > room:
            raise torch.OutOfMemoryError
        return trace(ids, rows)

    monkeypatch.setattr(model, "trace", cramped)
    scorer = Scorer(model, Lens(), protocol, batch_size=16)
    assert_same(list(scorer.score(files)), expected)
    assert scorer.batch_size == 2
    room = 0
    with pytest.raises(InferenceError, match="One window does not fit"):
        list(scorer.score(files))


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("architecture", ["gpt2", "gpt_neox", "llama"])
def test_16_bits_stay_close_to_fp32(architecture, precision):
    def logprobs(chosen):
        model = TracedModel(tiny.make_network(architecture, initializer_range=0.15), "tiny", chosen)
        return next(Scorer(model, Lens(), Protocol(16, 8)).score(slices(60))).predictions[
            "target_logprob"
        ]

    assert 0 < np.abs(logprobs(precision) - logprobs("fp32")).max() < 0.1


def test_overflow_stops_the_job_instead_of_storing_nan():
    network = tiny.make_network(tie_word_embeddings=False)
    model = TracedModel(network, "tiny")
    network.get_input_embeddings().weight[5] = torch.inf
    with pytest.raises(InferenceError, match="gave NaN"):
        list(Scorer(model, Lens(), Protocol(8, 4)).score([Slice("file", 0, np.full(12, 5))]))


@pytest.mark.parametrize(
    ("layers", "depth", "first"),
    [("abaa", 3, 1), ("aaaa", 1, 1), ("abcd", 4, 4), ("baba", 4, 2), ("a", 1, 1)],
)
def test_depths(layers, depth, first):
    assert np.ravel(depths(np.array([list(layers)]))).tolist() == [depth, first]


def test_sampled_heads_are_uniform_and_follow_seed_and_file():
    heads = sample_heads("file", 0, 6000, 2, 12)
    assert np.bincount(heads.ravel()) == pytest.approx([1000] * 12, rel=0.12)
    assert (sample_heads("file", 0, 10, 2, 12) == heads[:10]).all()
    assert (sample_heads("file", 1, 6000, 2, 12) != heads).mean() > 0.85
    assert (sample_heads("other", 0, 6000, 2, 12) != heads).mean() > 0.85


@pytest.mark.parametrize(
    ("architecture", "settings", "cause"),
    [
        ("gemma2", {"attn_logit_softcapping": 5.0}, "caps or biases"),
        ("mpt", {}, "cannot reproduce"),
        ("bloom", {}, "cannot reproduce"),
    ],
)
def test_a_model_that_cannot_be_reproduced_is_refused(architecture, settings, cause):
    with pytest.raises(InferenceError, match=cause):
        TracedModel(tiny.make_network(architecture, **settings), "tiny")


def test_a_head_that_does_something_unknown_is_refused(monkeypatch):
    monkeypatch.setattr(anatomy, "finish_logits", lambda logits, _: logits)
    with pytest.raises(InferenceError, match="logits differ"):
        TracedModel(tiny.make_network("granite"), "tiny")
