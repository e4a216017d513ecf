"""`infer --like RUN`."""

import shutil
from itertools import accumulate

import pytest
import tiny
import tokenizers

import depthlens
from depthlens import Error, Silent
from depthlens.scoring.inheriting import study_like
from warehouse import schemas
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun


@pytest.fixture(scope="module")
def retokenised(tmp_path_factory):
    """A model with longer tokens than the tiny one's, and no start token."""
    folder = tiny.save_model(tmp_path_factory.mktemp("retokenised"), seed=1)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(False, use_regex=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=tiny.VOCABULARY, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([tiny.program(1, 3), tiny.program(9, 2)], trainer)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture
def project(project):
    project.flags |= {"stride": 16, "predictions": 12}  # One window for a file.
    return project


def like(project, pattern="a", **flags):
    return depthlens.infer(like=pattern, warehouse=project.warehouse, progress=Silent(), **flags)


def targets(project, run):
    """By file, their positions."""
    rows = StoredRun(Warehouse(project.warehouse), run).rows(schemas.PREDICTIONS)
    found = {}
    for row in sorted(rows, key=lambda row: row["position"]):
        found.setdefault(row["file_id"], []).append(row["position"])
    return found


def beginnings(run):
    """By file, the byte at which each token begins, and then the file's size."""
    sizes = run.table("tokens").set_index("token_id")["bytes"].astype(int)
    files = run.table("files")
    return {f.file_id: [0, *accumulate(sizes[f.token_ids])] for f in files.itertuples()}


def test_it_gives_the_run_that_the_source_would_and_needs_none(project, tmp_path):
    flags = {"lang": ["py", "go"], "files": 2, "seed": 5, "stride": 8, "bos": "never"}
    other = tiny.save_model(tmp_path / "other", seed=1)
    project.score(run="a", tag="go=*.go", **flags)
    drawn = project.score(run="drawn", model=other, tag="go=*.go", **flags)
    shutil.rmtree(project.source)
    copied = like(project, model=other)
    for view in ("skipped_files", "run_languages", "file_tags"):
        rows = [run.table(view).drop(columns="run") for run in (copied, drawn)]
        assert len(rows[0]) and rows[0].equals(rows[1]), view
    assert like(project, model=other) == copied

    depthlens.runs_delete("a", warehouse=project.warehouse)
    assert project.results(copied.name) == project.results("drawn")

    tiny.write_code(project.source, lines=13)  # The same paths, with other code.
    project.score(run="a", **flags | {"files": 3, "lang": "python"})
    with pytest.raises(Error, match="does not score the text of 'a'"):
        like(project, model=other)


def test_another_tokenizer_scores_the_tokens_that_begin_in_the_same_bytes(project, retokenised):
    (project.source / "whole.py").write_text(tiny.program(1, 3), encoding="utf-8")
    first = project.score(run="a", predictions=60)
    second = like(project, run="b", model=retokenised)
    old, new, found = beginnings(first), beginnings(second), targets(project, "b")
    for file_id, positions in targets(project, "a").items():
        low, high = old[file_id][positions[0]], old[file_id][positions[-1] + 1]
        assert found[file_id] == [i for i, b in enumerate(new[file_id][:-1]) if low <= b < high]
        assert found[file_id] != positions
    assert project.value("select min(slice_start) from stored_drawn_files") < 0
    assert project.rows("select start_token from runs order by run") == [(0,), (None,)]

    chosen = "set variable compared_runs = ['a', 'b'];"
    assert project.value(f"{chosen} select bool_and(whole_slice) from matched_files")
    own = dict(project.rows("select run, bits_per_byte from accuracy where scope = 'all'"))
    query = "select metric, difference from series_metrics where p_value is not null"
    assert project.rows(chosen + query) == [("bits_per_byte", pytest.approx(own["b"] - own["a"]))]


def test_runs_with_slices_of_their_own_are_compared_on_the_bytes_of_both(project, retokenised):
    runs = {
        "a": project.score(run="a", predictions=70),
        "b": project.score(run="b", predictions=70, model=retokenised),
    }
    marks, scored = {n: beginnings(run) for n, run in runs.items()}, {}
    for name, file_id, position, loss in project.rows(
        "select run, file_id, position, -target_logprob / ln(2) from predictions"
    ):
        scored.setdefault(file_id, {}).setdefault(name, {})[position] = loss
    totals = {"a": [0, 0], "b": [0, 0]}
    for file_id, sides in scored.items():
        low = max(marks[name][file_id][min(own) - 1] for name, own in sides.items()) + 1
        high = min(marks[name][file_id][max(own) + 1] for name, own in sides.items())
        for name, own in sides.items():
            begin = marks[name][file_id]
            for position in (p for p in own if low <= begin[p] < high):
                totals[name][0] += own[position]
                totals[name][1] += begin[position + 1] - begin[position]
    [found] = project.rows(
        "set variable compared_runs = ['a', 'b']; "
        "select base_value, paired_value, predictions from series_metrics where files > 0"
    )
    assert found[:2] == pytest.approx([bits / size for bits, size in totals.values()], rel=1e-5)
    assert 0 < found[2] < 4 * 70


def test_other_flags_override(project):
    project.score(run="a", lang=["py", "go"], files=2)
    theirs = targets(project, "a")
    like(project, run="narrow", context=12)
    like(project, run="wide", context=60, lang="go")
    like(project, run="less", lang="go", files=1, predictions=5)
    like(project, run="moved", lang="python", seed=1)
    project.score(run="seeded", seed=1)
    assert targets(project, "narrow") == theirs
    assert targets(project, "wide").items() < theirs.items()
    query = "select run, max(context_length) from predictions where run in ('a', 'narrow', 'wide')"
    assert dict(project.rows(f"{query} group by run")) == {"a": 16, "narrow": 12, "wide": 60}
    [(file_id, fewer)] = targets(project, "less").items()
    assert fewer == theirs[file_id][:5]
    moved = targets(project, "moved")
    assert moved.keys() < theirs.keys() and moved.items() < targets(project, "seeded").items()


def test_it_grows_with_its_pattern_and_leaves_out_what_is_excluded(project, tmp_path):
    first = project.score(run="a", files=2, keep_comments=True).table("files").iloc[0]
    (tmp_path / "tuned.py").write_text(first["content"] + "# But for this.\n", encoding="utf-8")
    run = like(project, exclude=tmp_path / "tuned.py")
    assert list(run.table("skipped_files")["reason"]).count("also in the excluded source") == 1
    project.score(run="a", files=4, keep_comments=True)
    assert like(project, exclude=tmp_path / "tuned.py") == run
    assert targets(project, "a").keys() - targets(project, run.name).keys() == {first["file_id"]}
    assert len(run.table("skipped_files")) == 1


def test_with_a_source_it_takes_the_settings_alone(project, tmp_path):
    project.score(run="a", files=2, stride=12)
    run = like(project, source=tiny.write_code(tmp_path / "more", lines=14))
    assert run.table("runs")[["stride", "context", "files_scored"]].values.tolist() == [[12, 16, 2]]
    assert not targets(project, "a").keys() & targets(project, run.name).keys()


def test_what_cannot_be_alike_is_refused(project, tmp_path):
    first = project.score(run="a", files=2)
    project.score(run="own", files=2, seed=1)
    assert like(project) == like(project, run="a") == first
    for flags, message in [
        ({"pattern": "b"}, "There is no run 'b'"),
        ({"lang": "go"}, "has no Go"),
        ({"keep_comments": True}, "give a --source as well"),
        ({"run": "a", "stride": 2}, "has stride 16, not 2"),
        ({"run": "own", "seed": 1}, "does not score the text of 'a'"),
        ({"exclude": project.source}, "No file of run 'a' can be used"),
    ]:
        with pytest.raises(Error, match=message):
            like(project, **flags)
    assert project.value("select count(*) from runs") == 2


def test_another_model_leaves_the_lens_and_tokenizer_behind(project, tiny_model, tmp_path):
    tiny.random_lens(tiny.load_network(tiny_model)).save(tmp_path / "lens")
    (tmp_path / "words").mkdir()
    shutil.copy(tiny_model / "tokenizer.json", tmp_path / "words")
    own = {"lens": str(tmp_path / "lens"), "tokenizer": str(tmp_path / "words")}
    project.score(run="a", files=1, **own)
    stored = StoredRun(Warehouse(project.warehouse), "a")
    for asked, expected in [
        ({"stride": 2}, tuple(own.values())),
        ({"revision": "step1"}, ("auto", own["tokenizer"])),
        ({"model": "owner/other"}, ("auto", None)),
    ]:
        settings = study_like(stored, asked).settings
        assert (settings.lens, settings.tokenizer) == expected
