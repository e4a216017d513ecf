"""A warehouse as format 1 wrote it, which every later version must open whole.

It holds a tiny random model's run on the bundled sample, with a lens card and a baseline.
`format-1-views.json.gz` has what that release's own views answered on it.
"""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import tiny

import depthlens
from depthlens.record import RunRecord
from depthlens.study import load_study
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun
from warehouse.views import views

ANSWERS = json.loads(
    gzip.decompress(Path(__file__).with_name("format-1-views.json.gz").read_bytes())
)


@pytest.fixture
def old(project):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), project.warehouse)
    return project


def test_every_stored_prediction_comes_back(old):
    files = sorted(old.warehouse.glob("parts/format-1/scores/*/predictions.parquet"))
    stored = pq.read_table(files).sort_by([("file_id", "ascending"), ("position", "ascending")])
    columns = ", ".join(stored.column_names)
    found = old.rows(f"select {columns} from predictions order by file_id, position")
    assert len(found) == 240 and found == [tuple(row.values()) for row in stored.to_pylist()]


def test_the_views_answer(old):
    assert old.rows("select run, layers, languages, finished from runs") == [
        ("format-1", 4, ["go", "python"], True)
    ]
    counts = {name: old.value(f"select count(*) from {name}") for name in views()}
    expected = {"files": 10, "skipped_files": 2, "accuracy": 6, "layer_predictions": 960}
    expected |= {"null_attention_by_head": 32, "lens_cards": 6, "ngram_predictions": 240}
    assert expected.items() <= counts.items()


def test_the_commands_work_on_it(old):
    assert old.run("runs", "check").exit_code == 0
    assert "Top-1" in old.run("runs", "show").stdout
    assert old.run("ngram", "suggest", "--lang=go", "--order=2", "func").exit_code == 0
    assert old.run("ngram", "fit", "--order=1").exit_code == 0
    assert old.value("select count(distinct baseline) from ngram_accuracy") == 2


def assert_answers_as_released(project):
    with depthlens.connect(project.warehouse) as connection:
        for view, released in ANSWERS.items():
            width = len(released["columns"])
            assert connection.table(view).columns[:width] == released["columns"]
            result = connection.table(view).select(*(f'"{c}"' for c in released["columns"]))
            assert list(map(str, result.types)) == released["types"], view
            rows = json.loads(json.dumps(result.order("all").fetchall(), default=str))
            assert len(rows) == len(released["rows"]), view
            for row, expected in zip(rows, released["rows"], strict=True):
                if view == "ngram_comparison":  # Its last two are a lead's ends, now held.
                    expected[-2:] = [end and min(1.0, max(-1.0, end)) for end in expected[-2:]]
                near = [pytest.approx(x, 1e-9, 1e-9) if type(x) is float else x for x in expected]
                assert row == near, view


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_views_give_the_released_rows_and_reading_writes_nothing(old):
    before = everything(old.warehouse)
    assert_answers_as_released(old)
    assert depthlens.runs_check(warehouse=old.warehouse) == []
    assert everything(old.warehouse) == before


def test_compacting_and_moving_it_change_no_row(old, other_project, tmp_path):
    depthlens.runs_export("format-1", tmp_path / "old.zip", warehouse=old.warehouse)
    depthlens.runs_import(tmp_path / "old.zip", warehouse=other_project.warehouse)
    assert_answers_as_released(other_project)
    depthlens.runs_compact(warehouse=old.warehouse)
    assert len(list(old.warehouse.glob("parts/format-1/scores/*/file_sums.parquet"))) == 2
    assert_answers_as_released(old)


def test_default_names_are_those_of_the_release():
    assert load_study().settings.run_name("sample") == "smollm2-135m-sample-stride256-d02f98"
    thesis = load_study("thesis", min_context=1024, bos="never", column=[], keep_comments=False)
    assert (
        thesis.settings.run_name("bigcode/the-stack")
        == "codegpt-multilingual-the-stack-stride1-6dd6f4"
    )


def test_it_resumes_under_its_default_name_and_without_a_start_token(old, tiny_model):
    """The tiny model's tokenizer adds one, which a new run would use."""
    folder = old.warehouse / "parts" / "format-1"
    stored = json.loads((folder / "settings.json").read_text()) | {"model": str(tiny_model)}
    (folder / "settings.json").write_text(json.dumps(stored))
    name = RunRecord.of(StoredRun(Warehouse(old.warehouse), "format-1")).settings.run_name("sample")
    folder.rename(folder.with_name(name))
    flags = {key: stored[key] for key in ("lens", "context", "predictions", "stride")}
    before = old.rows("from predictions order by all")

    assert "goes on without" in old.infer(source="sample", files=3, **flags).stderr
    assert old.rows("select run, start_token, files_scored from runs") == [(name, None, 5)]
    assert all(row in old.rows("from predictions") for row in before[::20])
    fresh = old.score(source="sample", files=3, run="fresh", bos="never", **flags)
    query = "select file_id, position, target_logprob from predictions where language = 'python'"
    resumed, again = (old.rows(f"{query} and run = '{r}' order by all") for r in (name, fresh.name))
    assert resumed == [(*place, pytest.approx(logprob, abs=1e-4)) for *place, logprob in again]


@pytest.mark.parametrize("lost", ["record", "draws", "draws/go.0001", "training"])
def test_a_folder_lost_from_it_is_noticed_without_receipts(old, lost):
    shutil.rmtree(old.warehouse / "parts" / "format-1" / lost)
    with pytest.raises(depthlens.Error, match=r"The part .* (is missing|has lost)"):
        depthlens.sql("from ngram_comparison", warehouse=old.warehouse)


def test_it_goes_on_with_files_as_its_units(old, tmp_path):
    for name in "ab":
        tiny.write_code(tmp_path / "clones" / name, 1, suffixes=("kt",), lines=12 + (name == "b"))
        subprocess.run(["git", "init", "-q", tmp_path / "clones" / name], check=True)
    flags = {"lens": "auto", "context": 32, "predictions": 60, "lang": "kotlin"}
    for name, repositories in {"format-1": 0, "new": 2}.items():
        files = old.score(run=name, source=tmp_path / "clones", **flags).table(
            "files", lang="kotlin"
        )
        assert (len(files), files["repository"].nunique()) == (2, repositories)
