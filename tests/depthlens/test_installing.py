"""The Makefile's arguments, and the wheel away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.request import HTTPCookieProcessor, build_opener

import pytest

REPOSITORY = Path(__file__).parents[2]


def make_infer(tmp_path, *variables, **environment):
    """What `make infer` would hand to depthlens: the locale, then the arguments."""
    spy = tmp_path / "spy.py"
    spy.write_text("import json, os, sys; print(json.dumps([os.environ['LANG'], *sys.argv[2:]]))")
    command = ["make", "-o", "install", "infer", f"DEPTHLENS={sys.executable} {spy}", *variables]
    clean = {"PATH": os.environ["PATH"], "LANG": "en_GB.UTF-8", **environment}
    return json.loads(subprocess.check_output(command, cwd=REPOSITORY, env=clean))


def test_lang_is_a_language_only_on_the_command_line(tmp_path):
    assert make_infer(tmp_path, MODEL="other", FILES="9") == ["en_GB.UTF-8"]
    assert make_infer(tmp_path, "LANG=C++") == ["C.UTF-8", "--lang=C++"]


def test_paths_reach_the_command_as_typed(tmp_path):
    path = 'it\'s  a $HOME [é], "x" `y` #1; z'
    arguments = make_infer(tmp_path, f"SOURCE={path}", f"STUDY={path}", "ARGS=--stride 1")
    assert sorted(arguments[1:]) == [f"--source={path}", "--stride", f"--study={path}", "1"]


@pytest.fixture
def from_wheel(tmp_path):
    """Starts the command from an unpacked wheel, which comes before the checkout on the path."""
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=REPOSITORY,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    settings = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "DEPTHLENS_WAREHOUSE": "data"}
    command = [sys.executable, "-m", "depthlens"]
    options = {"cwd": tmp_path, "env": settings, "stdout": subprocess.PIPE, "text": True}
    return lambda *arguments: subprocess.Popen([*command, *arguments], **options)


def test_the_wheel_holds_the_sql_studies_and_sample(from_wheel, tiny_model, tmp_path):
    assert not (tmp_path / "site" / "sql").exists()
    assert len(list(tmp_path.glob("site/ingest/sample/*/*/*.*"))) == 36
    flags = [f"--model={tiny_model}", "--lens=logit", "--context=32", "--predictions=8"]
    assert "Julia" in from_wheel("infer", *flags).communicate()[0]
    answer = from_wheel("sql", "select count(*) as n from predictions", "--format=json")
    assert json.loads(answer.communicate()[0]) == [{"n": 18 * 8}]
    with from_wheel("report", "--port=0") as server:
        try:
            assert (
                build_opener(HTTPCookieProcessor)
                .open(server.stdout.readline().strip(), timeout=60)
                .status
                == 200
            )
        finally:
            server.terminate()
