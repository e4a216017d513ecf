"""Roles, clusters and the views by layer, against eager attention and plain loops."""

import shutil
from collections import defaultdict
from itertools import groupby

import distributed
import hooked
import numpy as np
import pytest
import tiny
import torch
from projects import REPOSITORY
from scipy import stats

import depthlens
from depthlens.head_studies import clusters, windows
from depthlens.head_studies.structure import open_brackets, token_lines
from inference.heads import roles
from ingest.languages import LANGUAGES
from warehouse.schemas import ROLES


def structure(texts):
    """Of tokens of generated code, whose strings hold no brackets."""
    lines, brackets, unclosed = [], [], []
    for index, text in enumerate(texts):
        before = "".join(texts[:index]) + (text[: -len(text.lstrip())] if text.strip() else "")
        lines.append(before.count("\n"))
        brackets.append(unclosed[-1] if unclosed else None)
        for character in text:
            if character == "(":
                unclosed.append(index)
            elif character == ")":
                unclosed.pop()
    return lines, brackets


@torch.no_grad()
def eager_scores(network, target, texts):
    """Each score [L, H] of the row that predicts a target."""
    ids, i = target["window"], len(target["window"]) - 1
    attention = torch.stack(network(torch.tensor([ids]), output_attentions=True).attentions)
    row = attention[:, 0, :, i].double()
    lines, brackets = structure([texts[token] for token in target["token_ids"]])
    own, first = target["position"] - 1, target["position"] - 1 - i
    in_file = range(target["start_token"] is not None, i + 1)
    copies = [j for j in range(1, i) if ids[j] == ids[i]]
    places = {
        "null_weight": [0],
        "previous_token": [i - 1] if i else [],
        "duplicate_token": copies,
        "induction": [j + 1 for j in copies],
        "same_line": [j for j in in_file if lines[first + j] == lines[own]],
        "matching_bracket": [j for j in in_file if first + j == brackets[own]],
    }
    scores = {name: row[..., chosen].sum(-1) for name, chosen in places.items()}
    scores["entropy"] = torch.tensor(stats.entropy(row, axis=-1))
    scores["distance"] = row @ torch.arange(i, -1, -1.0).double()
    outputs, sizes = hooked.head_outputs(network, ids)[:, i], []
    for output, projection in zip(outputs, hooked.blocks_and_projections(network)[1], strict=True):
        alone = torch.block_diag(*output)  # Each head's output, with the others at zero.
        sizes.append((projection(alone) - projection(0 * alone)).norm(dim=-1))
    return scores | {"output_norm": torch.stack(sizes)}, attention[:, 0]


@pytest.mark.parametrize(
    ("architecture", "protocol"),
    [
        ("gpt2", {"bos": "never", "context": 40, "stride": 10}),
        ("gpt_neox", {"bos": "never", "min_context": 1, "stride": 5, "predictions": 999}),
        ("llama", {"min_context": 1, "context": 32, "stride": 10, "predictions": 999}),
    ],
)
def test_roles_equal_those_from_eager_attention(
    project, tmp_path, monkeypatch, architecture, protocol
):
    monkeypatch.setattr(roles, "ROWS_AT_ONCE", 3)
    monkeypatch.setattr(roles, "SINK_ROWS", 6)
    model = tiny.save_model(tmp_path / "model", architecture)
    source = tiny.write_code(
        tmp_path / "short", files=2, lines=3 if "min_context" in protocol else 9
    )
    project.score(run="r", model=model, source=source, **protocol)
    found = project.heads().table("head_roles")

    network, rows, sinks = tiny.load_network(model), defaultdict(list), {}
    texts = dict(project.rows("select token_id, token from tokens"))
    for target in hooked.seen_by_targets(project, "r"):
        scores, attention = eager_scores(network, target, texts)
        window = target["file_id"], target["position"] - target["context_length"]
        sinks[window] = attention[:, :, :6, 0].mean(-1) > 0.3
        for name, values in scores.items():
            rows[name] += [values] if texts[target["window"][-1]].strip() else []
    expected = {name: torch.stack(values).mean(0) for name, values in rows.items()}
    expected["output_norm"] /= expected["output_norm"].mean(1, keepdim=True)
    expected["sink_rate"] = torch.stack([*sinks.values()]).float().mean(0)
    assert set(found["rows"]) == {len(rows["entropy"])}
    for name, values in expected.items():
        assert values.max() > 0, name
        assert found[name].tolist() == pytest.approx(values.flatten().tolist(), abs=2e-4), name
        assert (found[f"{name}_low"] <= found[f"{name}_high"]).all()


def test_an_example_is_the_strongest_attention_of_its_file(project):
    project.score(run="r", files=1, min_context=4)
    found = project.heads().table("head_examples").set_index(["layer", "head"])
    network, links = tiny.load_network(project.flags["model"]), defaultdict(list)
    texts = dict(project.rows("select token_id, token from tokens"))
    for target in hooked.seen_by_targets(project, "r"):
        if texts[target["window"][-1]].strip():
            first = target["position"] - len(target["window"])
            row = eager_scores(network, target, texts)[1][:, :, -1]
            for layer, head, to in np.ndindex(*row.shape):
                link = (target["position"] - 1, first + to), float(row[layer, head, to])
                links[layer + 1, head] += [link] if to else []
    for head, example in found.iterrows():
        weights = dict(links[head])
        own = weights[example["from_position"], example["to_position"]]
        assert [own, max(weights.values())] == pytest.approx([example["weight"]] * 2, abs=1e-4)


def test_lines_and_brackets_of_tokens():
    tokens = ["f", "(", '")"', ",", "\n  x", "[", "é", "])", ";\n", "}", "{(", "y"]
    offsets, code = np.cumsum([0, *(len(token.encode()) for token in tokens)]), "".join(tokens)
    assert token_lines(code, offsets).tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 2]
    brackets = open_brackets(code, LANGUAGES["java"], offsets).tolist()
    assert brackets == [-1, -1, 1, 1, 1, 1, 5, 5, -1, -1, -1, 10]


def test_only_a_files_first_whole_windows_are_read(project, monkeypatch):
    monkeypatch.setattr(windows, "ENOUGH_TARGETS", 7)
    project.score(run="r", files=2, stride=3)
    project.ablate(each_head=True, fill="zero")
    first_nine = """
        select count(*), -sum(target_logprob) / ln(2) / sum(target_bytes) from (
            from predictions qualify position - min(position) over (partition by file_id) < 9
        )
    """
    intact = """
        select predictions, intact_bits_per_byte from ablation_effects
        where scope = 'all' and syntax = 'all' and heads = '1.0'
    """
    assert project.rows(intact)[0] == pytest.approx(project.rows(first_nine)[0])


def test_more_files_and_languages_add_up_and_share_one_set_of_clusters(project, other_project):
    for each in (project, other_project):
        each.score(run="r", lang=["go", "python"])
    project.heads(files=1, lang="go", clusters=2)
    project.heads(files=3)
    run = project.heads()
    assert "leading heads" in other_project.run("heads").stdout
    query = "select language, layer, head, rows, round(entropy, 6), cluster from head_roles"
    assert sorted(project.rows(query)) == sorted(other_project.rows(query))

    found, centres = run.table("head_roles"), run.table("head_clusters").set_index("cluster")
    means = found.groupby("cluster")[[*ROLES]].mean()  # At rest only if each has its nearest.
    assert len(centres) == 6 and np.allclose(means, centres[[*ROLES]], atol=1e-5)


def test_clusters_are_named_after_what_marks_them():
    kinds = {"null": (0, 0.9), "null 2": (0, 0.6), "induction": (3, 0.6), "diffuse": (0, 0.02)}
    points = np.repeat(np.eye(6)[[role for role, _ in kinds.values()]], [5, 5, 3, 30], axis=0)
    points *= np.repeat([score for _, score in kinds.values()], [5, 5, 3, 30])[:, None]
    points[-30:, 5] = 0.01  # It stands out, but is too little to name a cluster after.
    centres = clusters._find_centres(points, 6, seed=0)
    named = clusters._named(centres, points.mean(0), points.std(0).clip(min=0.001))
    assert {name: (np.argmax(c), round(max(c), 6)) for name, c in named.items()} == kinds


def test_unscored_files_are_refused(project):
    project.score(run="r")
    for tree in ("parts", "receipts"):
        shutil.rmtree(project.warehouse / tree / "r" / "scores")
    assert "has not scored its first 4 Python files" in project.refusal("heads")


def test_workers_give_the_same_roles_sweeps_and_derived_runs(project, other_project):
    threads = torch.get_num_threads()  # The worker is in this process, and sets them.
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=threads, processes=False, **addresses
    ) as cluster:
        for each, scheduler in [(project, cluster.scheduler_address), (other_project, None)]:
            each.score(run="r", files=2, predictions=4)
            each.ablate(scheduler=scheduler)
            each.ablate(heads="2.1", layers=3, name="d", scheduler=scheduler)
    for table in ("role_sums", "trial_sums", "predictions"):
        query = f"from stored_{table} order by all"
        assert project.rows(query) == other_project.rows(query) != []


def exit_layer(guesses, patience):
    layers = range(patience, len(guesses) + 1)
    return next((k for k in layers if len(set(guesses[k - patience : k])) == 1), len(guesses))


@pytest.mark.parametrize("stored_as", ["format 1", "today"])
def test_layer_accuracy_and_early_exit_equal_plain_loops(project, stored_as):
    shutil.unpack_archive(REPOSITORY / "tests/warehouse/format-1.zip", project.warehouse)
    if stored_as == "today":
        depthlens.runs_compact(warehouse=project.warehouse)
    targets = project.records("from predictions order by file_id")

    def assert_mean(row, name, measure):
        own = [
            t
            for t in targets
            if t["language"] == row["language"] and t["tier"] >= row["lowest_tier"]
        ]
        by_file = [np.mean([*map(measure, f)]) for _, f in groupby(own, lambda t: t["file_id"])]
        margin = stats.t.ppf(0.975, len(by_file) - 1) * stats.sem(by_file)
        assert row["predictions"] == len(own) and row[name] == pytest.approx(np.mean(by_file))
        highest = 1 if name == "top1" else 4
        assert row[f"{name}_high"] == pytest.approx(min(highest, np.mean(by_file) + margin), 1e-5)

    for view in ("layer_accuracy", "early_exit"):
        rows = project.records(f"from {view} join scopes using (scope)")
        assert len(rows) == 2 * 3 * 4
        for row in rows:

            def used(target, row=row):
                return row.get("layer") or exit_layer(target["layer_ids"], row["patience"])

            assert_mean(row, "top1", lambda t: t["layer_ids"][used(t) - 1] == t["target_id"])
            if view == "early_exit":
                assert_mean(row, "mean_layers", used)
