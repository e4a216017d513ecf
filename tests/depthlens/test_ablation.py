"""Derived runs and sweeps, against plain transformers with hooks."""

import json
import math
import shutil

import hooked
import numpy as np
import pytest
import tiny
import tokenizers
import torch
import typed_rows
from projects import Project
from scipy import stats

import depthlens
from benchmarks.stock import stock_windows
from depthlens.head_studies.sweeping import SweepWork
from warehouse import schemas
from warehouse.layout import Warehouse
from warehouse.parts import Label

HEADS = [(1, 2), (3, 0), (3, 3)]


def stored_mean_windows(project, run):
    [settings] = project.warehouse.glob(f"parts/{run}/record/*/settings.json")
    return json.loads(settings.read_text())["mean_windows"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory, tiny_model):
    project = Project(tmp_path_factory.mktemp("swept"), tiny_model)
    project.score(run="r", files=3, predictions=8, tag="low=file[01].py")
    project.ablate(run="r", fill="zero")
    project.ablate(run="r", each_head=True)
    return project


@pytest.fixture
def copy(project, swept):
    shutil.copytree(swept.warehouse, project.warehouse)
    project.flags = swept.flags | {"run": "r", "predictions": 8}
    return project


def effects(project, where="true"):
    columns = "chosen_by, seed, heads, share, scope, syntax, predictions, round(top1_change, 9)"
    return project.rows(f"select {columns} from ablation_effects where {where} order by all")


@pytest.mark.parametrize(
    ("architecture", "protocol"),
    [("gpt2", {"bos": "never"}), ("gpt_neox", {"min_context": 3}), ("llama", {})],
)
def test_a_derived_run_equals_the_same_change_made_by_hooks(
    project, tmp_path, architecture, protocol
):
    model = tiny.save_model(tmp_path / "model", architecture)
    network = tiny.load_network(model)
    lens = tiny.random_lens(network)
    lens.save(tmp_path / "lens")
    project.score(run="r", model=model, lens=tmp_path / "lens", files=2, predictions=9, **protocol)
    changes = {
        "zero": {"heads": HEADS, "fill": "zero"},
        "mean": {"heads": HEADS},
        "skip": {"layers": [2]},
        "last": {"heads": [(4, 1)], "layers": [1, 4]},
    }
    targets = (
        "select file_id, position, context_length from predictions where run = '{}' order by all"
    )
    for name, change in changes.items():
        project.ablate(run="r", name=name, **change)
        assert project.rows(targets.format(name)) == project.rows(targets.format("r"))
        windows = stored_mean_windows(project, name)
        assert bool(windows) == (name in ("mean", "last"))
        means = hooked.mean_outputs(network, windows) if windows else None
        with hooked.switched_off(network, change.get("heads", ()), change.get("layers", ()), means):
            for row in hooked.seen_by_targets(project, name):
                span = torch.tensor([[*row["window"], row["target_id"]]])
                stock = {k: v[0, 0] for k, v in stock_windows(network, lens, span, 1).items()}
                assert row["layer_ids"] == stock["layer_ids"].tolist()
                assert row["target_logprob"] == pytest.approx(stock["target_logprob"], abs=1e-3)
                sampled = stock["weights"][range(tiny.LAYERS), row["null_heads"]]
                assert row["null_weights"] == pytest.approx(sampled, abs=1e-3)


def test_switching_off_nothing_changes_nothing(copy):
    copy.ablate(run="r", heads=[], name="same")
    assert copy.results("same") == copy.results("r")


def test_the_means_come_from_other_files_of_the_source_that_is_named(copy):
    copy.ablate(run="r", heads="1.2", name="d", mean_source=copy.flags["source"])
    [window] = stored_mean_windows(copy, "d")  # Of its four files, the run has drawn three.
    texts = [path.read_text() for path in copy.flags["source"].glob("*.py")]
    drawn = {content for (content,) in copy.rows("select content from files")}
    [spare] = set(texts) - drawn
    tokenizer = tokenizers.Tokenizer.from_str(tiny.tokenizer_json())
    assert window[0] == 0 and len(window) == 16
    assert str(window[1:])[1:-1] in str(tokenizer.encode(spare).ids)

    copy.score(files=4)  # The run keeps its means when its base grows.
    copy.ablate(run="r", heads="1.2", name="d", mean_source=copy.flags["source"])
    assert copy.value("select files_scored from runs where run = 'd'") == 4
    with pytest.raises(depthlens.Error, match="no file for the heads' means"):
        copy.ablate(run="r", mean_source=copy.flags["source"])


def test_a_derived_run_is_ablated_wherever_it_is_used_and_has_its_own_card(copy, other_project):
    depthlens.lens_check(run="r", source="sample", lang="go", warehouse=copy.warehouse)
    run = copy.ablate(run="r", heads="3.3, 1.2", layers=2, fill="zero", name="d")
    columns = "base_run, ablated_heads, skipped_layers, fill"
    assert copy.rows(f"select {columns} from runs order by run") == [
        ("r", ["1.2", "3.3"], [2], "zero"),
        (None, [], [], None),
    ]
    cards = "select kl from lens_cards where language = 'python' and run = '{}' order by layer"
    assert len(copy.rows(cards.format("d"))) == 3
    assert copy.rows(cards.format("d")) != copy.rows(cards.format("r"))
    assert len(run.table("file_tags")) == copy.value(
        "select count(*) from file_tags where run = 'r'"
    )
    base_card = copy.rows("from lens_cards where run = 'r' order by all")
    depthlens.lens_check(run=run, source="sample", lang="go")
    assert copy.rows("from lens_cards where run = 'r' order by all") == base_card
    assert copy.value("select count(distinct kl) from lens_cards") > len(base_card)

    trace, network = (
        depthlens.trace("total = len(", run=run),
        tiny.load_network(copy.flags["model"]),
    )
    with hooked.switched_off(network, [(1, 2), (3, 3)], [2]), torch.no_grad():
        logits = network(torch.tensor([trace.tokens["token_id"].tolist()])).logits[0]
    last = trace.layers.query("layer == 4")["probability"].tolist()
    assert last == pytest.approx(logits.softmax(-1).amax(-1).tolist(), abs=1e-4)

    sizes = copy.heads(run="d").table("head_roles").set_index(["layer", "head"])["output_norm"]
    assert sizes[1, 2] == 0 and sizes[2].isna().all() and sizes[4].mean() == pytest.approx(1)
    assert "ablated_heads" in copy.refusal(run="d")  # `infer` would add intact predictions.
    depthlens.runs_import(copy.warehouse, run="d", warehouse=other_project.warehouse)
    assert other_project.results("d") == copy.results("d")


@pytest.mark.parametrize("where", ["chosen_by <> 'each_head'", "chosen_by = 'each_head'"])
def test_a_sweep_equals_hooks_by_scope_and_syntax(copy, where):
    network, targets = tiny.load_network(copy.flags["model"]), [*hooked.seen_by_targets(copy, "r")]
    copy.ablate(run="r", heads="1.0", name="d")
    means = hooked.mean_outputs(network, stored_mean_windows(copy, "d"))
    ids = torch.tensor([row["window"] + [0] * (16 - len(row["window"])) for row in targets])
    last, true = ([row[key] for row in targets] for key in ("context_length", "target_id"))

    @torch.no_grad()
    def outcomes(heads=(), fill="zero"):
        with hooked.switched_off(network, heads, means=means if fill == "mean" else None):
            logits = network(ids).logits[range(len(ids)), np.array(last) - 1]
        bits = -logits.log_softmax(-1)[range(len(ids)), true].numpy() / math.log(2)
        return np.stack([logits.argmax(-1).numpy() == true, bits])

    intact, changed = outcomes(), {}
    rows = copy.records(f"from ablation_effects join scopes using (scope) where {where}")
    assert len({(row["heads"], row["seed"]) for row in rows}) >= 16
    for row in rows:
        if row["heads"] not in changed:
            heads = [tuple(map(int, head.split("."))) for head in row["heads"].split(",")]
            changed[row["heads"]] = outcomes(heads, row["fill"]) - intact
        chosen = [
            t["tier"] >= row["lowest_tier"] and row["syntax"] in ("all", t["syntax"])
            for t in targets
        ]
        size = np.array([target["target_bytes"] for target in targets])[chosen].sum()
        hits, bits = changed[row["heads"]][:, chosen].sum(1)
        assert row["predictions"] == sum(chosen)
        assert row["top1_change"] == pytest.approx(hits / sum(chosen))
        assert row["bits_per_byte_change"] == pytest.approx(bits / size, abs=1e-3)
        assert row["intact_bits_per_byte"] == pytest.approx(intact[1, chosen].sum() / size, 1e-4)


def test_shares_follow_the_stored_measures_and_random_orders_their_seed(swept):
    def leading(view, order):
        heads = swept.rows(f"select layer, head from {view} order by {order}, layer, head limit 4")
        return ",".join(f"{layer}.{head}" for layer, head in sorted(heads))

    query = "select distinct chosen_by, heads from ablation_effects where share = 0.25 order by all"
    by_null, by_size, *random = (heads for _, heads in swept.rows(query))
    assert by_null == leading("null_attention_by_head", "null_ratio desc")
    assert by_size == leading("head_roles", "output_norm")
    assert len(random) == 5 and {heads.count(",") for heads in random} == {3}


def test_the_curves_intervals_allow_for_files_and_for_random_orders(project):
    """Every file has as many targets, so each margin is that of a plain mean."""
    run = typed_rows.add_run(
        Warehouse(project.warehouse), {("go", name): [typed_rows.row()] for name in "abcd"}
    )
    hits = np.random.default_rng(0).integers(20, 60, (4, 4))  # Files × (null, 3 random orders).
    trials = {"chosen_by": ["null_ratio", *["random"] * 3], "seed": [None, 0, 1, 2], "share": 0.5}
    alike = {"run": "run", "language": "go", "fill": "zero", "mean_source": None, "mean_id": None}
    alike |= {"heads": "1.0", "tier": 2, "syntax": "type", "predictions": 100, "bytes": 100}
    alike |= {"loss": 0, "intact_loss": 0, "intact_hits": 60}
    with run.stage("sweeps") as part:
        for name, own in zip("abcd", hits, strict=True):
            part.append(schemas.TRIAL_SUMS, alike | trials | {"file_id": name, "hits": own})
        run.publish(part, Label("go", tuple("abcd")))

    def margin(values):
        return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)

    null, random = project.records("from ablation_curves where scope = 'all' order by chosen_by")
    change = hits / 100 - 0.6
    of_orders, by_chance = margin(change[:, 1:].mean(0)), change[:, 1:].mean(1)
    for found, name, by_file, more in [
        (null, "top1_change", change[:, 0], 0),
        (random, "top1_change", by_chance, of_orders),
        (null, "top1_over_random", change[:, 0] - by_chance, of_orders),
    ]:
        expected = by_file.mean() + np.array([0, -1, 1]) * math.hypot(margin(by_file), more)
        assert [found[name + end] for end in ("", "_low", "_high")] == pytest.approx(expected)
    assert random["top1_over_random"] is None


def test_a_stopped_sweep_resumes_with_the_same_results(copy, other_project, monkeypatch):
    other_project.score(**copy.flags, files=3)
    slice_of, begun = SweepWork.slice_of, []

    def stop_at_the_second(work, file):
        begun.append(file["file_id"])
        if len(begun) == 2:
            raise KeyboardInterrupt
        return slice_of(work, file)

    monkeypatch.setattr(SweepWork, "slice_of", stop_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        other_project.ablate(fill="zero")
    other_project.ablate(fill="zero", batch_size=1)
    assert len(begun) == 4
    assert effects(other_project) == effects(copy, "fill = 'zero'")
    assert "already holds" in other_project.run("ablate", "--fill=zero").stderr


def test_sweeps_with_other_options_never_mix(copy, swept, other_project):
    shutil.copytree(copy.warehouse, other_project.warehouse)
    said = other_project.run("ablate", "--fill=zero", "--seed=9", "--files=2").stderr
    assert "replaces the stored sweep for Python" in said
    shutil.copytree(other_project.warehouse, copy.warehouse, dirs_exist_ok=True)
    for _ in ("as copied", "compacted"):
        assert effects(copy) == effects(other_project)
        query = """
            select fill, min(seed), list(distinct predictions) from ablation_effects
            where scope = 'all' and syntax = 'all' group by fill order by fill
        """
        assert copy.rows(query) == [("mean", None, [24]), ("zero", 9, [16])]
        depthlens.runs_compact(warehouse=copy.warehouse)
    assert effects(copy, "fill = 'mean'") == effects(swept, "fill = 'mean'")


def test_overlapping_halves_count_each_file_once_and_slice_by_tag(copy, swept, other_project):
    for project in (copy, other_project):
        shutil.rmtree(project.warehouse, ignore_errors=True)
        project.score(**copy.flags, files=3, tag="low=file[01].py")
    copy.ablate(each_head=True, files=2)
    copy.ablate(fill="zero", files=1)
    other_project.ablate(each_head=True)
    other_project.ablate(fill="zero")
    [run] = depthlens.runs_import(other_project.warehouse, warehouse=copy.warehouse)
    assert effects(copy) == effects(swept)
    copy.ablate(run="r", each_head=True, fill="zero", files=1)
    copy.ablate(run="r", each_head=True, fill="zero", files=2)
    before = effects(copy)
    depthlens.runs_compact(run)
    assert effects(copy) == before and len(list(copy.warehouse.glob("parts/r/sweeps/*"))) == 3

    tagged = run.table("ablation_effects", tag="low").query("fill == 'mean'")
    assert tagged["predictions"].max() == 8 * len(run.table("file_tags")) < 24
    scopes = run.table("ablation_effects", excluded_characters="=")["scope"]
    assert set(scopes) == {"all", "non_whitespace"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--heads=5.0 --name=x", "has no head 5.0. Its layers are 1 to 4, and its heads 0 to 3."),
        ("--heads=0.1 --name=x", "has no head 0.1"),
        ("--heads=1.4 --name=x", "has no head 1.4"),
        ("--heads=3 --name=x", "'3' is no head"),
        ("--layers=5 --name=x", "has no layer 5"),
        ("--layers=1.1 --name=x", "'1.1' is no layer"),
        ("--heads=1.1", "needs both"),
        ("--name=x", "needs both"),
        ("--heads=1.1 --name=r", "is not derived from"),
        ("--heads=1.1 --name=x --each-head", "are for sweeps"),
        ("--fill=noise", "mean or zero"),
        ("--lang=go", "has no Go. It has: python"),
    ],
)
def test_bad_input_is_one_line_and_makes_no_run(swept, flags, message):
    assert message in swept.refusal("ablate", *flags.split())
    assert swept.rows("select run from runs") == [("r",)]


def test_a_derived_run_keeps_to_its_change(copy):
    assert "base's Top-1" in copy.run("ablate", "--heads=1.1", "--name=d").stdout
    for flags, message in [
        ({"heads": "1.2"}, "has ablated_heads"),
        ({"heads": "1.1", "fill": "zero"}, "has fill 'mean', not 'zero'"),
        ({"heads": "1.1", "mean_source": "sample"}, "has mean_source"),
        ({"heads": [1.1]}, "as text or as a pair"),
    ]:
        with pytest.raises(depthlens.Error, match=message):
            copy.ablate(run="r", name="d", **flags)
    assert "Start from its base: --run r" in copy.refusal("ablate", "--run=d")
