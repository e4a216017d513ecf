"""A long job leaves few parts, and its stored sums equal those of its predictions."""

import shutil

import pandas as pd
import pytest
import tiny

import depthlens
from depthlens.job import storing
from warehouse import compaction

SUMMARIES = ["accuracy", "calibration", "lexeme_accuracy", "depth_histogram", "null_spread"]
SUMMARIES += ["null_correlations", "token_rankings", "token_confusions", "null_attention_by_token"]


@pytest.fixture
def long_job(project, monkeypatch):
    monkeypatch.setattr(storing, "PUBLISH_SECONDS", 0)
    tiny.write_code(project.source, files=30)
    return project


def parts(project):
    return list(project.warehouse.glob("parts/*/scores/*"))


def test_many_publishes_leave_few_parts_and_the_same_rows(long_job, other_project, monkeypatch):
    long_job.score()
    assert 8 < len(parts(long_job)) < 2 * compaction.MERGED_AT
    monkeypatch.undo()
    other_project.score(source=long_job.source)
    assert long_job.results() == other_project.results()
    depthlens.runs_compact(warehouse=long_job.warehouse)
    assert len(parts(long_job)) == 1
    assert long_job.results() == other_project.results()


def test_a_merge_leaves_the_files_that_a_running_query_has_listed(long_job):
    long_job.score(files=compaction.MERGED_AT - 1)
    listed = parts(long_job)
    long_job.score(files=compaction.MERGED_AT + 1)
    assert len(parts(long_job)) == compaction.MERGED_AT + 2
    assert all(part.exists() for part in listed)


def test_summaries_count_a_file_once_where_parts_overlap(long_job, other_project):
    long_job.score(files=5, run="r")
    depthlens.runs_compact(warehouse=long_job.warehouse)
    other_project.score(source=long_job.source, files=2, run="r")
    shutil.copytree(other_project.warehouse, long_job.warehouse, dirs_exist_ok=True)
    other_project.score(source=long_job.source, files=5, run="r")
    merged, clean = (depthlens.run(warehouse=p.warehouse) for p in (long_job, other_project))
    assert len(merged.table("predictions")) == 100
    for view in SUMMARIES:
        assert len(clean.table(view)), view
        pd.testing.assert_frame_equal(merged.table(view), clean.table(view), obj=view)


def test_summaries_read_no_predictions(project):
    project.flags["predictions"] = 200
    run = project.score()
    next(project.warehouse.rglob("predictions.parquet")).write_bytes(b"cut")
    for view in SUMMARIES:
        assert len(run.table(view))
    with pytest.raises(depthlens.Error, match=r"predictions\.parquet"):
        run.table("accuracy", excluded_characters=";")


def test_a_merge_does_not_vouch_for_a_damaged_part(long_job):
    long_job.score(files=3)
    file = next(long_job.warehouse.rglob("heads.parquet"))
    file.write_bytes(file.read_bytes().replace(b"python", b"pythoN"))
    with pytest.raises(depthlens.Error, match="fails its checksum"):
        depthlens.runs_compact(warehouse=long_job.warehouse)
    assert len(parts(long_job)) == 3
