"""`import depthlens`, as a notebook meets it."""

import inspect
import json
import subprocess
import sys
from pathlib import Path
from urllib.request import HTTPCookieProcessor, build_opener

import altair as alt
import nbformat
import numpy as np
import pytest
import tiny
import torch
import typer
from nbclient import NotebookClient
from projects import Project

import depthlens
from depthlens.cli import app
from warehouse.views import views

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def project(tmp_path_factory, tiny_model):
    return Project(tmp_path_factory.mktemp("notebook"), tiny_model)


@pytest.fixture(scope="module")
def run(project):
    project.score(run="other", files=1, stride=2)
    return project.score(run="mine", lang=["py", "Go"], files=np.int64(3))


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name}_")
        elif name != "runs":
            yield prefix + name, {parameter.name for parameter in command.params}


def test_every_command_has_a_function_that_takes_its_flags():
    found = dict(commands(typer.main.get_command(app)))
    assert {"infer", "lens_fit", "ngram_sample"} <= found.keys()
    for name, flags in found.items():
        assert flags - {"output"} <= inspect.signature(getattr(depthlens, name)).parameters.keys()


def test_a_table_is_the_views_rows_for_that_run(project, run):
    assert run == depthlens.run("mine", warehouse=project.warehouse)
    for view in views():
        frame = run.table(view)
        where = "where run = 'mine'" if "run" in frame else ""
        assert len(frame) == project.value(f"select count(*) from {view} {where}"), view
    assert len(run.table("run_differences"))
    assert set(run.table("accuracy", lang="Go")["language"]) == {"go"}
    counts = [run.table("accuracy", excluded_characters=each)["predictions"] for each in ("", "(+")]
    assert counts[0].sum() > counts[1].sum()


def test_every_figure_has_a_name_and_a_wrong_name_lists_them(run):
    names = run.charts()
    assert {"depth/histogram", "overview/scopes", "compare/by-file"} <= set(names)
    visible = run.table("predictions")["tier"].gt(0).sum()
    for name, targets in {"depth": visible, "histogram": 120, "depth/histogram": 120}.items():
        chart = run.chart(name)
        assert isinstance(chart, alt.TopLevelMixin)
        assert sum(chart.data["predictions"]) == targets
    assert visible < 120
    with pytest.raises(depthlens.Error, match=f"no figure 'dept'. It has: {', '.join(names)}"):
        run.chart("dept")


def test_a_run_draws_itself_and_its_text_stays_text(project, run, tiny_model):
    top1 = run.table("accuracy").query("scope == 'all' and language == 'go'")["top1"].item()
    assert f">{100 * top1:.1f}<" in run._repr_html_() and str(tiny_model) in run._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.table("acuracy"), "Did you mean 'accuracy'"),
        (lambda run: run.table("runs; drop view runs"), "There is no view"),
        (lambda run: run.table("accuracy", lang="java"), "no language 'java'. It has: python, go"),
        (lambda run: depthlens.run(warehouse=run.warehouse), "Name one of: mine, other"),
        (lambda run: depthlens.sql("from nowhere", warehouse=run.warehouse), "nowhere"),
        (lambda run: depthlens.infer(files="8", warehouse=run.warehouse), "files must be of type"),
        (lambda run: depthlens.infer(lang="cobol", warehouse=run.warehouse), "cobol"),
        (lambda run: depthlens.trace("", run=run), "empty"),
        (lambda run: depthlens.trace("x", run=run).attention(9, 0), "no head 9.0"),
        (lambda run: depthlens.trace("x", run=run, lens="logit"), "A run fixes"),
    ],
)
def test_errors_are_one_kind_of_exception(run, call, message):
    with pytest.raises(depthlens.Error, match=message):
        call(run)


@pytest.mark.parametrize(("bos", "start"), [("auto", [0]), ("never", [])])
def test_a_trace_equals_transformers_and_the_tuned_lens(tiny_model, tmp_path, bos, start):
    network = tiny.load_network(tiny_model)
    lens = tiny.random_lens(network)
    lens.save(tmp_path / "lens")
    trace = depthlens.trace("total = len(items)", model=tiny_model, lens=tmp_path / "lens", bos=bos)
    ids = trace.tokens["token_id"].tolist()
    assert ids[: len(start)] == start
    assert "".join(trace.tokens["token"][len(start) :]) == "total = len(items)"
    with torch.no_grad():
        output = network(torch.tensor([ids]), output_attentions=True, output_hidden_states=True)
        logits = [lens(states, k) for k, states in enumerate(output.hidden_states[1:-1], start=1)]
        best = torch.cat([*logits, output.logits]).softmax(-1).max(-1)

    assert list(trace.layers) == ["position", "layer", "token_id", "token", "probability"]
    grid = trace.layers.pivot(index="layer", columns="position")
    assert grid["token_id"].to_numpy().tolist() == best.indices.tolist()
    assert grid["probability"].to_numpy() == pytest.approx(best.values.numpy(), abs=1e-4)
    assert trace.attention(3, 1) == pytest.approx(output.attentions[2][0, 1].numpy(), abs=1e-4)
    assert "(next)" in json.dumps(trace._repr_mimebundle_())


def test_a_check_of_a_run_uses_the_seed_that_it_is_given(project, run, tmp_path):
    source = tiny.write_code(tmp_path / "many", files=30)
    cards = [depthlens.lens_check(run=run, source=source, seed=seed) for seed in (None, 0, 1)]
    assert cards[0]["kl"].equals(cards[1]["kl"]) and not cards[0]["kl"].equals(cards[2]["kl"])


def test_progress_goes_to_the_object_that_is_given(project, run, capsys):
    class Collector(depthlens.Silent):
        def say(self, message):
            messages.append(message)

    messages = []
    flags = project.flags | {"run": "mine", "files": 3}
    depthlens.infer(**flags, warehouse=project.warehouse, progress=Collector())
    assert messages == ["Run mine already holds these results."]
    assert capsys.readouterr() == ("", "")


def test_the_reports_are_served_until_they_are_stopped(project, run):
    with depthlens.report(port=0, warehouse=project.warehouse) as server:
        assert build_opener(HTTPCookieProcessor).open(server.address, timeout=60).status == 200
    with pytest.raises(OSError, match="refused"):
        build_opener(HTTPCookieProcessor).open(server.address, timeout=60)


def test_importing_is_light_and_reading_needs_no_torch(run):
    script = f"""
import sys, depthlens
assert not {{"duckdb", "numpy", "pandas", "typer"}} & sys.modules.keys()
run = depthlens.run("mine", warehouse={str(run.warehouse)!r})
run.table("accuracy"), run.chart("depth"), run._repr_html_()
assert not {{"torch", "transformers", "streamlit"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=REPOSITORY)


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(REPOSITORY / "docs" / "example.ipynb", as_version=4)
    # Fitting a lens would take most of the time, and has its own tests.
    first = next(cell for cell in notebook.cells if "depthlens.infer(" in cell.source)
    first.source = first.source.replace("depthlens.infer(", "depthlens.infer(lens='logit',")
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    pages = [data["text/html"] for data in shown if "text/html" in data]
    assert sum("vega" in page for page in pages) == 2
    assert sum("<table" in page for page in pages) >= 4
