"""The thesis's metrics, each against a small worked example."""

import math
import random

import numpy as np
import pytest
from scipy import stats
from typed_rows import add_run, row

from warehouse import reader
from warehouse.layout import Warehouse


@pytest.fixture
def load(tmp_path):
    def build(files, **settings):
        add_run(
            Warehouse(tmp_path), {("go", name): rows for name, rows in files.items()}, **settings
        )
        return reader.connect(Warehouse(tmp_path))

    return build


def accuracy(connection, scope="all"):
    return connection.sql(f"from accuracy where scope = '{scope}'").to_arrow_table().to_pylist()[0]


def test_shares_are_means_per_file_and_then_over_files(load):
    first = [row(depth=1), row(depth=4), row(correct=False, depth=2, target_rank=4), row(depth=1)]
    scores = accuracy(load({"a": first, "b": [row(depth=2)], "c": [row(correct=False)]}))
    assert (scores["files"], scores["predictions"]) == (3, 6)
    assert scores["top1"] == pytest.approx((3 / 4 + 1 + 0) / 3)
    # File c has no right prediction, so it has no depth to average.
    assert scores["mrr"] == pytest.approx(((1 + 1 / 4 + 1) / 3 + 1 / 2) / 2)
    assert scores["inverse_mean_depth"] == pytest.approx((1 / 2 + 1 / 2) / 2)
    assert scores["rank_mrr"] == pytest.approx((3.25 / 4 + 1 + 1 / 2) / 3)


def test_loss_is_pooled_over_targets_in_natural_logarithms(load):
    files = {"a": [row("ab", target_logprob=-1.0)] * 3, "b": [row("é∈", target_logprob=-5.0)]}
    scores = accuracy(load(files))
    assert scores["perplexity"] == pytest.approx(math.exp(2))
    assert scores["bits_per_byte"] == pytest.approx(8 / math.log(2) / 11)


def test_scopes_and_a_changed_exclusion_set(load):
    connection = load({"a": [row(t) for t in [" ", "\n\t", " (", "_", "),", ");", "}", ";", "x"]]})
    counts = [
        accuracy(connection, s)["predictions"] for s in ("all", "non_whitespace", "non_excluded")
    ]
    assert counts == [9, 7, 4]
    connection.execute("set variable excluded_characters = ';}]^-\\'")
    assert accuracy(connection, "non_excluded")["predictions"] == 5


@pytest.mark.parametrize("files", [2, 3, 6, 7, 25])
def test_the_interval_is_students_over_files(load, files):
    draw = random.Random(files)
    hits = [50 + index % 2 + draw.choice([0, 2]) * (files > 3) for index in range(files)]
    scores = accuracy(
        load({f"f{i}": [row(correct=n < h) for n in range(100)] for i, h in enumerate(hits)})
    )
    expected = stats.ttest_1samp(np.array(hits) / 100, 0).confidence_interval()
    assert (scores["top1_low"], scores["top1_high"]) == pytest.approx(tuple(expected), abs=1e-5)


def test_files_of_one_repository_are_one_unit(load):
    shares = {"a1": 4, "a2": 4, "b1": 5, "b2": 5, "c1": 6, "c2": 6}
    files = {name: [row(correct=n < hits) for n in range(10)] for name, hits in shares.items()}
    scores = accuracy(load(files, repositories={name: name[0] for name in files}))
    expected = stats.ttest_1samp([0.4, 0.5, 0.6], 0).confidence_interval()
    assert (scores["top1_low"], scores["top1_high"]) == pytest.approx(tuple(expected), abs=1e-5)


def test_one_file_has_no_interval(load):
    assert accuracy(load({"a": [row(), row(correct=False)]}))["top1_low"] is None


def test_rankings_count_depth_one_targets_after_trimming(load):
    rows = [row("if"), row(" if"), row("if", depth=3), row("b"), row("a"), row("("), row("(")]
    rows += [row("}", False), row(" }", False), row("}"), row("x", False, depth=2)]
    query = (
        "select kind, rank, token, hits, occurrences, rate from token_rankings order by kind, rank"
    )
    assert load({"a": rows}).execute(query).fetchall() == [
        ("best", 1, "if", 2, 3, 2 / 3),
        ("best", 2, "a", 1, 1, 1),
        ("best", 3, "b", 1, 1, 1),
        ("best", 4, "}", 1, 3, 1 / 3),
        ("worst", 1, "}", 2, 3, 2 / 3),
    ]


def test_depth_histogram(load):
    rows = [row(probability=0.5), row(probability=1.0), row(depth=3), row(correct=False, depth=4)]
    query = "select * exclude (run, language) from depth_histogram order by all"
    assert load({"a": rows}).execute(query).fetchall() == [
        (False, 4, 1, 1, 0.5),
        (True, 1, 2, 2 / 3, 0.75),
        (True, 3, 1, 1 / 3, 0.5),
    ]


def test_layer_predictions_unfold_the_lists(load):
    lists = {
        "layer_ids": [0, 1],
        "null_heads": [1, 0],
        "null_ratios": [0.375, 0.5],
        "null_weights": [0.25, 1],
    }
    query = (
        "select layer, token, head, null_ratio, null_weight from layer_predictions order by layer"
    )
    assert load({"a": [row("null", **lists)]}, layers=2).execute(query).fetchall() == [
        (1, "?", 1, 0.375, 0.25),
        (2, "null", 0, 0.5, 1),
    ]


def test_the_depth_gap_has_a_paired_interval(load):
    right, wrong = row(depth=3), [row(correct=False, depth=depth) for depth in (3, 4, 4)]
    connection = load({"a": [right, wrong[0]], "b": [right, *wrong[1:]]}, layers=12)
    query = "select gap, gap_high - gap, gap - gap_low from depth_gaps where scope = 'all'"
    # Each file moves the wrong depth, 11/3, by 2/9, and with one degree of freedom t is 12.706.
    margin = 12.706 * 4 / 9
    [found] = connection.sql(query).fetchall()
    assert found == pytest.approx((2 / 3, margin, margin), abs=1e-3)
