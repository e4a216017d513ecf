"""The flags for a researcher's own checkpoints and data, from the command to the views."""

import json
import shutil
import subprocess

import datasets
import pytest
import tiny
import tokenizers

import depthlens
from inference.model.traced import TracedModel


def edit_tokenizer(model, edit):
    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    edit(tokenizer)
    tokenizer.save(str(model / "tokenizer.json"))
    return model


@pytest.fixture
def model(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def test_auto_follows_the_tokenizer_and_never_resumes_the_other_choice(project):
    never, auto, always = (project.score(bos=bos, files=1) for bos in ("never", "auto", "always"))
    assert never != auto == always
    starts = dict(project.rows("select run, start_token from runs"))
    assert starts == {never.name: None, auto.name: 0}
    assert "start_token False, not True" in project.refusal(run=never.name)


def test_without_a_start_token_auto_and_never_are_one_run(project, model):
    plain = tokenizers.processors.ByteLevel()
    edit_tokenizer(model, lambda tokenizer: setattr(tokenizer, "post_processor", plain))
    never, auto, always = (project.score(model=model, bos=b) for b in ("never", "auto", "always"))
    assert never == auto != always
    assert project.score(model=model) == auto
    assert always.table("runs")["start_token"].item() == 0


def test_the_start_token_is_no_part_of_the_file_for_lexemes_and_baselines(project):
    run = project.score(min_context=1, files=2, stride=16, predictions=60)
    depthlens.ngram_fit(run=run, smoothing="cache", order=2)
    assert len(run.table("ngram_predictions")) == 120
    commas = run.table("predictions").query("target == ','").to_dict("records")
    ids = run.table("files").set_index("file_id")["token_ids"]
    for row in commas:
        seen = ids[row["file_id"]][row["position"] - row["context_length"] + 1 : row["position"]]
        assert row["lexeme_in_context"] == (row["target_id"] in seen)
    assert {row["lexeme_in_context"] for row in commas} == {True, False}


def test_a_long_file_gives_its_targets_all_the_context_that_fits(project):
    rows = project.score(min_context=2, stride=1, bos="never").table("predictions")
    assert len(rows) == 80 and rows["position"].max() > 40
    assert list(rows["context_length"]) == [min(16, position) for position in rows["position"]]


def test_a_tokenizer_may_have_tokens_that_the_model_lacks_until_one_is_used(project, model):
    edit_tokenizer(model, lambda tokenizer: tokenizer.add_tokens([f"<{n}>" for n in range(9)]))
    assert len(project.score(model=model).table("tokens")) == tiny.SHAPE["vocab_size"]
    (project.source / "new.py").write_text("x = '<8>'\n" * 9)
    assert "new.py has token 328" in project.refusal(model=model, files=99)
    assert project.value("select files_drawn from runs") == 4


def test_a_checkpoint_takes_its_parents_tokenizer_or_the_one_given(project, tiny_model, tmp_path):
    checkpoint = shutil.copytree(tiny_model, tmp_path / "out" / "checkpoint-5")
    (checkpoint / "tokenizer.json").rename(tmp_path / "out" / "tokenizer.json")
    project.score(run="whole")
    project.score(run="parent", model=checkpoint)
    (tmp_path / "out" / "tokenizer.json").unlink()
    project.score(run="given", model=checkpoint, tokenizer=tiny_model)
    assert project.results("whole") == project.results("parent") == project.results("given")


def test_an_adapter_added_to_a_finished_runs_folder_is_not_overlooked(project, model):
    project.score(model=model, run="base")
    tiny.save_adapter(model, model)
    assert "no longer has the weights" in project.refusal(model=model, run="base")
    assert "is merged into" in project.infer(model=model, run="adapted").stderr


def test_the_backend_is_stored_and_kept_on_resuming(project):
    project.score(backend="plain", files=1)
    assert "on cpu" in project.infer(files=2).stderr
    assert project.rows("select backend, files_scored from runs") == [("plain", 2)]


def test_comments_are_kept_on_request_and_have_their_own_class(project):
    for file in project.source.glob("*.py"):
        file.write_text('"""About."""\n# A note.\n' + file.read_text(encoding="utf-8"), "utf-8")
    whole = {"min_context": 1, "predictions": 1000, "files": 1}
    kept, removed = project.score(keep_comments=True, **whole), project.score(**whole)
    comments = kept.table("predictions").query("syntax == 'comment'")
    assert "".join(comments.sort_values("position")["target"]).endswith('About."""# A note.')
    assert "comment" not in set(removed.table("predictions")["syntax"])


@pytest.mark.parametrize("keep_comments", [False, True])
def test_a_fine_tuning_set_is_left_out_whatever_its_comments(project, tmp_path, keep_comments):
    trained = [f"# Copied.\n{tiny.program(f'py{n}')}" for n in (0, 2)]
    (tmp_path / "train.jsonl").write_text("\n".join(json.dumps({"text": t}) for t in trained))
    run = project.score(exclude=tmp_path / "train.jsonl", keep_comments=keep_comments)
    assert sorted(run.table("files")["path"]) == ["file1.py", "file3.py"]
    assert set(run.table("skipped_files")["reason"]) == {"also in the excluded source"}


@pytest.mark.parametrize("in_the_fit", [False, True])
def test_a_lens_keeps_its_files_out_of_a_run_with_the_other_choice(project, tmp_path, in_the_fit):
    for file in project.source.glob("*.py"):
        file.write_text("# A note.\n" + file.read_text(encoding="utf-8"), "utf-8")
    shared = {key: project.flags[key] for key in ("model", "source", "lang")}
    lens = depthlens.lens_fit(**shared, out=tmp_path / "lens", steps=0, keep_comments=in_the_fit)
    skipped = project.score(lens=lens, keep_comments=not in_the_fit).table("skipped_files")
    assert list(skipped["reason"]) == ["the lens was fitted on it"] * 2


def test_clones_are_the_units_of_intervals(project, tmp_path):
    for name in "ab":
        tiny.write_code(tmp_path / "clones" / name, files=3, lines=12 + (name == "b"))
        subprocess.run(["git", "init", "-q", tmp_path / "clones" / name], check=True)
    assert set(project.score(source=tmp_path / "clones").table("file_units")["unit"]) == {"a", "b"}


def test_a_data_set_in_memory_is_a_source(project):
    rows = [{"body": tiny.program(n), "path": f"{n}.py"} for n in range(4)]
    flags = {"column": {"code": "body"}, "files": 2}
    run = project.score(source=datasets.Dataset.from_list(rows).select([0, 1, 3]), **flags)
    again = project.score(source=datasets.Dataset.from_list([*rows[:2], rows[3]]), **flags)
    depthlens.ngram_fit(run=run, order=1)
    assert run == again and sorted(run.table("files")["path"]) == ["0.py", "1.py", "3.py"]
    with pytest.raises(depthlens.Error, match="not a list"):
        project.score(source=rows)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"column": "code=nothing"}, "nothing"),
        ({"column": "colour=body"}, "colour"),
        ({"column": "body"}, "ROLE=NAME"),
        ({"column": None}, "body"),
        ({"exclude": "/no/such/set"}, "no folder"),
        ({"min_context": 17}, "more than the context"),
        ({"bos": "yes"}, "bos is one of"),
        ({"backend": "fast"}, "auto or plain"),
        ({"revision": "main"}, "revision"),
    ],
)
def test_a_wrong_flag_is_named_before_a_model_loads(project, tmp_path, monkeypatch, flags, message):
    monkeypatch.setattr(TracedModel, "load", None)
    (tmp_path / "t.csv").write_text("body,path\nx = 1,a.py\n")
    given = {"source": tmp_path / "t.csv", "column": "code=body"} | flags
    assert message in project.refusal(**given)


def test_a_column_can_be_switched_off(project, tmp_path):
    rows = [{"code": tiny.program(n), "language": "English"} for n in range(2)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert '2 as "unknown language' in project.refusal(source=tmp_path / "t.jsonl")
    assert len(project.score(source=tmp_path / "t.jsonl", column="language=").table("files")) == 2
