"""N-gram scores against NLTK, worked examples, and definitions written out with dictionaries."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from nltk import lm
from nltk.util import everygrams

from inference.ngram import Counts, NgramSettings, Targets, build
from inference.ngram.corpus_model import CorpusModel
from inference.ngram.smoothing import SMALL_CORPUS_DISCOUNTS, KneserNey, discounts

A, B, C, D = range(4)


def zipf_files(vocabulary, lengths, seed=0):
    generator = np.random.default_rng(seed)
    weights = 1 / np.arange(1, vocabulary + 1) ** 1.2
    return [generator.choice(vocabulary, n, p=weights / weights.sum()).tolist() for n in lengths]


def fit_nltk(kind, files, vocabulary, order, **options):
    words = lm.Vocabulary(map(str, range(vocabulary - 1)))  # NLTK adds <UNK>: our last, unused id
    model = kind(order=order, vocabulary=words, **options)
    model.fit(everygrams(list(map(str, file)), max_len=order) for file in files)
    return model


def assert_same_scores(ours, theirs, vocabulary, order):
    for length in range(order):
        for context in itertools.product(range(vocabulary), repeat=length):
            words = tuple(map(str, context))
            expected = [theirs.score(str(token), words) for token in range(vocabulary)]
            np.testing.assert_allclose(ours.distribution(context), expected, rtol=1e-12)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("smoothing", "k", "kind", "options"),
    [
        ("mle", None, lm.MLE, {}),
        ("laplace", None, lm.Laplace, {}),
        ("add-k", 0.03, lm.Lidstone, {"gamma": 0.03}),
        ("stupid-backoff", None, lm.StupidBackoff, {}),
    ],
)
def test_scores_equal_nltk(smoothing, k, kind, options, order):
    files = zipf_files(4, [60, 1, 0, 2, 35])
    ours = build(Counts.of(files, 5, 6), NgramSettings(smoothing, order, k))
    assert_same_scores(ours, fit_nltk(kind, files, 5, order, **options), 5, order)


@pytest.mark.parametrize("order", [2, 3, 4])
def test_kneser_ney_with_one_discount_equals_nltk(order):
    # NLTK leaves unigrams undiscounted, and loses normalisation over n-grams that only ever
    # start a file, so each file repeats its start.
    files = [file + file[:order] for file in zipf_files(4, [60, 35])]
    counts = Counts.of(files, 5, order)
    first, *middle, last = counts.tables
    smoothers = [
        KneserNey(first, first.continuations, (0, 0, 0)),
        *(KneserNey(table, table.continuations, (0.7,) * 3) for table in middle),
        KneserNey(last, last.counts, (0.7,) * 3),
    ]
    theirs = fit_nltk(lm.KneserNeyInterpolated, files, 5, order, discount=0.7)
    assert_same_scores(CorpusModel(counts, smoothers), theirs, 5, order)


def test_fifteen_in_three_hundred():
    model = build(Counts.of([[A, B]] * 15 + [[A, C]] * 285, 4, 2), NgramSettings("mle", 2))
    assert model.distribution([A])[B] == 0.05


def test_add_one_after_seen_and_unseen_contexts():
    model = build(Counts.of([[A, B, A, C]], 4, 2), NgramSettings("laplace", 2))
    assert model.distribution([A]) == pytest.approx([1 / 6, 1 / 3, 1 / 3, 1 / 6])
    assert model.distribution([C]).tolist() == model.distribution([D]).tolist() == [1 / 4] * 4


def test_mle_gives_unseen_ngrams_minus_infinity():
    model = build(Counts.of([[A, B, A, C]], 4, 2), NgramSettings("mle", 2))
    logprobs = model.logprobs([Targets.whole([A, B, D, A], 8)])
    assert logprobs.tolist() == [math.log(0.5), math.log(0.5), -math.inf, -math.inf]


def test_stupid_backoff_predicts_but_has_no_probabilities():
    model = build(Counts.of([[A, B, A, B]], 4, 2), NgramSettings("stupid-backoff", 2))
    files = [Targets.whole([A, B, A], 8)]
    assert model.predict(files).predicted_ids.tolist() == [A, B, A]
    assert model.predict(files).logprobs is model.logprobs(files) is None


def test_stupid_backoff_can_prefer_a_token_that_never_followed_the_context():
    # After 9: seven followers at 1/7 each, 0 among them. Token 1, second among unigrams, wins.
    files = [[9, token] for token in (0, 2, 3, 4, 5, 6, 7)] + [[0] * 50, [1] * 49]
    model = build(Counts.of(files, 10, 2), NgramSettings("stupid-backoff", 2))
    assert model.predict([Targets.after([9])]).predicted_ids.tolist() == [1]


def test_interpolation_is_a_weighted_sum_of_frequencies():
    model = build(
        Counts.of([[A, B, A, C]], 4, 2), NgramSettings("interpolation", 2, weights=(0.8, 0.5))
    )
    assert model.distribution([A])[B] == pytest.approx(0.5 * 1 / 2 + 0.4 * 1 / 4 + 0.1 / 4)
    assert model.distribution([C])[A] == pytest.approx(0.8 * 2 / 4 + 0.2 / 4)


def test_discounts():
    counts = np.repeat([0, 1, 2, 3, 4, 9], [7, 10, 5, 3, 2, 4])  # Y = 1/2
    assert discounts(counts) == pytest.approx((0.5, 1.1, 5 / 3))
    assert discounts(np.array([1, 1, 2])) == SMALL_CORPUS_DISCOUNTS
    assert discounts(np.repeat([1, 2, 3, 4], [10, 1, 9, 1])) == SMALL_CORPUS_DISCOUNTS


def ngrams(files, n):
    return Counter(tuple(file[i : i + n]) for file in files for i in range(len(file) - n + 1))


def written_out_kneser_ney(files, vocabulary, order, context):
    scores = np.full(vocabulary, 1 / vocabulary)
    for n in range(1, order + 1):
        seen = ngrams(files, n) if n == order else Counter(g[1:] for g in ngrams(files, n + 1))
        discount = (0, *discounts(np.array(list(seen.values()))))
        counts = np.array([seen[(*context[order - n :], token)] for token in range(vocabulary)])
        taken = np.array([discount[min(count, 3)] for count in counts])
        if counts.sum():
            scores = (counts - taken + taken.sum() * scores) / counts.sum()
    return scores


@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_modified_kneser_ney_equals_its_definition(order):
    *files, unseen = zipf_files(60, [700, 300, 3, 15])
    model = build(Counts.of(files, 61, 6), NgramSettings("kneser-ney", order))
    for text in (unseen, files[0][:15]):
        for start in range(10):
            context = text[start : start + order - 1]
            expected = written_out_kneser_ney(files, 61, order, context)
            np.testing.assert_allclose(model.distribution(context), expected, rtol=1e-12)


@pytest.mark.parametrize("length", [0, 1, 2, 5, 40])
def test_cache_equals_its_definition(length):
    train, context = zipf_files(6, [200, length], seed=length)
    counts, weights = Counts.of([train], 7, 3), (0.1, 0.3, 0.6)
    expected = build(counts, NgramSettings("kneser-ney", 3)).distribution(context)
    for n, weight in enumerate(weights, 1):
        recent = context[max(0, length - n + 1) :]
        local = np.array([ngrams([context], n)[(*recent, token)] for token in range(7)])
        if local.sum():
            expected = weight * local / local.sum() + (1 - weight) * expected
    model = build(counts, NgramSettings("cache", 3, weights=weights))
    np.testing.assert_allclose(model.distribution(context), expected, rtol=1e-12)


def test_counts_equal_a_counter_and_never_cross_files():
    files = zipf_files(5, [0, 40, 1, 3, 0, 25, 0])
    grams = [()]
    for n, table in enumerate(Counts.of(files, 6, 6).tables, 1):
        grams = [(*grams[key // 6], key % 6) for key in table.keys.tolist()]
        assert Counter(dict(zip(grams, table.counts.tolist(), strict=True))) == ngrams(files, n)
