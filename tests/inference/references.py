"""Running the engine, and holding its results to plain transformers."""

import itertools

import numpy as np
import pytest
import tiny
import torch

from benchmarks.stock import stock_windows
from inference import InferenceError
from inference.checkpoint import ModelSpec
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from inference.tasks import Slice

FILE_NUMBERS = itertools.count()


def traced(network, **settings):
    return TracedModel(network, ModelSpec("tiny", **{"device": "cpu"} | settings))


def load(name, **settings):
    return TracedModel.load(ModelSpec(str(name), **{"device": "cpu"} | settings))


def refusal(function, *arguments, **keywords):
    with pytest.raises(InferenceError) as caught:
        function(*arguments, **keywords)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def slices(*lengths, first):
    """Of random tokens, with targets from index `first` on."""
    tokens = np.random.default_rng(0).integers(tiny.VOCABULARY, size=(len(lengths), max(lengths)))
    return [
        Slice(f"file{next(FILE_NUMBERS)}", 0, own[:length], length - first)
        for own, length in zip(tokens, lengths, strict=True)
    ]


def score(model, task, files, lens=None, batch_size=None):
    """In the files' order."""
    engine = task.start(model, lens or Lens(), batch_size)
    results = {scores.file_id: scores for scores in engine.run(files, lambda targets: None)}
    assert len(results) == len(files)
    return [results[file.file_id] for file in files]


def our_lens(library_lens):
    inner = list(library_lens)[1:]
    return Lens(*(torch.stack([getattr(t, n).data for t in inner]) for n in ("weight", "bias")))


def logit_lens(network):
    trunk = network.get_decoder()
    names = ("norm", "ln_f", "final_layernorm", "final_layer_norm")
    norm = next(getattr(trunk, name) for name in names if hasattr(trunk, name))
    return lambda states, _: network.get_output_embeddings()(norm(states))


def assert_equal_to_stock(scores, piece, task, network, lens=None):
    """The reference sees only each target's own context, so nothing can leak from the right."""
    ours, lens = scores.predictions, lens or logit_lens(network)
    opening = [] if task.start_token is None else [task.start_token]
    targets = range(piece.first_target, len(piece.tokens))
    assert ours["position"].tolist() == [piece.start + index for index in targets]
    rows = []
    for index, seen in zip(targets, ours["context_length"], strict=True):
        span = [*opening, *piece.tokens[index - seen + len(opening) : index + 1]]
        rows.append(stock_windows(network, lens, torch.tensor([span]), 1, task.null_threshold))
    stock = {name: np.concatenate([row[name][0] for row in rows]) for name in rows[0]}

    assert ours["layer_ids"].tolist() == stock["layer_ids"].tolist()
    assert ours["target_rank"] == pytest.approx(stock["target_rank"], abs=1)
    for name in ("probability", "target_logprob"):
        assert ours[name] == pytest.approx(stock[name], abs=1e-3), name
    sampled = {
        name: np.take_along_axis(stock[name], ours["null_heads"][..., None], 2)[..., 0]
        for name in ("ratios", "weights")
    }
    assert ours["null_weights"] == pytest.approx(sampled["weights"], abs=3e-4)
    assert ours["null_rows"] / ours["context_length"][:, None] == pytest.approx(sampled["ratios"])
    for name in ("ratio", "weight"):
        means = stock[f"{name}s"].mean(0).ravel()
        assert scores.heads[f"null_{name}"] == pytest.approx(means, abs=1e-4)
