import math
import random
import statistics

import pytest
from typed_rows import add_run, row

from warehouse import reader
from warehouse.layout import Warehouse

T_975 = 4.302653  # For 2 degrees of freedom.


@pytest.fixture
def store(tmp_path):
    return Warehouse(tmp_path)


def files(**marks):
    """`a="+-"` is a file with a right and then a wrong prediction."""
    return {("go", name): [row(correct=m == "+") for m in text] for name, text in marks.items()}


def differences(store, run="a", other="b", scope="all"):
    query = "from run_differences where run = ? and other_run = ? and scope = ?"
    frame = reader.connect(store).execute(query, [run, other, scope]).df()
    return frame.set_index("metric").to_dict("index")


def test_top1_is_a_paired_t_interval_over_shared_files(store):
    add_run(store, files(x="++++", y="++--", z="+---", only_a="----"), "a")
    add_run(store, files(x="++--", y="+---", z="+---", only_b="++++"), "b")
    add_run(store, files(x="----"), "bystander")
    top1, mirrored = differences(store)["top1"], differences(store, "b", "a")["top1"]
    margin = T_975 * statistics.stdev([0.5, 0.25, 0]) / math.sqrt(3)
    assert (top1["files"], top1["predictions"]) == (3, 12)
    assert (top1["value"], top1["other_value"]) == pytest.approx((7 / 12, 4 / 12))
    interval = top1["difference_low"], top1["difference"], top1["difference_high"]
    assert interval == pytest.approx((0.25 - margin, 0.25, 0.25 + margin))
    assert mirrored["difference_low"] == pytest.approx(-top1["difference_high"])


def test_a_repository_is_one_unit_if_either_run_knows_it(store):
    add_run(store, files(x="++", y="+-"), "a", repositories={"x": "one", "y": "one"})
    add_run(store, files(x="--", y="+-"), "b")
    for top1 in differences(store)["top1"], differences(store, "b", "a")["top1"]:
        assert abs(top1["difference"]) == 0.5
        assert math.isnan(top1["difference_low"])


def test_only_targets_that_both_runs_have_count(store):
    add_run(store, files(x="--+++", apart="++"), "a")  # Positions 1 to 5, and 1 to 2.
    later = {
        ("go", "x"): [row(correct=p != 4, position=p) for p in range(3, 9)],
        ("go", "apart"): [row(position=3)],
    }
    add_run(store, later, "b", context=3)
    top1 = differences(store)["top1"]
    assert (top1["files"], top1["predictions"]) == (1, 3)
    assert (top1["value"], top1["other_value"]) == pytest.approx((1, 2 / 3))
    query = "select file_id, first_position, targets, same_slice from shared_files where run = 'b'"
    shared = reader.connect(store).execute(query).fetchall()
    assert sorted(shared) == [("apart", 3, 0, False), ("x", 3, 3, False)]


def test_depth_metrics_need_a_right_prediction_on_both_sides(store):
    add_run(store, {("go", "x"): [row(depth=2)], ("go", "y"): [row(depth=1)]}, "a")
    add_run(store, {("go", "x"): [row(depth=4)], ("go", "y"): [row(correct=False)]}, "b")
    mrr = differences(store)["mrr"]
    assert (mrr["files"], mrr["value"], mrr["other_value"]) == (1, 0.5, 0.25)


def test_null_attention_is_a_mean_over_targets_and_then_over_files(store):
    def idle(**ratios):
        return {
            ("go", name): [row(deep_null_ratio=r, deep_null_weight=r / 2) for r in own]
            for name, own in ratios.items()
        }

    add_run(store, idle(x=[0.25, 0.75], y=[1.0]), "a")
    add_run(store, idle(x=[0.5, 0, 1], y=[0.25]), "b")  # The third target is not shared.
    found = differences(store)
    assert (found["null_ratio"]["value"], found["null_ratio"]["other_value"]) == (0.75, 0.25)
    assert found["null_weight"]["difference"] == 0.25


def test_other_tokenizers_compare_in_bits_per_byte_alone(store):
    def costing(*pairs):
        return {
            ("go", str(index)): [row("x" * size, target_logprob=-bits * math.log(2))]
            for index, (bits, size) in enumerate(pairs)
        }

    add_run(store, costing((2, 1), (6, 3), (4, 4)), "a")
    add_run(store, costing((1, 2), (4, 2), (5, 6)), "b", tokenizer_fingerprint="other")
    assert differences(store, scope="non_whitespace") == {}
    [(metric, found)] = differences(store).items()
    assert metric == "bits_per_byte"
    assert (found["value"], found["other_value"]) == pytest.approx((12 / 8, 10 / 10))
    # The delta method: each file's residual over the mean size, in a minus in b.
    pulls = [
        0.5 / (8 / 3) + 1 / (10 / 3),
        1.5 / (8 / 3) - 2 / (10 / 3),
        -2 / (8 / 3) + 1 / (10 / 3),
    ]
    margin = T_975 * statistics.stdev(pulls) / math.sqrt(3)
    assert found["difference_high"] == pytest.approx(0.5 + margin, rel=1e-5)


def test_a_run_whose_targets_are_all_shared_keeps_its_own_accuracy(store):
    draw = random.Random(0)
    targets = {name: ["x", *draw.choices([" ", "(", "long"], k=20)] for name in "wxyz"}

    def scored(target):
        rank = 1 if target == "x" else draw.randint(1, 3)
        loss = draw.random()
        return row(target, rank == 1, draw.randint(1, 4), target_rank=rank, target_logprob=-loss)

    add_run(store, {("go", f): list(map(scored, texts)) for f, texts in targets.items()}, "a")
    targets["w"].append("x")  # Two files overlap in part, and two in whole.
    targets["x"].append("x")
    add_run(store, {("go", f): list(map(scored, texts)) for f, texts in targets.items()}, "b")
    accuracy = reader.connect(store).execute("from accuracy").df().set_index(["run", "scope"])
    for scope in "all", "non_whitespace", "non_excluded":
        found = differences(store, scope=scope)
        assert len(found) == 7
        del found["null_ratio"], found["null_weight"]
        for metric, both in found.items():
            assert both["value"] == pytest.approx(accuracy[metric]["a", scope])


def test_file_tokens_spell_the_file_at_the_positions_of_predictions(store):
    add_run(store, {("go", "x"): [row("null"), row(" "), row("null")]})
    query = "select position, token from file_tokens order by position"
    tokens = reader.connect(store).execute(query).fetchall()
    assert tokens == [(0, "?"), (1, "null"), (2, " "), (3, "null")]
