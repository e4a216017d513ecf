"""`complete` and `ngram complete`, against `generate`, NLTK and one token at a time."""

import random
import shutil
from collections import Counter

import completed
import hooked
import nltk
import numpy as np
import pandas as pd
import pytest
import tiny
import tokenizers
from greedy import generated

import depthlens
from depthlens.baselines.storage import NgramParts
from depthlens.completing.measures import compared, first_lines
from depthlens.job import storing
from depthlens.record import RunRecord
from inference.ngram import build
from ingest.tokens import Tokenizer
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun

UNITS = ["line", "statement", "block"]
BACKEND = tokenizers.Tokenizer.from_str(tiny.tokenizer_json())
LINE_BREAKS = {token: BACKEND.decode([token]).count("\n") for token in range(tiny.VOCABULARY)}
LINES = "select * exclude (run) from completions where unit = 'line' order by all"


class Heard(depthlens.Silent):
    text = ""

    def say(self, message):
        self.text += message + "\n"


def complete(project, function=depthlens.complete, **flags):
    """What it said."""
    heard = Heard()
    function(**flags, warehouse=project.warehouse, progress=heard)
    return heard.text


@pytest.fixture(scope="module")
def original(trained_model, tmp_path_factory):
    project = completed.project_in(tmp_path_factory.mktemp("completed"), trained_model)
    project.score(run="r")
    complete(project, unit=UNITS)
    return project


@pytest.fixture
def copy(project, original):
    shutil.copytree(original.warehouse, project.warehouse)
    project.flags = original.flags | {"run": "r"}
    return project


def stored(project, run="r", view="completions"):
    """Each with the tokens that it saw."""
    query = f"""
        select own.*, token_ids, content, start_token
        from {view} as own join files using (run, language, file_id) join runs using (run)
        where run = '{run}' order by unit, file_id, position
    """
    for row in project.records(query):
        opening = [] if row["start_token"] is None else [row["start_token"]]
        first = row["position"] - row["context_length"] + len(opening)
        yield row | {"context": [*opening, *row["token_ids"][first : row["position"]]]}


def assert_equal_to_generate(rows, network):
    assert rows
    for row in rows:
        limit, lines = row["token_limit"], row["lines"]
        ids, probabilities = generated(network, row["context"], limit, lines, LINE_BREAKS)
        assert row["generated_ids"] == ids
        if max(ids) < tiny.VOCABULARY:
            assert row["generated"] == "\n".join(BACKEND.decode(ids).split("\n")[:lines])
        assert row["mean_probability"] == pytest.approx(np.mean(probabilities), abs=1e-3)
        assert row["lowest_probability"] == pytest.approx(min(probabilities), abs=1e-3)
        breaks = sum(LINE_BREAKS.get(token, 0) for token in ids)
        assert row["reached_limit"] == (len(ids) == limit and breaks < lines and ids[-1] != 0)


def similarity(expected, generated):
    true, ours = ("\n".join(s.strip() for s in text.split("\n")) for text in (expected, generated))
    return pytest.approx(1 - nltk.edit_distance(true, ours) / max(len(true), len(ours), 1))


def test_every_unit_is_what_generate_writes(original, trained_model):
    rows = list(stored(original))
    assert set(UNITS) == {row["unit"] for row in rows}
    assert {(True, False), (False, False), (True, True)} <= {
        (row["exact"], row["only_punctuation"]) for row in rows
    }
    assert_equal_to_generate(rows[::7], tiny.load_network(trained_model))
    for row in rows:
        rest = BACKEND.decode(row["token_ids"][row["position"] :])
        assert row["expected"] == "\n".join(rest.split("\n")[: row["lines"]])
        assert row["edit_similarity"] == similarity(row["expected"], row["generated"])
        assert row["exact"] == (row["edit_similarity"] == 1)


def test_the_stored_predictions_bear_out_each_first_mistake(original):
    """Wherever the run had the same context, which it has at the start of every unit."""
    predictions = {(p["file_id"], p["position"]): p for p in original.records("from predictions")}
    seen = Counter()
    for row in stored(original):
        first = predictions[row["file_id"], row["position"]]
        assert first["context_length"] == row["context_length"]
        assert first["predicted_id"] == row["generated_ids"][0]
        if row["exact"]:
            assert row["wrong_position"] is None
        elif wrong := predictions.get((row["file_id"], row["wrong_position"])):
            right = row["wrong_position"] - row["position"]
            assert row["generated_ids"][:right] == row["token_ids"][row["position"] :][:right]
            assert row["generated_ids"][right] != wrong["target_id"]
            assert row["wrong_syntax"] == wrong["syntax"]
            if wrong["context_length"] == row["context_length"] + right:
                assert row["wrong_depth"] == wrong["depth"]
                assert row["wrong_probability"] == pytest.approx(wrong["probability"], abs=1e-3)
                seen[right > 0] += 1
    assert seen[True] and seen[False]


@pytest.mark.parametrize("seed", range(3))
def test_edit_similarity_counts_characters_as_nltk_does(seed):
    draw = random.Random(seed)
    for _ in range(50):
        texts = ["".join(draw.choices("abé∈😀 \t\n", k=draw.randrange(12))) for _ in range(2)]
        assert compared(*texts)["edit_similarity"] == similarity(*texts)


def test_measures_on_worked_examples():
    assert compared(" a {\n\tb }", "a { \r\n  b }") == {"exact": True, "edit_similarity": 1}
    assert compared("x ∈ é", "x  e") == {"exact": False, "edit_similarity": 0.6}
    assert compared("a b", "ab")["exact"] is False
    tokenizer = Tokenizer.from_json(tiny.tokenizer_json())
    half = [tokenizer.token_bytes.index(b"\xc3"), tiny.VOCABULARY + 1]
    assert first_lines(tokenizer, half, 1) == f"\ufffd<id {tiny.VOCABULARY + 1}>"


def test_an_ablated_run_writes_with_its_change(copy, trained_model):
    copy.ablate(run="r", heads="1.0,2.1,2.2", name="less")
    complete(copy, run="less", files=1)
    network, rows = tiny.load_network(trained_model), list(stored(copy, "less"))
    record = RunRecord.of(StoredRun(Warehouse(copy.warehouse), "less"))
    means = hooked.mean_outputs(network, record.mean_windows)
    with hooked.switched_off(network, [(1, 0), (2, 1), (2, 2)], means=means):
        assert_equal_to_generate(rows, network)
    with pytest.raises(AssertionError):
        assert_equal_to_generate(rows, network)


def test_a_model_without_room_gets_less_context_and_says_so(project, tiny_model):
    project.score(run="r", context=64, stride=4, predictions=50, files=1, bos="never")
    said = complete(project)
    assert "room for only 16 tokens of a line" in said
    assert "cut to 49 tokens. The run's own have at least 61" in said
    assert_equal_to_generate(list(stored(project)), tiny.load_network(tiny_model))


def test_whole_functions_with_and_without_units(project, tiny_model):
    for number, text in enumerate(["a = 1\nb = 2", "a", "a = 1\n\n\n", "a\nb\nc\n"]):
        (project.source / f"file{number}.py").write_text(text)
    project.score(run="r", min_context=1, bos="never")
    assert complete(project, unit=["line", "block"], max_tokens=5).count("Completing") == 2
    rows = list(stored(project))
    assert sorted(row["expected"] for row in rows) == ["b", "b = 2", "c"]
    assert_equal_to_generate(rows, tiny.load_network(tiny_model))
    assert "already holds" in complete(project, unit="block", max_tokens=5)


def test_a_stopped_job_resumes_on_workers_and_its_results_travel(
    original, project, other_project, scheduler, monkeypatch, tmp_path
):
    project.flags = original.flags
    run, add = project.score(run="r"), storing.ResultStore.add

    def add_and_stop(*arguments):
        add(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storing.ResultStore, "add", add_and_stop)
        complete(project)
    assert project.value("select count(distinct file_id) from completions") == 1
    said = complete(project, scheduler=scheduler)
    assert "each line among 180 predictions into run r, on Dask workers" in said
    packed = depthlens.runs_export(run, tmp_path / "r.zip")
    depthlens.runs_import(packed, as_name="theirs", warehouse=other_project.warehouse)
    tables = (depthlens.sql(LINES, warehouse=p.warehouse) for p in (original, other_project))
    pd.testing.assert_frame_equal(*tables, atol=1e-4)


def test_another_limit_replaces_that_unit_alone(copy):
    result = copy.run("complete", "--max-tokens=2")
    assert "replaces the stored lines of Python" in result.stderr
    assert "statement" in result.stdout
    limits = dict(copy.rows("select distinct unit, token_limit from completions"))
    assert limits == {"line": 2, "statement": 41, "block": 41}
    assert copy.value("select min(too_long) from completion_accuracy where unit = 'line'") > 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["complete", "--unit=word"], "one of line, statement, block"),
        (["complete", "--max-tokens=0"], "--max-tokens must be from 1"),
        (["complete", "--lang=go"], "has no Go"),
        (["ngram", "complete"], "depthlens ngram fit --run"),
    ],
)
def test_refusals_name_their_cause(original, arguments, cause):
    assert cause in original.refusal(*arguments)


def test_baselines_write_their_likeliest_tokens_for_the_same_units(copy):
    run = depthlens.run("r", warehouse=copy.warehouse)
    depthlens.ngram_fit(run=run, smoothing=["cache", "kneser-ney", "mle"], order=3)
    assert "baseline 'x'. It has: " in copy.refusal("ngram", "complete", "--baseline=x")
    assert "cache-3" in copy.run("ngram", "complete").stdout
    parts = NgramParts.current(StoredRun(Warehouse(copy.warehouse), "r"), "python")
    models = {name: build(parts.counts(), each) for name, each in parts.tuned_baselines().items()}
    rows = list(stored(copy, view="ngram_completions"))
    assert len(rows) == 3 * copy.value("select count(*) from completions")
    for row in rows[::7]:
        text, lines = row["context"][1:], row["expected"].count("\n") + 1
        ids = []
        while len(ids) < row["token_limit"] and sum(map(LINE_BREAKS.get, ids)) < lines:
            ids.append(int(models[row["baseline"]].distribution(text + ids).argmax()))
        assert row["generated_ids"] == ids
        assert row["edit_similarity"] == similarity(row["expected"], row["generated"])
    assert any(row["exact"] for row in rows)


def test_baselines_follow_the_models_units_and_keep_off_newer_files(copy, tmp_path):
    def count(view):
        return copy.value(f"select count(*) from {view} where unit = 'line'")

    run = depthlens.run("r", warehouse=copy.warehouse)
    depthlens.ngram_fit(run=run, order=2)
    complete(copy, depthlens.ngram_complete)
    parts = sorted(copy.warehouse.glob("parts/r/ngram_completions/*"))
    complete(copy, depthlens.ngram_complete)
    assert sorted(copy.warehouse.glob("parts/r/ngram_completions/*")) == parts

    before = count("ngram_completions")
    copy.score(files=4)  # The baseline has learnt from the fourth.
    complete(copy, max_tokens=9)
    assert count("ngram_completions") == 0
    assert "newer than the baselines" in complete(copy, depthlens.ngram_complete)
    assert count("ngram_completions") == before < count("completions")
    depthlens.ngram_fit(run=run, order=2)
    assert count("ngram_completions") == 0
