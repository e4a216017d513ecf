"""Stored rows against plain transformers and the tuned-lens library, one target at a time."""

import json
from collections import defaultdict

import numpy as np
import pytest
import tiny
import torch
from tuned_lens import TunedLens

import depthlens
from benchmarks.stock import stock_windows
from inference.checkpoint import ModelSpec
from inference.model.traced import TracedModel


def assert_equal_to_stock(project, network, lens, threshold=0.9, every=1, start=(0,)):
    """The reference sees only each target's own context, so nothing can leak from the right."""
    connection = depthlens.connect(project.warehouse)
    rows = (
        connection.sql(
            "select * from predictions join files using (run, language, file_id) "
            "order by file_id, position"
        )
        .to_arrow_table()
        .to_pylist()
    )
    heads = defaultdict(list)
    assert rows
    for row in rows[::every]:
        first = row["position"] - row["context_length"] + len(start)
        span = [*start, *row["token_ids"][first : row["position"] + 1]]
        assert first >= 0
        stock = stock_windows(network, lens, torch.tensor([span]), 1, threshold)
        stock = {name: values[0, 0] for name, values in stock.items()}
        ids, layers = stock["layer_ids"].tolist(), len(stock["layer_ids"])
        sampled = np.arange(layers), row["null_heads"]
        deep = [k - 1 for k in range(1, layers + 1) if k >= layers / 2]
        assert row["layer_ids"] == ids
        assert (row["target_id"], row["predicted_id"]) == (span[-1], ids[-1])
        assert row["correct"] == (ids[-1] == span[-1])
        assert row["depth"] == min(k + 1 for k in range(layers) if set(ids[k:]) == {ids[-1]})
        assert row["first_depth"] == ids.index(ids[-1]) + 1
        assert row["target_rank"] == pytest.approx(stock["target_rank"], rel=0.002)
        assert row["probability"] == pytest.approx(stock["probability"], abs=3e-4)
        assert row["target_logprob"] == pytest.approx(stock["target_logprob"], abs=1e-3)
        assert row["null_ratios"] == pytest.approx(stock["ratios"][sampled], abs=1e-6)
        assert row["null_weights"] == pytest.approx(stock["weights"][sampled], abs=3e-4)
        assert row["deep_null_ratio"] == pytest.approx(stock["ratios"][deep].mean(), abs=1e-4)
        assert row["deep_null_weight"] == pytest.approx(stock["weights"][deep].mean(), abs=1e-4)
        heads[row["file_id"]].append([stock["ratios"], stock["weights"]])
    return rows, np.mean([np.mean(file, axis=0) for file in heads.values()], axis=0)


@pytest.mark.parametrize("stride", [1, 7])
@pytest.mark.parametrize("architecture", ["gpt2", "gpt_neox", "llama"])
def test_every_column_equals_the_stock_loop(project, tmp_path, architecture, stride):
    model = tiny.save_model(tmp_path / "model", architecture)
    network = tiny.load_network(model)
    lens = tiny.random_lens(network)
    lens.save(tmp_path / "lens")
    project.infer(model=model, lens=tmp_path / "lens", stride=stride, files=2)

    rows, (ratios, weights) = assert_equal_to_stock(project, network, lens)
    assert len(rows) == 40
    assert ratios.max() > 0.1, "some rows beyond the first must reach the threshold"
    by_head = project.rows(
        "select null_ratio, null_weight from null_attention_by_head order by layer, head"
    )
    assert np.array(by_head) == pytest.approx(
        np.stack([ratios.ravel(), weights.ravel()], 1), abs=1e-4
    )
    by_layer = project.rows(
        "select null_ratio, sampled_null_ratio from null_attention_by_layer order by layer"
    )
    sampled = np.mean([row["null_ratios"] for row in rows], axis=0)
    assert np.array(by_layer) == pytest.approx(np.stack([ratios.mean(1), sampled], 1), abs=1e-6)


@pytest.mark.parametrize(("stride", "workers"), [(1, None), (5, None), (16, None), (5, 1)])
def test_an_adapter_with_a_start_token_on_whole_functions(project, tmp_path, stride, workers):
    base = tiny.save_model(tmp_path / "base", "llama")
    adapted = tiny.save_adapter(tmp_path / "adapter", base).get_base_model()
    functions = ["x = 1\n", "y = max(x)\n", *(tiny.program(n, lines=n) for n in (1, 2, 3))]
    table = tmp_path / "functions.jsonl"
    table.write_text("\n".join(json.dumps({"body": code}) for code in functions))
    flags = {"source": table, "column": "code=body", "min_context": 1, "predictions": 1000}
    project.score(
        model=tmp_path / "adapter", stride=stride, workers=workers, null_threshold=0.5, **flags
    )

    def logit_lens(states, _):
        return adapted.lm_head(adapted.model.norm(states))

    rows, _ = assert_equal_to_stock(project, adapted, logit_lens, threshold=0.5)
    lengths = {row["file_id"]: len(row["token_ids"]) for row in rows}
    assert len(lengths) == 5 and min(lengths.values()) < 16 < max(lengths.values())
    assert [(row["file_id"], row["position"]) for row in rows] == [
        (file_id, at) for file_id, length in lengths.items() for at in range(1, length)
    ]
    assert all(row["context_length"] == row["position"] + 1 for row in rows if row["position"] < 16)


def test_a_real_model_with_a_fitted_lens(project, tmp_path):
    """The lens is ours, read by the library. A window spans two attention tiles."""
    name = "distilbert/distilgpt2"
    ours = depthlens.lens_fit(model=name, lang="python", tokens=600, steps=0, out=tmp_path / "lens")
    project.infer(model=name, lens=ours, source="sample", context=300, files=1, predictions=75)
    network = tiny.load_network(name)
    [folder] = project.warehouse.glob("parts/+lenses/translators/*")
    lens = TunedLens.from_model_and_pretrained(network, str(folder))
    rows, _ = assert_equal_to_stock(project, network, lens, every=15, start=())
    assert np.mean([row["correct"] for row in rows]) > 0.3
    assert len(project.value("select model_revision from runs")) == 40


def test_fp32_weights_are_not_rounded_to_the_type_that_their_config_names(tmp_path):
    model = tiny.save_model(tmp_path / "model")
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"dtype": "bfloat16"}))
    assert TracedModel.load(ModelSpec(str(model))).head.weight.equal(
        tiny.load_network(model).lm_head.weight
    )
