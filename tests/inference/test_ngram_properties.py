"""What holds for every n-gram model, on seeded random corpora; tuning; storage; bad input."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from inference import InferenceError
from inference.ngram import (
    MAX_ORDER,
    SMOOTHINGS,
    Counts,
    NgramSettings,
    Targets,
    build,
    cache,
    sample,
    suggest,
    tune,
)


def random_case(seed, smoothing):
    """Tiny vocabularies and corpora, where ties, unseen contexts and empty tables are common."""
    generator = np.random.default_rng(seed)
    vocabulary, order = int(generator.choice([1, 2, 3, 6, 25])), int(generator.integers(1, 7))
    weights = generator.dirichlet(np.full(vocabulary, 0.6))

    def text(longest):
        return generator.choice(vocabulary, generator.integers(1, longest + 1), p=weights)

    train = [text(generator.choice([2, 10, 300])) for _ in range(generator.integers(1, 4))]
    counts = Counts.of(train, vocabulary, order + int(generator.integers(2)))
    model = build(counts, tune(counts, smoothing, order, [Targets.whole(text(30), 12)]))
    files = []
    for ids in (text(25), train[0][:15], generator.integers(vocabulary, size=8)):
        positions = generator.permutation(len(ids))[1:]
        files.append(Targets(ids, positions, generator.integers(positions // 2, positions + 1)))
    return model, files


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_answers_equal_brute_force_on_exactly_the_given_context(smoothing, monkeypatch):
    monkeypatch.setattr(cache, "BLOCK_TOKENS", 2**11)  # several blocks to a file
    for seed in range(40):
        model, files = random_case(seed, smoothing)
        rows = [
            (model.distribution(file.token_ids[position - length : position]), target)
            for file in files
            for position, length, target in zip(
                file.positions, file.context_lengths, file.ids, strict=True
            )
        ]
        predicted, logprobs = model.predict(files)
        assert predicted.tolist() == [scores.argmax() for scores, _ in rows], seed
        if smoothing == "stupid-backoff":
            continue
        assert np.exp(logprobs) == pytest.approx([scores[target] for scores, target in rows])
        assert model.logprobs(files).tolist() == logprobs.tolist()
        for scores, _ in rows:
            if smoothing != "mle" or scores.any():  # MLE is 0/0 after an unseen context
                assert scores.sum() == pytest.approx(1, abs=1e-12)
            assert smoothing == "mle" or scores.min() > 0


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_no_targets_give_no_rows(smoothing):
    model, _ = random_case(0, smoothing)
    for files in ([], [Targets.whole([], 4)], [Targets([0, 0], [], [])]):
        assert model.predict(files).predicted_ids.tolist() == []


def phrases(seed, count):
    """Text with structure at several orders, and a favourite phrase of its own."""
    stock = np.random.default_rng(0).integers(40, size=(30, 4))
    generator = np.random.default_rng(seed)
    stock[:5] = generator.integers(50, size=4)
    text = stock[generator.integers(30, size=count)].ravel()
    return np.where(generator.random(len(text)) < 0.1, generator.integers(50, size=len(text)), text)


@pytest.fixture(scope="module")
def counts():
    return Counts.of([phrases(seed, 100) for seed in (1, 2, 3)], 50, 4)


@pytest.mark.parametrize("smoothing", ["add-k", "interpolation", "cache"])
def test_tuned_settings_beat_their_neighbours_on_the_heldout_files(counts, smoothing):
    heldout = [Targets.whole(phrases(seed, 300), 64) for seed in (4, 5)]
    tuned = tune(counts, smoothing, 3, heldout)
    if smoothing == "add-k":
        neighbours = [replace(tuned, k=tuned.k * factor) for factor in (0.95, 1.05)]
    else:
        odds = np.array(tuned.weights) / (1 - np.array(tuned.weights))
        moved = [odds * factor**axis for factor in (0.3, 3) for axis in np.eye(3)]
        neighbours = [replace(tuned, weights=tuple(x / (1 + x))) for x in moved]
    best, *others = (build(counts, s).logprobs(heldout).sum() for s in [tuned, *neighbours])
    assert best > max(others)


def test_a_given_k_needs_no_heldout_files(counts):
    assert tune(counts, "add-k", 2, k=0.5) == NgramSettings("add-k", 2, 0.5)


def test_saved_counts_give_the_same_model(counts, tmp_path):
    with (tmp_path / "counts.npz").open("wb") as file:
        counts.save(file)
    files = [Targets.whole(phrases(9, 50), 64)]
    before, after = (
        build(each, NgramSettings("kneser-ney", 4)).predict(files)
        for each in (counts, Counts.load(tmp_path / "counts.npz"))
    )
    np.testing.assert_array_equal(before, after)


def test_damaged_missing_and_pickled_counts_are_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")
    np.savez(tmp_path / "pickled.npz", keys0=np.array([{}]))
    np.savez(tmp_path / "other.npz", weights=np.ones(3))
    for name in ("cut", "pickled", "other", "missing"):
        with pytest.raises(InferenceError, match="fit the model again"):
            Counts.load(tmp_path / f"{name}.npz")


def test_suggestions_are_ranked_with_ties_to_the_lowest_id():
    model = build(Counts.of([[0, 3, 0, 3, 0, 2, 0, 1]], 5, 2), NgramSettings("mle", 2))
    assert suggest(model, [0], 2) == [(3, 0.5), (1, 0.25)]
    assert suggest(model, [0], 9) == [(3, 0.5), (1, 0.25), (2, 0.25)]
    assert suggest(model, [4], 9) == []


def test_samples_follow_the_seed_and_the_distribution():
    model = build(Counts.of([[0, 0, 0, 1]], 3, 1), NgramSettings("mle", 1))
    drawn = sample(model, [2], 1000, seed=1, context=8)
    assert np.bincount(drawn, minlength=3) / 1000 == pytest.approx([0.75, 0.25, 0], abs=0.04)
    assert drawn[:50] == sample(model, [2], 50, 1, 8) != sample(model, [2], 50, 2, 8)


def test_sampling_stops_where_nothing_can_follow():
    model = build(Counts.of([[0, 1, 2]], 3, 2), NgramSettings("mle", 2))
    assert sample(model, [0], 10, seed=0, context=8) == [1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: Counts.of([[0]], 2, 0), "from 1 to"),
        (lambda c: Counts.of([[0]], 2, MAX_ORDER + 1), "from 1 to"),
        (lambda c: Counts.of([[]], 2, 2), "no tokens"),
        (lambda c: Counts.of([[2]], 2, 2), "outside the vocabulary"),
        (lambda c: build(c, NgramSettings("mle", 2)).distribution([50]), "outside the vocabulary"),
        (lambda c: build(c, NgramSettings("mle", 5)), "stop at order 4"),
        (lambda c: build(c, NgramSettings("cache", 2)), "tune them first"),
        (lambda c: tune(c, "witten-bell", 2), "choose from mle"),
        (lambda c: tune(c, "laplace", 2, k=2), "has no k"),
        (lambda c: tune(c, "add-k", 2, k=0), "above 0"),
        (lambda c: tune(c, "add-k", 2, k=float("nan")), "above 0"),
        (lambda c: tune(c, "add-k", 2, k=1e308), "at most"),
        (lambda c: tune(c, "interpolation", 2), "held-out"),
        (lambda c: Targets([0, 1], [1], [2]), "inside their file"),
        (lambda c: Targets([0, 1], [2], [1]), "inside their file"),
        (lambda c: Targets([0, 1], [0, 1], [0]), "one context length"),
    ],
)
def test_bad_input_is_refused(counts, call, message):
    with pytest.raises(InferenceError, match=message):
        call(counts)


def test_importing_the_models_loads_nothing_heavy():
    code = "import sys, inference.ngram; print({'torch', 'duckdb', 'ingest'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
