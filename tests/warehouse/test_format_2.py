"""A warehouse as format 2 wrote it, which every later version must open whole.

It has every kind of part, from a tiny random model on the bundled sample.
"""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import depthlens


@pytest.fixture
def old(project):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), project.warehouse)
    return project


def test_every_stored_row_comes_back(old):
    assert depthlens.runs_check(warehouse=old.warehouse) == []
    files = sorted(old.warehouse.glob("parts/*/*/*/*.parquet"))
    assert {"completions", "role_sums", "trial_sums", "token_sums"} <= {file.stem for file in files}
    for table in {file.stem for file in files}:
        stored = [pq.read_table(file) for file in files if file.stem == table]
        # A run is called what its folder is, whatever its rows say.
        stored = [part.select([n for n in part.column_names if n != "run"]) for part in stored]
        expected = [str(tuple(row.values())) for part in stored for row in part.to_pylist()]
        columns = ", ".join(f'"{name}"' for name in stored[0].column_names)
        found = old.rows(f"select {columns} from stored_{table}")
        assert sorted(map(str, found)) == sorted(expected), table


def test_its_views_answer(old):
    for view in ("series_metrics", "head_roles", "ablation_curves", "ngram_completion_accuracy"):
        assert old.value(f"select count(*) from {view}"), view
