"""`depthlens infer`, `sql` and `runs`, as a user meets them."""

import json
import shutil
import subprocess
import sys

import pytest
import tiny
import torch

from depthlens import Error
from depthlens.study import load_study


def test_languages_fill_one_run_and_a_repeat_adds_nothing(project):
    assert "Top-1 %" in project.infer(lang="py").stdout
    project.infer(lang="Go")
    before = project.results()
    assert "already holds" in project.infer(lang="python").stderr
    assert project.results() == before
    assert project.rows("select languages, predictions, progress from runs") == [
        (["go", "python"], 160, 1)
    ]


def test_other_settings_make_another_run_unless_the_name_is_taken(project, tmp_path):
    project.infer()
    project.infer(stride=2)
    project.infer(run="mine")
    assert project.value("select count(*) from runs") == 3
    assert "stride 4, not 2" in project.refusal(run="mine", stride=2)
    elsewhere = tiny.write_code(tmp_path / "elsewhere", suffixes=("py", "go"))
    assert "has source" in project.refusal(run="mine", source=elsewhere)
    project.infer(run="mine", source=elsewhere, lang="go")
    assert project.value("select count(distinct source) from run_languages where run = 'mine'") == 2


def test_raising_files_keeps_those_drawn(project, other_project):
    project.infer(files=1)
    assert project.rows("select reason, count(*) from skipped_files group by reason") == [
        ("not drawn", 3)
    ]
    project.infer(files=3)
    other_project.infer(files=3)
    assert project.results() == other_project.results()
    skipped = "select path, reason from skipped_files"
    assert project.rows(skipped) == other_project.rows(skipped)


def test_targets_spell_the_file_which_holds_no_start_token(project):
    (project.source / "short.py").write_text("x = 1\n")
    project.infer(predictions=10_000)
    files = project.rows("""
        select any_value(content), any_value(token_ids), string_agg(target, '' order by position),
            sum(target_bytes), list(target_id order by position)
        from files join predictions using (file_id) group by file_id
    """)
    assert len(files) == 4
    for content, ids, text, size, targets in files:
        assert 0 not in ids and targets == ids[16:]
        assert content.encode()[-size:] == text.encode().decode("unicode_escape").encode("latin-1")
    assert project.rows("select path, reason[:9] from skipped_files") == [("short.py", "too short")]


def test_syntax_lines_up_with_targets(project):
    project.infer(predictions=10_000)
    classes = dict(
        project.rows("select target, list(distinct syntax) from predictions group by target")
    )
    assert classes["\n"] == ["whitespace"] and classes[" ="] == ["operator"]
    assert project.rows("select distinct syntax from predictions where target ~ ' ?[a-w]+'") == [
        ("identifier",)
    ]


def test_without_lang_the_languages_present_are_scored(project):
    assert "Java: Saw 0 files" in project.infer(lang=None).stderr
    assert project.value("select languages from runs") == ["go", "python"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"lang": "cobol"}, "cobol"),
        ({"source": "/no/such/folder"}, "no folder"),
        ({"lang": "java"}, "no usable file"),
        ({"model": "/no/such/model"}, "/no/such/model"),
        ({"lens": "/no/such/lens"}, "/no/such/lens"),
        ({"context": 65}, "longer than the 64 tokens"),
        ({"stride": 17}, "more than the context"),
        ({"files": 0}, "files must be"),
        ({"precision": "int4"}, "precision is one of"),
        ({"device": "cuda:99"}, "no device cuda:99"),
        ({"device": "tpu"}, "Unknown device"),
        ({"run": "../up"}, "cannot name a run"),
        ({"study": "nowhere"}, "no study"),
        ({"workers": 2, "scheduler": "127.0.0.1:1"}, "not both"),
    ],
)
def test_bad_input_gives_one_line_and_no_run(project, flags, message):
    assert message in project.refusal(**flags)
    assert not list(project.warehouse.glob("parts/[!+]*")) + list(
        project.warehouse.glob("staging/*")
    )


def test_an_error_reaches_the_shell_as_one_line(project):
    job = project.start(lang="cobol")
    output, errors = job.communicate()
    assert (job.returncode, output, errors.count("\n")) == (1, "", 1)


def test_a_model_saved_over_is_not_taken_for_the_old_one(project, tmp_path):
    model = tiny.save_model(tmp_path / "checkpoint")
    project.infer(model=model)
    tiny.save_model(model, seed=1)
    assert "no longer has the weights" in project.refusal(model=model)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_code_of_a_model_or_lens_is_run(project, tiny_model, tmp_path):
    marker = tmp_path / "ran"
    pickled = shutil.copytree(tiny_model, tmp_path / "pickled")
    (pickled / "model.safetensors").unlink()
    torch.save({"weight": Touch(marker)}, pickled / "pytorch_model.bin")
    assert "more than tensors" in project.refusal(model=pickled)

    custom = shutil.copytree(tiny_model, tmp_path / "custom")
    (custom / "own.py").write_text(f"open({str(marker)!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (custom / "config.json").write_text(json.dumps(config))
    assert "needs its own code" in project.refusal(model=custom)

    tiny.random_lens(tiny.load_network(tiny_model)).save(tmp_path / "lens")
    torch.save({"0.weight": Touch(marker)}, tmp_path / "lens" / "params.pt")
    assert "more than tensors" in project.refusal(lens=tmp_path / "lens")
    assert not marker.exists()


def test_flags_override_a_study_file_whose_paths_are_relative_to_it(project, tmp_path):
    study = tmp_path / "study.toml"
    study.write_bytes('\ufeffsource = "code"\r\ncontext = 40\r\nfiles = 2\r\n'.encode())
    asked = load_study(str(study), files=3, seed=None)
    assert (asked.source, asked.files, asked.settings.stride) == (str(project.source), 3, 10)
    assert (
        load_study("thesis").settings.stride,
        load_study("thesis").files,
        load_study().settings.stride,
    ) == (
        1,
        512,
        256,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("strid = 1", "Did you mean 'stride'"),
        ('files = "8"', "type int"),
        ("files =", "not valid TOML"),
    ],
)
def test_a_faulty_study_is_refused(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(Error, match=message):
        load_study(str(tmp_path / "study.toml"))


def test_sql_keeps_text_as_text_in_every_format(project):
    query = "select unnest(['null', '=1+1', '[red]a', chr(27) || chr(10)]) as t, 'inf'::double as x"
    as_json = json.loads(project.run("sql", query, "--format", "json").stdout)
    assert as_json == [{"t": t, "x": "Infinity"} for t in ["null", "=1+1", "[red]a", "\x1b\n"]]
    assert project.run("sql", query, "--format", "csv").stdout.startswith(
        "t,x\nnull,inf\n'=1+1,inf"
    )
    table = project.run("sql", stdin=query).stdout
    assert [line.split()[0] for line in table.splitlines()[2:]] == [
        "null",
        "=1+1",
        "[red]a",
        r"\x1b\n",
    ]
    assert json.loads(project.run("sql", "from runs", "--format", "json").stdout) == []
    with pytest.raises(Error, match="nowhere"):
        project.run("sql", "from nowhere")


def test_runs_are_listed_shown_and_deleted_only_on_a_yes(project):
    project.infer(run="first")
    project.infer(run="second")
    assert "first" in project.run("runs").stdout
    assert "model_fingerprint" in project.run("runs", "show", "first").stdout
    assert "first, second" in project.refusal("runs", "show", "third")
    for answer in ("n\n", ""):
        assert project.run("runs", "delete", "first", stdin=answer).exit_code == 1
    assert project.value("select count(*) from runs") == 2
    project.run("runs", "delete", "first", stdin="y\n")
    assert project.rows("select distinct run from predictions") == [("second",)]


def test_reading_results_and_repeating_a_finished_job_import_no_torch(project):
    project.infer()
    script = f"""
import sys, depthlens
print(depthlens.connect({str(project.warehouse)!r}).sql("select count(*) from accuracy").fetchall())
from depthlens.cli import app
app({[*project.arguments(), f"--warehouse={project.warehouse}"]!r}, standalone_mode=False)
assert "torch" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("[(3,)]")


def test_a_token_in_a_git_url_reaches_no_record_or_message(project):
    git = ["git", "-C", project.source, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add code"]):
        subprocess.run([*git, *arguments], check=True)
    token = "s3cret" * 60
    result = project.infer(source=f"file://me:{token}@localhost{project.source}")
    stored = project.rows("from runs") + project.rows("from run_languages")
    settings = [path.read_text() for path in project.warehouse.glob("parts/**/*.json")]
    assert project.value("select count(*) from files") == 4
    assert "s3cret" not in f"{result.output}{stored}{settings}"


def test_raising_files_beyond_what_the_source_has_changes_nothing(project):
    for files in range(4, 10):
        assert project.score(files=files).table("runs")["files_scored"].item() == 4
