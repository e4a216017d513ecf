"""Scoring, extending, killing, copying, merging, damaging and repairing, in any order."""

import random
import shutil
from contextlib import contextmanager, suppress

import duckdb
import pytest
import tiny
from projects import Project

import depthlens
from depthlens.job import storing
from warehouse import compaction
from warehouse.shelves import Shelf

FILES, STEPS = 10, 14
BY_FILE = """
    select file_id, count(*), round(-sum(target_logprob), 3) from predictions group by all
"""
OTHER_COUNTS = [
    "select file_id, predictions, round(loss, 3) from file_accuracy where scope = 'all'",
    "select file_id from files",
    "select 20 * count(*) from file_units",
    "select coalesce(sum(predictions), 0) from runs",
    "select coalesce(sum(predictions), 0) from depth_histogram",
]


class Killed(BaseException):
    pass


@contextmanager
def killed_at(step):
    """From that step on, nothing more reaches the disk."""
    left = [step]

    def counted(method):
        def call(*arguments, **keywords):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return method(*arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for name in ("place", "_write_receipt", "remove"):
            patch.setattr(Shelf, name, counted(getattr(Shelf, name)))
        yield


@pytest.fixture(scope="module")
def reference(tmp_path_factory, tiny_model):
    project = Project(tmp_path_factory.mktemp("reference"), tiny_model)
    tiny.write_code(project.source, files=FILES)
    project.flags["run"] = "r"
    project.score()
    return project


def damage(warehouse, draw):
    paths = sorted(warehouse.glob("parts/r/**/*"))
    if not paths:
        return
    path = draw.choice(paths)
    if path.is_dir():
        copy = path.with_name(f"{path.name} {draw.random()}")
        shutil.rmtree(path) if draw.random() < 0.7 else shutil.copytree(path, copy)
    elif draw.random() < 0.3:
        path.unlink()
    else:
        content = bytearray(path.read_bytes())
        content[draw.randrange(len(content))] ^= 1 << draw.randrange(8)
        path.write_bytes(content)


def take_step(ours, theirs, draw):
    """Returns its name. A command may refuse, as after damage."""
    step = draw.choice(["score", "kill", "kill", "merge", "import", "damage", "repair", "compact"])
    with suppress(depthlens.Error):
        if step == "score":
            ours.score(files=draw.randint(1, FILES))
        elif step == "kill":
            with killed_at(draw.randrange(16)):
                ours.score(files=draw.randint(1, FILES))
        elif step == "merge" and theirs.warehouse.exists():
            shutil.copytree(theirs.warehouse, ours.warehouse, dirs_exist_ok=True)
        elif step == "import":
            with killed_at(draw.randrange(20)):
                depthlens.runs_import(theirs.warehouse, warehouse=ours.warehouse)
        elif step == "damage":
            damage(ours.warehouse, draw)
        elif step == "repair":
            depthlens.runs_check(set_aside=True, warehouse=ours.warehouse)
        elif step == "compact":
            with killed_at(draw.randrange(40)):
                depthlens.runs_compact(warehouse=ours.warehouse)
    return step


def counted_files(project):
    """Each file's count and loss, once every view agrees on them. None for a refusal."""
    try:
        rows, sums, files, *totals = (sorted(project.rows(q)) for q in [BY_FILE, *OTHER_COUNTS])
    except duckdb.Error as error:
        assert "The part " in str(error)
        return None
    assert sums == rows and files == [row[:1] for row in rows]
    assert totals == [[(20 * len(rows),)]] * 3
    return set(rows)


@pytest.mark.filterwarnings("ignore:There is no warehouse")
@pytest.mark.parametrize("seed", range(4))
def test_each_file_counts_once_or_the_query_is_refused(reference, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(storing, "PUBLISH_SECONDS", 0)
    monkeypatch.setattr(compaction, "MERGED_AT", 3)
    right, draw, history = counted_files(reference), random.Random(seed), []
    copies = [Project(tmp_path / name, None) for name in "ab"]
    known = {project: set() for project in copies}
    for project in copies:
        project.flags = reference.flags
    for _ in range(STEPS):
        ours, theirs = draw.sample(copies, 2)
        history.append(step := take_step(ours, theirs, draw))
        found = counted_files(ours)
        assert found is not None or "damage" in history, history
        if found is not None:
            assert found <= right, history
            assert step == "repair" or found >= known[ours], history  # No file goes in silence.
        if found is not None or step == "repair":
            known[ours] = found or set()
    for project in copies:
        depthlens.runs_check(set_aside=True, warehouse=project.warehouse)
        project.score()
        assert counted_files(project) == right, history
