"""Whatever stops a job, no finished file is lost or doubled, and resuming gives the same rows."""

import errno
import os
import random
import signal
import time

import pyarrow.parquet as pq
import pytest
import tiny

import depthlens
from depthlens.job import storing
from ingest import IngestError
from ingest.sources.folder import FolderSource
from warehouse.layout import Warehouse
from warehouse.preparing import prepare
from warehouse.runs import StoredRun

# Each file becomes a part, and takes long enough for a signal to land in mid-job.
SLOW = """
import time
from depthlens.job import storing
storing.PUBLISH_SECONDS = 0
add = storing.ResultStore.add
storing.ResultStore.add = lambda *arguments: (add(*arguments), time.sleep(0.02))
"""
# Sends itself a signal once two files are finished and none is published.
SIGNAL_AFTER_TWO = """
import itertools, os
from depthlens.job import storing
add, count = storing.ResultStore.add, itertools.count(1)
def add_then_signal(*arguments):
    add(*arguments)
    if next(count) == 2:
        os.kill(os.getpid(), {signal})
storing.ResultStore.add = add_then_signal
"""
WHOLE_FILES = """
    select (select count(*) from files), (select count(*) / 20 from predictions),
        (select count(*) / 16 from stored_heads)
"""


@pytest.fixture
def uninterrupted(other_project):
    other_project.infer()
    return other_project.results()


def score_parts(project):
    return sorted(project.warehouse.glob("parts/[!+]*/scores/*"))


def test_kill_9_at_random_moments(project, other_project):
    for each in (project, other_project):
        tiny.write_code(each.source, files=60)
    for delay in random.Random(0).sample(range(150), 2):
        parts, job = len(score_parts(project)), project.fork(SLOW)
        while len(score_parts(project)) == parts and job.poll() is None:
            time.sleep(0.005)
        time.sleep(delay / 1000)
        job.kill()
        job.communicate()
        [counts] = project.rows(WHOLE_FILES)
        assert len(set(counts)) == 1 and parts < counts[0] < 60
    assert project.value("select finished from runs") is False
    project.infer()
    other_project.infer()
    assert project.results() == other_project.results()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stores_the_finished_files(project, uninterrupted, number):
    job = project.fork(SIGNAL_AFTER_TWO.format(signal=int(number)))
    _, errors = job.communicate()
    assert job.returncode == 128 + number and "Traceback" not in errors and "repeat" in errors
    assert project.rows(WHOLE_FILES) == [(2, 2, 2)]
    project.infer()
    assert project.results() == uninterrupted


def test_twin_jobs_another_language_and_a_notebook_all_finish(project, other_project):
    prepare(Warehouse(project.warehouse))
    notebook = depthlens.connect(project.warehouse)
    jobs = [project.fork(SLOW, lang=language) for language in ("python", "python", "go")]
    while any(job.poll() is None for job in jobs):
        assert notebook.sql("select count(*) % 20 from predictions").fetchall() == [(0,)]
        time.sleep(0.2)
    assert [job.returncode for job in jobs] == [0, 0, 0], [job.communicate() for job in jobs]
    assert notebook.sql("select count(*) from predictions").fetchall() == [(160,)]
    other_project.infer(lang=None)
    assert project.results() == other_project.results()


def test_a_full_disk_loses_nothing_that_was_stored(project, uninterrupted, monkeypatch):
    write = pq.ParquetWriter.write_table

    def write_until_full(writer, rows):
        if len(score_parts(project)) == 2 and "head" in rows.column_names:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(writer, rows)

    with monkeypatch.context() as patch:
        patch.setattr(storing, "PUBLISH_SECONDS", 0)
        patch.setattr(pq.ParquetWriter, "write_table", write_until_full)
        assert "No space left" in project.refusal()
    assert project.rows(WHOLE_FILES) == [(2, 2, 2)]
    assert not list(project.warehouse.glob("staging/*"))
    project.infer()
    assert project.results() == uninterrupted


def test_a_stream_that_breaks_never_gives_a_smaller_draw(project, uninterrupted, monkeypatch):
    read = FolderSource.read

    def broken(*arguments):
        yield next(read(*arguments))
        raise IngestError("The stream broke.")

    with monkeypatch.context() as patch:
        patch.setattr(FolderSource, "read", broken)
        assert "broke" in project.refusal()
    assert project.value("select count(*) from runs") == 0
    project.infer()
    assert project.results() == uninterrupted


def test_a_source_edited_between_stop_and_resume(project, uninterrupted, monkeypatch):
    monkeypatch.setattr(storing, "PUBLISH_SECONDS", 0)
    project.infer()
    StoredRun.find(Warehouse(project.warehouse), None).remove(score_parts(project)[1:])
    (project.source / "file0.py").unlink()
    for name in ("file1.py", "file2.py", "new.py"):
        (project.source / name).write_text(tiny.program(name), encoding="utf-8")
    assert "source has changed" in project.infer().stderr
    assert project.results() == uninterrupted
    project.infer(files=100)
    paths = [path for (path,) in project.rows("select path from files order by path")]
    assert paths == ["file0.py", "file1.py", "file2.py", "file3.py", "new.py"]


def test_a_moved_warehouse_resumes_with_its_own_copy_of_the_lens(project, tmp_path, monkeypatch):
    project.infer(lens="auto", files=2)
    project.warehouse = project.warehouse.rename(tmp_path / "it's [2] *é=1")
    monkeypatch.setenv("DEPTHLENS_CACHE", str(tmp_path / "empty"))
    assert "Fitting" not in project.infer(lens="auto").stderr
    assert project.rows(WHOLE_FILES) == [(4, 4, 4)]


def test_a_read_only_warehouse_answers_and_refuses_new_work(project, uninterrupted):
    project.infer()
    for path in [project.warehouse, *project.warehouse.rglob("*")]:
        path.chmod(path.stat().st_mode & ~0o222)
    # Root ignores permissions until it drops its capabilities.
    launcher = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    repeat, more = (project.start(launcher=launcher, lang=name) for name in ("python", "go"))
    assert "Top-1" in repeat.communicate()[0] and repeat.returncode == 0
    errors = more.communicate()[1]
    assert more.returncode == 1 and errors.count("\n") == 1 and "Permission denied" in errors
    assert project.results() == uninterrupted


@pytest.mark.parametrize("stored", ["scores/*/predictions", "draws/*/drawn_files", "record/*/runs"])
def test_a_cut_part_is_named_set_aside_and_computed_again(project, uninterrupted, stored):
    project.infer()
    [file] = project.warehouse.glob(f"parts/[!+]*/{stored}.parquet")
    file.write_bytes(file.read_bytes()[:100])
    assert str(file.parent) in project.refusal()
    assert project.run("runs", "check").exit_code == 1
    assert str(file.parent) in project.run("runs", "check", "--set-aside").stderr
    project.infer()
    assert project.results() == uninterrupted
    assert project.value("select finished from runs") is True
    assert len(list(project.warehouse.glob("damaged/*"))) == 1


def test_a_flipped_bit_fails_the_check(project):
    project.infer()
    assert project.run("runs", "check").exit_code == 0
    file = score_parts(project)[0] / "predictions.parquet"
    content = bytearray(file.read_bytes())
    content[len(content) // 3] ^= 1
    file.write_bytes(content)
    assert "predictions.parquet fails its checksum" in project.run("runs", "check").stdout


def test_a_run_that_is_being_written_cannot_be_deleted(project):
    project.infer(run="busy")
    with StoredRun(Warehouse(project.warehouse), "busy").writing(["python"], print):
        assert "A job is writing" in project.refusal("runs", "delete", "busy", "--yes")


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "warehouse.json").write_text('{"format": 99}')
    with pytest.raises(depthlens.Error, match=r"format 99.*Upgrade depthlens"):
        depthlens.connect(tmp_path)


def test_a_folder_with_files_of_the_same_names_is_left_alone(project):
    (project.warehouse / "staging" / "mine").mkdir(parents=True)
    assert "is not a warehouse" in project.refusal()
    assert [path.name for path in project.warehouse.rglob("*")] == ["staging", "mine"]


def test_the_first_of_two_draws_is_zeroed_and_drawn_again(project, uninterrupted):
    project.infer(files=2)
    [file] = project.warehouse.glob("parts/*/draws/*/drawn_files.parquet")
    project.infer()
    file.write_bytes(bytes(file.stat().st_size))
    assert str(file.parent) in project.refusal()
    project.run("runs", "check", "--set-aside")
    project.infer()
    assert project.results() == uninterrupted
    assert project.value("select progress from runs") == 1


def test_a_finished_run_does_not_read_its_source_for_the_languages_it_lacked(project, monkeypatch):
    project.infer(lang=None)
    with monkeypatch.context() as patch:
        patch.setattr(FolderSource, "read", None)
        assert "already holds" in project.infer(lang=None).stderr
    tiny.write_code(project.source, suffixes=("jl",))
    project.infer(lang=None)
    assert project.value("select languages from runs") == ["go", "julia", "python"]
