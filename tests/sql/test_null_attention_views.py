"""The null-attention summaries, against worked examples, brute force and NumPy."""

from itertools import combinations

import numpy as np
import pytest
from typed_rows import add_run, row

from warehouse.layout import Warehouse
from warehouse.reader import connect

WORKED = [
    row("get", null_ratios=[1, 1 / 8, 3 / 8, 5 / 8]),
    row(" get", null_ratios=[1, 3 / 8, 3 / 8, 3 / 8]),
    row("get", depth=2, null_ratios=[0, 0, 0, 0]),
    row("}", False, null_ratios=[1, 3 / 8, 3 / 8, 3 / 8]),
    row("both", null_ratios=[1, 0, 0, 0]),
    row("both", False, null_ratios=[1, 0, 0, 0]),
]
RANDOM = np.random.default_rng(0)
RATIOS = RANDOM.integers(0, 64, (12, 5)) / 64  # Five layers, of which 3 to 5 are deep.
SPREAD_TOKENS = ["a"] * 5 + ["b"] * 2 + ["("] * 5
FILES, PER_FILE, T_975_39_DF = 40, 25, 2.022691
# Files differ, so predictions within one are not independent.
WEIGHTS = (RANDOM.random((FILES, PER_FILE)) + RANDOM.random((FILES, 1))).astype(np.float32) / 2
CHANCES = (WEIGHTS * RANDOM.random((FILES, 1)) + RANDOM.random(WEIGHTS.shape)) / 2
OUTCOMES = {
    "probability": CHANCES.astype(np.float32),
    "correct": RANDOM.random(WEIGHTS.shape) < CHANCES,
    "depth": 1 + RANDOM.binomial(3, 1 - CHANCES),
}


def correlated_file(file):
    return [
        row(
            deep_null_weight=WEIGHTS[file, index].item(),
            deep_null_ratio=0.3,
            **{name: values[file, index].item() for name, values in OUTCOMES.items()},
        )
        for index in range(PER_FILE)
    ]


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("null"))
    add_run(warehouse, {("go", "f"): WORKED}, "worked")
    rows = [row(t, null_ratios=list(r)) for t, r in zip(SPREAD_TOKENS, RATIOS, strict=True)]
    add_run(warehouse, {("go", "f"): rows[:4], ("go", "g"): rows[4:]}, "spread", layers=5)
    eleven = [row(f"t{rank:02}") for rank in range(1, 12)]
    add_run(warehouse, {("go", "f"): [*eleven, row("t11", False)]}, "eleven")
    add_run(warehouse, {("go", f"f{i}"): correlated_file(i) for i in range(FILES)}, "correlated")
    return connect(warehouse)


def sd_over_all_samples(ratios, size):
    samples = [np.mean(sample, axis=0)[2:] for sample in combinations(ratios, size)]
    return np.sqrt(np.var(samples, axis=1, ddof=1).mean())


def test_by_token_uses_deep_layers_of_depth_1_hits_and_drops_tokens_in_both_lists(views):
    query = "select kind, token, n, mean, sd, sd_of_3 from null_attention_by_token"
    assert views.sql(f"{query} where run = 'worked' order by kind").fetchall() == [
        ("best", "get", 2, 3 / 8, 1 / 8, None),
        ("worst", "}", 1, 3 / 8, 0, None),
    ]


def test_by_token_stops_at_ten(views):
    query = "select kind, list(token order by rank) from null_attention_by_token"
    lists = dict(views.sql(f"{query} where run = 'eleven' group by kind").fetchall())
    assert lists == {"best": [f"t{rank:02}" for rank in range(1, 11)], "worst": ["t11"]}


def test_by_language_summarises_the_deep_layers(views):
    query = "select first_layer, last_layer, mean, sd from null_attention_by_language"
    layers = np.array([7, 9, 11]) / 8 / 6
    assert views.sql(f"{query} where run = 'worked'").fetchall()[0] == pytest.approx(
        (2, 4, layers.mean(), layers.std(ddof=1))
    )


def test_spread_equals_brute_force_over_all_samples(views):
    query = "select kind, sample_size, n, sd from null_spread where run = 'spread' order by all"
    assert views.sql(query).fetchall() == [
        ("arbitrary", 3, 12, pytest.approx(sd_over_all_samples(RATIOS, 3))),
        ("arbitrary", 60, 12, None),
        ("best", 3, 7, pytest.approx(sd_over_all_samples(RATIOS[:7], 3))),
        ("best", 60, 7, None),
    ]
    query = "select sd_of_3 from null_attention_by_token where run = 'spread' and token = 'a'"
    assert views.sql(query).fetchall()[0][0] == pytest.approx(sd_over_all_samples(RATIOS[:5], 3))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_correlations_equal_numpy_and_their_intervals_a_jackknife_over_files(views, outcome):
    def pearson(files):
        return np.corrcoef(WEIGHTS[files].ravel(), OUTCOMES[outcome][files].ravel())[0, 1]

    query = "select r, r_low, r_high from null_correlations where run = 'correlated'"
    r, low, high = views.execute(
        f"{query} and measure = 'weight' and outcome = ?", [outcome]
    ).fetchall()[0]
    without_one = [pearson(np.arange(FILES) != file) for file in range(FILES)]
    margin = T_975_39_DF * np.sqrt((FILES - 1) * np.var(without_one))
    assert r == pytest.approx(pearson(np.arange(FILES)))
    assert (r - low, high - r) == pytest.approx((margin, margin), rel=0.08)


def test_a_constant_has_no_correlation(views):
    query = "select distinct r, r_low from null_correlations where measure = 'ratio'"
    assert views.sql(query).fetchall() == [(None, None)]
