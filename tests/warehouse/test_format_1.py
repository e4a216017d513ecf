"""A warehouse as format 1 wrote it, which every later version must open whole.

It holds a tiny random model's run on the bundled sample, with a lens card and a baseline.
"""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from warehouse.views import views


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
