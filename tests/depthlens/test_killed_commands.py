"""Repeating any command finishes it, and leaves nothing of the one that was killed."""

import os
import subprocess
import sys

import pytest
import tiny

import depthlens
from depthlens.baselines.storage import NgramParts
from warehouse import staging


class Killed(BaseException):
    pass


def kill(*arguments, **keywords):
    raise Killed


@pytest.fixture
def killed(monkeypatch):
    """Runs a call up to a function, in the name of a process that is gone, with no clean-up."""
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as gone:
        pass

    def run(call, at):
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(staging, "os", Overridden(os, getpid=lambda: gone.pid))
            patch.setattr(staging, "shutil", Overridden(staging.shutil, rmtree=keep))
            patch.setattr(at, kill)
            call()

    return run


def keep(*arguments, **keywords):
    pass


class Overridden:
    def __init__(self, module, **names):
        vars(self).update(vars(module) | names)


def leftovers(folder):
    return list(folder.rglob(f"{staging.PREFIX}*-*-*"))


@pytest.mark.parametrize(
    ("command", "at"),
    [
        ("snapshot", "warehouse.staging.sync"),
        ("runs_export", "warehouse.staging.sync"),
        ("lens_fit", "warehouse.staging.sync"),
        ("export", "pathlib.Path.replace"),
        ("infer", "warehouse.staging.sync"),
    ],
)
def test_a_repeat_finishes_the_command_and_clears_up(project, tmp_path, killed, command, at):
    run, out = project.score(files=2), tmp_path / "out"
    call = {
        "snapshot": lambda: depthlens.snapshot(out, run=run),
        "runs_export": lambda: depthlens.runs_export(run, out),
        "export": lambda: depthlens.export(out, run=run),
        "lens_fit": lambda: depthlens.lens_fit(
            model=project.flags["model"], out=out, steps=0, tokens=100, lang="go"
        ),
        "infer": lambda: project.score().warehouse,
    }[command]
    killed(call, at)
    assert leftovers(tmp_path)
    assert call().exists()
    assert leftovers(tmp_path) == []


def test_a_repeat_finishes_a_delete(project, monkeypatch):
    project.score(run="r", files=1)
    with monkeypatch.context() as patch:
        patch.setattr(staging, "shutil", Overridden(staging.shutil, rmtree=keep))
        depthlens.runs_delete("r", warehouse=project.warehouse)
    assert list(project.warehouse.rglob("predictions.parquet"))
    monkeypatch.setattr(staging, "_is_running", lambda _: False)
    depthlens.runs_delete("r", warehouse=project.warehouse)
    assert {file.name for file in project.warehouse.rglob("*.parquet")} == {"lens_cards.parquet"}


def test_a_living_jobs_scratch_folder_is_left_alone(tmp_path):
    with staging.scratch_folder(tmp_path) as folder:
        assert staging.sweep(tmp_path) == [] and folder.exists()


@pytest.mark.parametrize("published", [0, 2, 4, 5])
def test_a_killed_refit_loses_no_baseline(project, monkeypatch, published):
    tiny.write_code(project.source, files=20)
    run = project.score(files=2)
    depthlens.ngram_fit(run=run, smoothing="laplace", order=[2, 3])
    before, calls, publish = run.table("ngram_accuracy"), [], NgramParts.publish

    def publish_some(*arguments):
        if len(calls) == published:
            raise Killed
        calls.append(publish(*arguments))

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(NgramParts, "publish", publish_some)
        depthlens.ngram_fit(run=run, tokens=500)
    assert run.table("ngram_accuracy").equals(before)

    done = set(project.warehouse.glob("parts/*/baselines/*"))
    depthlens.ngram_fit(run=run, tokens=500)
    baselines = run.table("ngram_baselines")
    assert list(baselines["baseline"]) == ["kneser-ney-5", "laplace-2", "laplace-3"]
    assert baselines["training_tokens"].nunique() == 1 and baselines["training_tokens"][0] < 1000
    kept = set(project.warehouse.glob("parts/*/baselines/*"))
    assert len(kept) == 3 and len(kept & done) == max(0, published - 2)
