"""`depthlens ngram`, from source files to the views."""

import json
import math
import random
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from ngram_runs import byte_tokenizer, score_source
from tiny import program
from typer.testing import CliRunner

from depthlens.baselines.training import TrainingSet
from depthlens.cli import app
from depthlens.errors import EXPECTED_ERRORS
from inference.ngram import SMOOTHINGS, Counts, NgramSettings, build
from ingest.selection import CodeFile
from warehouse import reader
from warehouse.layout import Warehouse


def write_code(folder, files, suffix="py"):
    folder.mkdir(exist_ok=True)
    for number in range(files):
        draw = random.Random(f"{suffix}{number}").choice
        lines = [f"{draw('abc')} = {draw(['len', 'max'])}({draw('xyz')})\n" for _ in range(20)]
        (folder / f"file{number}.{suffix}").write_text("".join(lines))
    return folder


def ngram(warehouse, *arguments, stdin=None):
    command = ["ngram", *map(str, arguments), "--warehouse", str(warehouse.root)]
    result = CliRunner().invoke(app, command, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def refusal(warehouse, *arguments):
    with pytest.raises(EXPECTED_ERRORS) as caught:
        ngram(warehouse, *arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def rows(warehouse, query):
    return reader.fetch(warehouse, query)[1]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    source = write_code(write_code(folder / "code", 14), 8, "go")
    warehouse = Warehouse(folder / "data")
    for language in ("python", "go"):
        score_source(warehouse, source, language, 3)
    ngram(warehouse, "fit", "--all", "--order", 3)
    return warehouse


@pytest.fixture(scope="module")
def sql(fitted):
    with reader.connect(fitted) as connection:
        yield lambda query: connection.sql(query).fetchall()


@pytest.fixture
def small(tmp_path):
    warehouse = Warehouse(tmp_path / "data")
    score_source(warehouse, write_code(tmp_path / "code", 8), "python", 2)
    return warehouse


def training_counts(sql, language, order):
    query = f"select token_ids from files where split = 'train' and language = '{language}'"
    return Counts.of([ids for (ids,) in sql(query)], 256, order)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_stored_rows_are_the_models_answers_on_exactly_the_runs_targets(sql, smoothing):
    chosen = f"language = 'python' and baseline = '{smoothing}-3'"
    ((k, weights),) = sql(f"select k, weights from ngram_baselines where {chosen}")
    model = build(training_counts(sql, "python", 3), NgramSettings(smoothing, 3, k, tuple(weights)))
    stored = sql(f"""
        select token_ids[position - context_length + 1 : position], target_id,
            n.predicted_id, n.correct, n.target_logprob
        from ngram_predictions n join predictions using (run, language, file_id, position)
        join files using (run, language, file_id) where {chosen}""")
    assert len(stored) == 120 == sql(f"select count(*) from ngram_predictions where {chosen}")[0][0]
    for context, target, predicted, correct, logprob in stored:
        scores = model.distribution(context)
        assert (predicted, correct) == (scores.argmax(), scores.argmax() == target)
        if smoothing == "stupid-backoff":
            assert logprob is None
        else:
            assert math.exp(logprob) == pytest.approx(scores[target], rel=1e-5)


def test_summaries_equal_those_of_the_stored_predictions(sql):
    joined = "ngram_predictions n join predictions p using (run, language, file_id, position)"
    expected = sql(f"""
        select avg(n.correct::int), exp(-avg(n.target_logprob)),
            -sum(n.target_logprob) / ln(2) / sum(target_bytes), avg(p.correct::int - n.correct::int)
        from {joined} group by language, baseline order by language, baseline""")
    found = sql(
        "select top1, perplexity, bits_per_byte, lead from ngram_comparison "
        "order by language, baseline"
    )
    assert len(found) == 14
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), 1e-5, 1e-12)
    for key, view, scope in [
        ("depth", "ngram_overlap_by_depth where scope = 'all'", "true"),
        ("depth", "ngram_overlap_by_depth where scope = 'non_whitespace'", "tier > 0"),
        ("syntax", "ngram_overlap_by_syntax", "true"),
    ]:
        keys = f"language, baseline, {key}"
        assert sql(f"select {keys}, model_hits, share from {view} order by all") == sql(f"""
            select {keys}, count(*), avg(n.correct::int) from {joined}
            where p.correct and {scope} group by all order by all""")


def test_transfer_scores_each_languages_targets_with_each_languages_counts(sql):
    model = build(training_counts(sql, "go", 5), NgramSettings("kneser-ney", 5))
    targets = sql("""
        select token_ids[position - context_length + 1 : position], target_id
        from predictions join files using (run, language, file_id) where language = 'python'""")
    bits = np.mean([-math.log2(model.distribution(context)[t]) for context, t in targets])
    matrix = {
        (a, b): v
        for a, b, v in sql("select train_language, language, bits_per_byte from ngram_transfer")
    }
    assert len(matrix) == 4
    assert matrix["go", "python"] == pytest.approx(bits)


def test_zipf_ranks_the_training_tokens(sql):
    texts = sql("select content from files where split = 'train' and language = 'go'")
    found = sql(
        "select token, occurrences, cumulative_share from zipf where language = 'go' order by rank"
    )
    assert {token: n for token, n, _ in found} == Counter("".join(text for (text,) in texts))
    assert (found[0][0], found[-1][2]) == (" ", 1)


def test_mle_is_shown_as_infinite_and_stupid_backoff_as_null(small):
    both = ("--smoothing", "mle", "--smoothing", "stupid-backoff")
    printed = ngram(small, "fit", *both, "--source", "sample:train")
    assert " inf " in printed
    query = "select perplexity, bits_per_byte from ngram_accuracy order by baseline"
    assert rows(small, query) == [(math.inf, math.inf), (None, None)]


def test_repeating_a_fit_writes_nothing(fitted):
    before = [(part, part.stat().st_ino) for part in sorted(fitted.parts.glob("*/*/*"))]
    ngram(fitted, "fit", "--order", 3)
    assert [(part, part.stat().st_ino) for part in sorted(fitted.parts.glob("*/*/*"))] == before


def test_a_grown_run_is_never_scored_on_training_files(small, tmp_path):
    ngram(small, "fit", "--smoothing", "laplace", "--name", "first")
    trained = set(rows(small, "select file_id from stored_training_files"))
    score_source(small, tmp_path / "code", "python", 5)
    assert trained & set(rows(small, "select file_id from predictions"))
    assert not trained & set(rows(small, "select file_id from ngram_predictions"))
    assert rows(small, "select files, files_scored from ngram_comparison") == [(2, 5)]

    ngram(small, "fit")
    query = "select baseline, files, files_scored from ngram_accuracy order by baseline"
    assert rows(small, query) == [("first", 5, 5), ("kneser-ney-5", 5, 5)]
    splits = rows(small, "select split, count(*) from files group by all order by all")
    assert splits == [("heldout", 1), ("test", 5), ("train", 2)]
    query = "select distinct training_tokens from ngram_baselines"
    assert rows(small, query) == [(2 * 20 * len("a = len(x)\n"),)]


def test_an_edited_test_file_is_not_trained_on(small, tmp_path):
    for (path,) in rows(small, "select path from files"):
        with (tmp_path / "code" / path).open("a") as file:
            file.write("edited = 1\n")
    ngram(small, "fit")
    assert rows(small, "select count(*), count(distinct path) from files") == [(8, 8)]


def test_a_git_source_is_trained_on_and_each_file_is_used_or_skipped(project):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false"]
    for command in ("init -q", "add .", "commit -qm First"):
        subprocess.run(["git", *identity, *command.split()], cwd=project.source, check=True)
    project.infer(source=project.source.as_uri(), files=1)
    project.run("ngram", "fit", "--tokens", 1)
    splits = "select split, count(*) from files group by all order by all"
    assert project.rows(splits) == [("test", 1), ("train", 1)]
    paths = project.rows("select path from files union all select path from skipped_files")
    assert sorted(paths) == [(f"file{number}.py",) for number in range(4)]
    assert project.value("select count(*) from ngram_predictions") == 20


def write_table(file, repositories):
    rows = ({"content": program(n), "repo": f"r{n % repositories}"} for n in range(24))
    file.write_text("\n".join(map(json.dumps, rows)))
    return file


def test_training_keeps_out_of_the_runs_repositories_as_it_grows(tmp_path):
    warehouse, source = Warehouse(tmp_path / "data"), write_table(tmp_path / "code.jsonl", 8)
    query = "select repository from files group by all having count(distinct split) > 1"
    for files in (1, 4):
        score_source(warehouse, source, "python", files)
        assert bool(rows(warehouse, query)) == (files > 1)
        ngram(warehouse, "fit", "--tokens", 2000)
        assert rows(warehouse, query) == []


def test_a_source_of_one_repository_is_trained_on_once_with_a_warning(project, tmp_path):
    project.infer(source=write_table(tmp_path / "code.jsonl", 1), files=2)
    assert "flatters the baselines" in project.run("ngram", "fit").stderr
    assert "to train on" not in project.run("ngram", "fit").stderr
    assert project.value("select count(*) from files") == 24


def test_nothing_to_train_on_says_what_to_do_and_spares_other_languages(small, tmp_path):
    score_source(small, write_code(tmp_path / "go", 2, "go"), "go", 2)
    assert "Nothing to train on" in refusal(small, "fit")
    assert rows(small, "select language from ngram_accuracy") == [("python",)]
    ngram(small, "fit", "--lang", "Go", "--source", write_code(tmp_path / "more", 3, "go"))
    assert rows(small, "select count(*) from ngram_accuracy") == [(2,)]
    assert "only one file" in refusal(small, "fit", "--lang", "go", "--smoothing", "cache")


def test_the_sample_trains_on_its_other_half(tmp_path):
    warehouse = Warehouse(tmp_path)
    score_source(warehouse, "sample", "julia", 64)
    ngram(warehouse, "fit", "--smoothing", "add-k", "--k", 0.5, "--order", 2)
    splits = rows(warehouse, "select split, count(*) from files group by all order by all")
    assert splits == [("heldout", 1), ("test", 3), ("train", 2)]
    assert rows(warehouse, "select baseline, k from ngram_baselines") == [("add-k-2-k0.5", 0.5)]


@pytest.mark.parametrize("repositories", [1, 2, 25])
def test_heldout_files_are_whole_repositories_where_there_are_several(repositories):
    files = [CodeFile(f"{n}", f"{n}", f"r{n % repositories}", "", np.zeros(9)) for n in range(100)]
    training = TrainingSet.split(files, seed=1)
    train, heldout = ({f.repository for f in side} for side in (training.train, training.heldout))
    assert len(training.heldout) == 100 - len(training.train) == {1: 10, 2: 50, 25: 8}[repositories]
    assert repositories == 1 or not train & heldout


def test_suggestions_and_samples_come_from_the_stored_counts(small, tmp_path):
    ngram(small, "fit")
    shutil.rmtree(tmp_path / "code")
    mle = ("--smoothing", "mle", "--order", 7)
    assert ngram(small, "suggest", "a = le", *mle).splitlines()[2].split()[:2] == ["n", "1"]
    assert ngram(small, "suggest", "-", "--top", 1, stdin="max(x)").splitlines()[2][0] == "↵"
    first, again, other = (ngram(small, "sample", "a = ", *mle, "--seed", n) for n in (1, 1, 2))
    assert first == again != other
    assert first.startswith(("a = len(", "a = max("))


def test_a_folder_of_code_is_enough_and_torch_is_not_imported(tmp_path):
    (tmp_path / "tokenizer.json").write_text(byte_tokenizer().to_json(), encoding="utf-8")
    source = write_code(tmp_path / "code", 1)
    write_code(source / "node_modules", 1, "go")  # What is left out counts as no language.
    arguments = ["ngram", "suggest", "b = ma", "--source", source, "--model", tmp_path]
    command = [sys.executable, "-X", "importtime", "-m", "depthlens", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[2].startswith("x ")
    assert "torch" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit --name mle-3 --smoothing mle", "has order 3, not 5"),
        ("fit --name add-k-3 --smoothing add-k --order 3 --k 2", "has k tuned, not 2"),
        ("fit --name x --order 1 --order 2", "names one baseline"),
        ("fit --name ../x", "cannot name a baseline"),
        ("fit --k 1", "Only add-k"),
        ("fit --order 11", "from 1 to 10"),
        ("fit --smoothing good-turing", "choose from mle"),
        ("fit --tokens 0", "from 1 to"),
        ("fit --lang java", "`depthlens infer` with --lang java"),
        ("fit --source /no/such/folder", "no folder"),
        ("suggest x", "Choose one with --lang"),
        ("suggest x --lang java", "depthlens ngram fit"),
        ("sample --model gpt2", "only with --source"),
        ("sample --source sample --run run", "one of them"),
    ],
)
def test_bad_requests_are_refused_in_one_line(fitted, arguments, message):
    before = sorted(fitted.parts.glob("*/*/*"))
    assert message in refusal(fitted, *arguments.split())
    assert sorted(fitted.parts.glob("*/*/*")) == before
