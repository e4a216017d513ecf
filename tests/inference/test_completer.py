"""The completion engine, against transformers' `generate` on each unit's own context."""

import copy
import random

import architectures
import numpy as np
import pytest
import tiny
import torch
from greedy import generated
from references import logit_lens, refusal, score, traced

from benchmarks.stock import stock_windows
from inference.completion.plan import plan_prompts, with_room_to_write
from inference.completion.task import CompletionTask, UnitSlice
from inference.completion.units import Ending, Unit
from inference.model import decoding
from inference.scoring.task import ScoringTask

LINE_BREAKS = {token: 1 + token % 2 for token in range(3, tiny.VOCABULARY, 7)}


def task_of(context=12, stride=5, start_token=None, limit=6):
    windows = ScoringTask(context, stride, start_token=start_token)
    return CompletionTask(windows, Ending(LINE_BREAKS, limit))


def with_units(tokens, first, stop, step=1, name="file"):
    """Targets from `first` to `stop`, and overlapping units of one to three lines."""
    units = [Unit(at, min(1 + at % 5, len(tokens) - at), 1 + at % 3) for at in range(first, stop)]
    tokens = np.array(tokens)
    return UnitSlice(name, 0, tokens[:stop], stop - first, tuple(units[::step]), tokens[stop:])


@torch.no_grad()
def half_predictable(network, length, seed=0):
    """A text that the model would often have written itself, so that completions follow it."""
    draw, tokens = random.Random(seed), [5]
    while len(tokens) < length:
        likeliest = int(network(torch.tensor([tokens])).logits[0, -1].argmax())
        tokens.append(likeliest if draw.random() < 0.7 else draw.randrange(tiny.VOCABULARY))
    return tokens


def context_of(completion, tokens, task):
    opening = [] if task.windows.start_token is None else [task.windows.start_token]
    stop = completion.unit.position
    return [*opening, *map(int, tokens[stop - completion.context_length + len(opening) : stop])]


def assert_equal_to_generate(result, piece, task, network):
    assert [each.unit for each in result.completions] == list(piece.units)
    for each in result.completions:
        context = context_of(each, piece.tokens, task)
        limit = each.ending.token_limit
        ids, probabilities = generated(network, context, limit, each.unit.lines, LINE_BREAKS)
        assert each.ids == ids
        assert each.probabilities == pytest.approx(probabilities, abs=1e-3)


@pytest.mark.parametrize("architecture", architectures.WORKING, ids=lambda each: each.models)
def test_every_architecture_writes_what_generate_does(architecture):
    network = tiny.make_network(architecture.model_type, **architecture.settings or {})
    tokens = np.random.default_rng(0).integers(1, tiny.VOCABULARY, 24)
    piece, task = with_units(tokens, 13, 17, step=3), task_of(limit=3)
    [result] = score(traced(copy.deepcopy(network)), task, [piece])
    assert_equal_to_generate(result, piece, task, network)


@pytest.mark.parametrize(
    ("architecture", "start_token", "batch_size"),
    [("gpt2", None, None), ("gpt_neox", 0, 2), ("llama", None, 1)],
)
def test_short_and_long_files_that_are_followed_for_a_while(
    architecture, start_token, batch_size, monkeypatch
):
    monkeypatch.setattr(decoding, "SPARE_COLUMNS", 3)
    network = tiny.make_network(architecture)
    tokens, task = half_predictable(network, 32), task_of(20, 4, start_token)
    pieces = [with_units(tokens[:9], 1, 9, 2, "short"), with_units(tokens, 14, 29, 1, "long")]
    results = score(traced(copy.deepcopy(network)), task, pieces, batch_size=batch_size)
    for result, piece in zip(results, pieces, strict=True):
        assert_equal_to_generate(result, piece, task, network)

    followed = []
    for each in results[1].completions:
        true = tokens[each.unit.position :][: each.unit.tokens]
        same = [ours == theirs for ours, theirs in zip(each.ids, true, strict=False)]
        followed.append([*same, False].index(False))
        if all(same):
            assert each.wrong_layer_ids is None
            continue
        span = torch.tensor([context_of(each, tokens, task) + true[: followed[-1] + 1]])
        stock = stock_windows(network, logit_lens(network), span, 1, 0.9)
        assert each.wrong_layer_ids == stock["layer_ids"][0, 0].tolist()
    assert min(followed) == 0
    assert start_token is not None or max(followed) > 1


def test_a_model_stops_at_its_own_end_of_text():
    network, task = tiny.make_network(), task_of()
    piece = with_units(range(1, 30), 12, 20)
    [unended] = score(traced(copy.deepcopy(network)), task, [piece])
    longest = max(unended.completions, key=lambda each: len(each.ids))
    assert longest.reached_limit
    network.generation_config.eos_token_id = [0, longest.ids[2]]
    [result] = score(traced(copy.deepcopy(network)), task, [piece])
    assert_equal_to_generate(result, piece, task, network)
    ended = result.completions[piece.units.index(longest.unit)]
    assert ended.ended_text
    assert not ended.reached_limit


def test_longrope_writes_only_where_its_keys_stay_as_they_are():
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    network = tiny.make_network(
        "phi3", rope_parameters=rope | {"rope_theta": 1e4}, original_max_position_embeddings=24
    )
    piece, task = with_units(range(1, 40), 24, 32, step=2), task_of(context=24, stride=8)
    [result] = score(traced(copy.deepcopy(network)), task, [piece])
    assert_equal_to_generate(result, piece, task, network)


def test_a_model_that_ignores_given_positions_is_refused():
    model = traced(tiny.make_network("gpt2"))
    model.trunk.register_forward_pre_hook(
        lambda _, given, named: (given, named | {"position_ids": None}), with_kwargs=True
    )
    assert "cannot write with it" in refusal(score, model, task_of(), [])


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_16_bits_write_nearly_the_same(precision):
    network, piece = (
        tiny.make_network("llama", initializer_range=0.1),
        with_units(range(40), 12, 36),
    )
    exact, rounded = (
        score(traced(copy.deepcopy(network), precision=each), task_of(), [piece])[0].completions
        for each in ("fp32", precision)
    )
    assert np.mean([a.ids == b.ids for a, b in zip(exact, rounded, strict=True)]) > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_contexts_are_true_text_in_the_runs_range_and_leave_room(seed):
    draw = random.Random(seed).randint
    for _ in range(100):
        longest = draw(8, 40)
        context = draw(2, longest)
        stride, start_token = draw(1, context), [None, 0][draw(0, 1)]
        asked = task_of(context, stride, start_token, limit=draw(1, 30))
        task, first = with_room_to_write(asked, longest), draw(1, context)
        tokens = list(range(1, first + draw(8, 40)))
        piece = with_units(tokens, first, len(tokens) - draw(0, 3))
        prompts, limit = list(plan_prompts(piece, task)), task.ending.token_limit

        assert sum(prompt.targets for prompt in prompts) == piece.targets
        assert tuple(each.unit for p in prompts for each in p.completions) == piece.units
        assert context + asked.ending.token_limit - 1 > longest or task == asked
        for prompt, each in ((p, each) for p in prompts for each in p.completions):
            true = tokens[each.unit.position :][: min(each.unit.tokens, limit)]
            wanted = context_of(each, tokens, task) + true
            assert prompt.tokens[: len(wanted)].tolist() == wanted
            shortest = min(context - stride + 1, longest - limit + 1, each.unit.position)
            assert shortest <= each.context_length <= min(context, longest - limit + 1)
