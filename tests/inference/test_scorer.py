"""Windows, batches and start tokens, against the stock loop on each target's own context."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import tiny
import torch
from references import assert_equal_to_stock, our_lens, score, slices, traced

from inference import InferenceError
from inference.lens.translators import Lens
from inference.scoring.plan import Planner, padded_length
from inference.scoring.tally import depths, sample_heads
from inference.scoring.task import ScoringTask
from inference.tasks import Slice


@pytest.fixture(scope="module")
def model():
    return traced(tiny.make_network("llama"))


def assert_same(results, expected, tolerance=1e-4):
    assert [file.file_id for file in results] == [file.file_id for file in expected]
    for ours, theirs in zip(results, expected, strict=True):
        columns = ours.predictions | ours.heads
        for name, values in (theirs.predictions | theirs.heads).items():
            assert columns[name] == pytest.approx(values, abs=tolerance), name


@pytest.mark.parametrize("start_token", [None, 0])
@pytest.mark.parametrize("stride", [1, 5, 12])
@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_every_column_equals_the_stock_loop(architecture, stride, start_token):
    network = tiny.make_network(architecture)
    lens = tiny.random_lens(network)
    task = ScoringTask(12, stride, null_threshold=0.5, start_token=start_token)
    files = slices(2, 7, 8, 12, 13, 20, first=1) + slices(15, first=5) + slices(25, first=12)
    results = score(traced(tiny.make_network(architecture)), task, files, our_lens(lens))
    for piece, scores in zip(files, results, strict=True):
        assert_equal_to_stock(scores, piece, task, network, lens)


@pytest.mark.parametrize(
    ("first", "start_token", "lengths"),
    [
        (8, None, [6, 7, 8, 6, 7, 8, 7, 8]),
        (8, 0, [6, 7, 8, 6, 7, 8, 7, 8]),
        (5, None, [5, 6, 7, 6, 7, 8, 6, 7, 8, 7, 8]),
        (5, 0, [6, 7, 8, 6, 7, 8, 6, 7, 8, 7, 8]),
        (11, None, [6, 7, 8, 7, 8]),
    ],
)
def test_what_each_target_sees(model, first, start_token, lengths):
    [scores] = score(model, ScoringTask(8, 3, start_token=start_token), slices(16, first=first))
    assert scores.predictions["context_length"].tolist() == lengths


def test_steps_hold_every_target_once_after_its_own_context():
    draw = random.Random(0).randint
    for _ in range(300):
        context, start_token = draw(2, 40), [None, -1][draw(0, 1)]
        task = ScoringTask(context, draw(1, context), start_token=start_token)
        lengths = [draw(2, 90) for _ in range(6)]
        files = [
            Slice("", 0, np.arange(n) + 100 * k, draw(1, n - 1)) for k, n in enumerate(lengths)
        ]
        targets = []
        for step in Planner(task, batch_size=draw(1, 4)).steps(files):
            tokens = step.tokens(start_token)
            assert step.length <= context
            for window, row in step.predicting_rows().T:
                *seen, target = tokens[window, : row + 2]
                expected = list(range(target - len(seen), target))
                assert seen == [start_token or expected[0], *expected[1:]]
                if target % 100 < context:
                    assert len(seen) == target % 100 + (start_token is not None)
                else:
                    assert len(seen) > context - task.stride
                assert row >= step.length - step.kept_rows
                targets.append(target)
        assert sorted(targets) == [t for file in files for t in file.tokens[-file.targets :]]


def test_padding_adds_at_most_an_eighth():
    assert all(n <= padded_length(n, 1000) <= max(n * 9 / 8, n + 3) for n in range(1, 1001))


@pytest.mark.parametrize("batch_size", [1, 2, 5, 64])
def test_a_file_scores_the_same_alone_and_in_a_mixed_batch(model, batch_size):
    files = slices(30, 13, 41, 14, first=12) + slices(*range(2, 30), first=1)
    task = ScoringTask(12, 5, start_token=0)
    alone = [score(model, task, [file])[0] for file in files]
    assert_same(score(model, task, files, batch_size=batch_size), alone)


def test_progress_counts_every_target_and_results_name_their_machine(model):
    files, counts = slices(30, 5, 9, first=2), []
    results = list(ScoringTask(12, 5).start(model, Lens()).run(files, counts.append))
    assert sum(counts) == 28 + 3 + 7
    assert results[0].machine.keys() == {"device", "versions", "backend"}
    assert results[0].machine["backend"] == model.backend.name


@pytest.mark.parametrize("files", [slices(60, 60, first=12), slices(*[12] * 9, first=1)])
def test_the_batch_is_halved_until_it_fits(model, monkeypatch, files):
    task = ScoringTask(12, 4)
    expected = score(model, task, files)
    trace, room = model.trace, 3

    def cramped(ids, rows):
        if len(ids) > room:
            raise torch.OutOfMemoryError
        return trace(ids, rows)

    monkeypatch.setattr(model, "trace", cramped)
    scorer = task.start(model, Lens(), batch_size=16)
    assert_same(list(scorer.run(files, print)), expected)
    assert scorer.batch_size == 2
    room = 0
    with pytest.raises(InferenceError, match="One window does not fit"):
        list(scorer.run(files, print))


def test_overflow_stops_the_job_instead_of_storing_nan():
    network = tiny.make_network(tie_word_embeddings=False)
    model = traced(network)
    network.get_input_embeddings().weight[5] = torch.inf
    with pytest.raises(InferenceError, match="gave NaN"):
        score(model, ScoringTask(8, 4), [Slice("file", 0, np.full(12, 5), 4)])


def test_a_token_that_the_model_lacks_is_named(model):
    with pytest.raises(InferenceError, match=r"token 400.*only 327"):
        score(model, ScoringTask(8, 4), [Slice("file", 0, np.array([1, 2, 400]), 2)])


def test_a_task_and_a_spec_travel_without_torch():
    script = (
        "import pickle, sys, inference.checkpoint, inference.scoring.tally\n"
        "assert pickle.load(sys.stdin.buffer).stride == 4 and 'torch' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(ScoringTask(8, 4)), check=True
    )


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
