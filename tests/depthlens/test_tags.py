"""`--tag`, and slicing by it."""

import json
import subprocess

import pandas as pd
import pytest
import tiny

import depthlens
from warehouse.views import views

PATHS = [
    "a_test.py",
    "tests/a.py",
    "tests/unit/b.py",
    "src/tests/c.py",
    "src/d_test.py",
    "é [1].py",
]
GLOBS = ["*_test.py", "tests", "tests/", "/tests", "tests/**", "src/*.py", "é*", "[ab].py", "* *"]


@pytest.fixture
def nested(project, tmp_path):
    project.flags["source"] = tmp_path / "nested"
    for path in PATHS:
        (tmp_path / "nested" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "nested" / path).write_text(tiny.program(path), encoding="utf-8")
    return project


def tagged(run):
    rows = run.table("file_tags").merge(run.table("files"))
    return {tag: sorted(group["path"]) for tag, group in rows.groupby("tag")}


def test_a_glob_matches_what_git_would_ignore(nested, tmp_path):
    found = tagged(nested.score(tag={glob: glob for glob in GLOBS}))
    subprocess.run(["git", "init", "-q", tmp_path / "git"], check=True)
    for glob in GLOBS:
        (tmp_path / "git" / ".gitignore").write_text(glob, encoding="utf-8")
        command = ["git", "-c", "core.excludesFile=", "-c", "core.quotePath=false", "check-ignore"]
        ignored = subprocess.check_output([*command, *PATHS], cwd=tmp_path / "git", text=True)
        assert found[glob] == sorted(ignored.splitlines())


def test_tags_change_without_inference_and_reach_files_drawn_later(nested):
    nested.score(files=1, tag=["test=tests/", "test=!unit/", "all=*"])
    assert tagged(nested.score()) == {
        "all": sorted(PATHS),
        "test": ["src/tests/c.py", "tests/a.py"],
    }
    assert "already holds" in nested.infer(tag="test=*_test.py").stderr
    run = depthlens.run(warehouse=nested.warehouse)
    assert tagged(run) == {"all": sorted(PATHS), "test": ["a_test.py", "src/d_test.py"]}


def test_a_slice_by_tag_equals_a_run_on_those_files_alone(nested, other_project):
    whole = nested.score(tag="src=/src", run="r")
    alone = other_project.score(source=nested.flags["source"] / "src", run="r")
    by_tag = whole.table("tag_accuracy").drop(columns="tag")
    pd.testing.assert_frame_equal(by_tag, alone.table("accuracy"))
    about_the_source = {"runs", "run_languages", "latest_draws", "files", "skipped_files"}
    about_the_source.add("lens_cards")
    for view in views().keys() - about_the_source - {"file_tags", "run_tags", "tag_accuracy"}:
        if not view.startswith("ngram_overlap"):
            sliced, expected = whole.table(view, tag="src"), alone.table(view)
            if "position" in sliced and len(sliced):
                order = [key for key in ("file_id", "position", "layer") if key in sliced]
                sliced, expected = (
                    f.sort_values(order, ignore_index=True) for f in (sliced, expected)
                )
            pd.testing.assert_frame_equal(sliced, expected, obj=view)


def test_a_tables_column_gives_tags(project, tmp_path):
    rows = [{"code": tiny.program(n), "path": f"{n}.py", "level": "ab"[n > 0]} for n in range(3)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run = project.score(source=tmp_path / "t.jsonl", column={"tag": "level"})
    assert tagged(run) == {"a": ["0.py"], "b": ["1.py", "2.py"]}
    with pytest.raises(depthlens.Error, match=r"no tag 'c'\. It has: a, b"):
        run.table("accuracy", tag="c")


@pytest.mark.parametrize(
    ("tag", "message"),
    [("t=#notes", "not a pattern"), ("t=a\\", "not a pattern"), ("t", "NAME=GLOB")],
)
def test_a_tag_that_can_match_nothing_is_refused_before_any_work(project, tag, message):
    assert message in project.refusal(tag=tag)
    assert not project.warehouse.exists()
