"""Checkpoints and models as a series: from the folders to the table."""

import csv
import shutil
import weakref

import duckdb
import pytest
import tiny
from projects import Project
from typed_rows import add_run, row

import depthlens
from depthlens import Error, Silent
from depthlens.scoring.series.models import Candidate, named_models
from inference.model.traced import TracedModel
from warehouse.layout import Warehouse

STEPS = (20, 100)
SMALL = {"stride": 16, "predictions": 12, "files": 2}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    for step in STEPS:
        tiny.save_model(folder / f"checkpoint-{step}", seed=step)
    (folder / "runs").mkdir()
    (folder / "checkpoint-7.zip").touch()
    return folder


@pytest.fixture(scope="module")
def scored(tmp_path_factory, tiny_model, trained):
    project = Project(tmp_path_factory.mktemp("series"), tiny_model)
    project.flags |= SMALL
    project.output = project.infer(checkpoints=trained, series="ft", lang=None)
    return project


@pytest.fixture
def copy(project, scored):
    shutil.copytree(scored.warehouse, project.warehouse)
    project.flags = scored.flags | {"lang": None, "series": "ft"}
    return project


@pytest.fixture
def loads(monkeypatch):
    """For each model that is loaded, how many earlier ones were still in memory."""
    held, counts, load = [], [], TracedModel.load

    def watched(spec):
        counts.append(sum(weights() is not None for weights in held))
        model = load(spec)
        held.append(weakref.ref(next(model.trunk.parameters())))
        return model

    monkeypatch.setattr(TracedModel, "load", watched)
    return counts


def test_each_checkpoint_is_the_run_that_it_would_be_alone(copy, trained, tiny_model):
    series = depthlens.series(warehouse=copy.warehouse)
    names = [f"ft-{tiny_model.name}", *(f"ft-checkpoint-{step}" for step in STEPS)]
    assert [run.name for run in series] == names
    copy.score(model=trained / "checkpoint-20", run="alone", series=None)
    assert copy.results("alone") == copy.results("ft-checkpoint-20")

    rows = series.table().query("scope == 'all' and metric == 'bits_per_byte' and language == 'go'")
    assert rows["step"].dropna().tolist() == list(STEPS) and set(rows["base"]) == {names[0]}
    own = series.table("accuracy").query("scope == 'all' and language == 'go'").set_index("run")
    expected = own["bits_per_byte"][rows["run"]] - own["bits_per_byte"][names[0]]
    assert rows["difference"].tolist() == pytest.approx(expected.tolist())
    assert set(series.table(base="alone").query("step == 20")["difference"].round(12)) == {0}
    assert set(series[-1].table("series_metrics")["base"]) == {names[0]}


def test_it_resumes_and_holds_one_model_at_a_time(project, trained, tmp_path, loads):
    class StopsAtTheSecond(Silent):
        def say(self, message):
            if message.startswith("Scoring") and "checkpoint-100" in message:
                raise KeyboardInterrupt

    output = shutil.copytree(trained, tmp_path / "output")
    flags = project.flags | SMALL | {"model": None, "checkpoints": output, "files": 1}
    with pytest.raises(KeyboardInterrupt):
        depthlens.infer(**flags, warehouse=project.warehouse, progress=StopsAtTheSecond())
    loads.clear()
    series = project.score(**flags | {"files": 2})

    # As `save_total_limit` does, and the one that goes is that which drew the files.
    (output / "checkpoint-20").rename(output / "checkpoint-200")
    assert project.score(**flags | {"files": 2}) == series
    assert loads == [0, 0, 0]
    query = "select step, files_scored from runs order by step"
    assert project.rows(query) == [(20, 2), (100, 2), (200, 2)]
    assert project.value("select bool_and(same_slice) from shared_files")


def test_a_model_joins_later_with_no_source_and_a_stored_run_as_it_is(
    copy, trained, tmp_path, loads
):
    namesake = tiny.save_model(tmp_path / "checkpoint-100", seed=77)
    given = {"series": "ft", "warehouse": copy.warehouse, "progress": Silent()}
    late = depthlens.infer(model=namesake, **given)
    assert late.name.startswith("ft-checkpoint-100-") and late.table("runs")["context"][0] == 16
    assert depthlens.infer(model=namesake, **given) == late
    given["series"] = "two"
    models = [namesake, trained / "checkpoint-20"]
    two = depthlens.infer(like="ft-checkpoint-20", model=models, **given)
    assert [run.name for run in two] == ["ft-checkpoint-20", "two-checkpoint-100"]
    assert len(loads) == 2 and len(depthlens.series("ft", warehouse=copy.warehouse)) == 4


def test_what_would_not_be_a_series_is_refused(copy, trained, tmp_path):
    new, other_code = tiny.save_model(tmp_path / "new", seed=3), tiny.write_code(tmp_path / "more")
    copy.score(run="loner", series=None, seed=1, files=1)
    for flags, message in [
        ({"model": new, "seed": 1}, "score the text of"),
        ({"model": new, "source": other_code}, "score the text of"),
        ({"run": "loner", "seed": 1}, "score the text of"),
        ({"checkpoints": trained, "stride": 2}, "has stride 16, not 2"),
        ({"checkpoints": trained, "run": "one"}, "--run names one run"),
        ({"checkpoints": trained, "model": None, "revision": "a"}, "belongs to a --model"),
        ({"checkpoints": other_code}, "no folder named checkpoint-N"),
        ({"checkpoints": tmp_path / "nowhere"}, "There is no folder"),
        ({"series": "a/b"}, "cannot name a series"),
        ({"model": [new, 3]}, "must be of type str"),
    ]:
        with pytest.raises(Error, match=message):
            copy.score(**flags)
    assert copy.value("select count(*) from runs") == 4
    with pytest.raises(duckdb.Error, match="There is no run typo to be the base"):
        copy.rows("set variable base_run = 'typo'; from series_metrics")


@pytest.mark.parametrize(
    ("model", "revision", "step"),
    [
        ("/out/checkpoint-500", None, 500),
        ("/out/global_step20", None, 20),
        ("/checkpoint-3/merged", None, None),
        ("EleutherAI/pythia-70m", "step143000", 143000),
        ("EleutherAI/pythia-70m", "main", None),
        ("allenai/OLMo-2-0425-1B", "stage1-step1000-tokens3B", 1000),
        ("TinyLlama/TinyLlama-1.1B-intermediate-step-1431k-3T", None, 1431000),
        ("stepfun-ai/Step-3.5-Flash", None, None),
        ("owner/jupiter-7", None, None),
    ],
)
def test_a_name_gives_its_step(model, revision, step):
    assert Candidate(model, revision).step == step


def test_every_model_is_taken_at_every_revision_once():
    labels = [each.label for each in named_models(["o/A", "o/B", "o/A"], ["step1", "refs/pr/2"])]
    assert labels == ["a-step1", "a-refs-pr-2", "b-step1", "b-refs-pr-2"]


def test_a_series_moves_with_its_runs_and_outlives_damage_to_another(copy, other_project):
    query = "select run, base, round(value, 9), round(p_value, 9) from series_metrics order by all"
    depthlens.runs_import(copy.warehouse, warehouse=other_project.warehouse)
    expected = copy.rows(query)
    assert other_project.rows(query) == expected

    damaged = add_run(Warehouse(copy.warehouse), {("go", "x"): [row()]}, "damaged")
    shutil.rmtree(damaged.folder)
    assert len(depthlens.series("ft", warehouse=copy.warehouse).table()) == len(expected)


def test_the_command_that_it_suggests_writes_the_table(scored, tmp_path, monkeypatch):
    assert "corrected p" in scored.output.stdout
    [line] = [line for line in scored.output.stderr.splitlines() if "depthlens export" in line]
    monkeypatch.chdir(tmp_path)
    scored.run(*line.split()[1:], "--against=ft-checkpoint-20", "--metric=bits_per_byte")
    folder = tmp_path / "ft-report" / "compare"
    assert {"steps.pdf", "differences.pdf", "differences-non-excluded.tex"} <= {
        path.name for path in folder.iterdir()
    }
    with (folder / "differences.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 6 and {row["base"] for row in rows} == {"ft-checkpoint-20"}
    table = (folder / "differences.tex").read_text()
    assert r"\label{tab:compare-differences}" in table and "Holm's correction for 4 tests" in table
    last = [f"{float(row['value']):.3f}" for row in rows[-2:]]
    assert [cell.split()[0] for cell in table.splitlines()[-4].split("&")] == [
        "checkpoint-100",
        *last,
    ]
    assert "own lens" in (folder.parent / "report.html").read_text()
