"""The Baselines page, in the browser and as the export draws it."""

import re

import pytest
from ngram_runs import score_source
from playwright.sync_api import expect

import depthlens
from reports.pages.baselines import PAGE
from reports.panels import Note, Panel
from reports.results import Results
from reports.selection import Controls, Selection
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun

MARKUP = "<b>__a__</b>"


def score(warehouse, folder, files, name="baselines"):
    folder.mkdir(exist_ok=True)
    for number in range(6):
        (folder / f"{number}.py").write_text(f"x{number} = '{MARKUP * 30}'\n")
    return score_source(warehouse, folder, "python", files, name)


def drawn(run):
    selection = Selection(Results(run.warehouse), run.name, Controls())
    return [item for section in PAGE.sections.values() for item in section(selection)]


def test_the_page_says_what_to_run_before_a_fit_and_after_the_run_grows(tmp_path):
    warehouse = Warehouse(tmp_path / "data")
    run = score(warehouse, tmp_path / "code", 2)
    [command] = {note.command for note in drawn(run)}
    assert command.endswith(f"ngram fit --all --run baselines --warehouse {warehouse.root}")

    depthlens.ngram_fit(smoothing="stupid-backoff", order=[1, 2], warehouse=warehouse.root)
    score(warehouse, tmp_path / "code", 3)
    note, *rest = drawn(run)
    assert isinstance(note, Note)
    assert "has grown" in note.text
    panels = {item.name: item for item in rest if isinstance(item, Panel)}
    assert panels["lead"].n == "80 predictions in 2 files"
    assert any("may be of the scored projects" in getattr(item, "text", "") for item in rest)
    assert "orders-top1" in panels
    assert "orders-perplexity" not in panels


def test_a_model_that_is_never_right_gets_a_note_for_its_shared_predictions(project):
    project.infer(run="wrong", files=1, predictions=2)
    assert project.value("select count_if(correct) from predictions") == 0
    project.run("ngram", "fit")
    items = drawn(StoredRun(Warehouse(project.warehouse), "wrong"))
    notes = [item.text for item in items if isinstance(item, Note)]
    assert sum("no right prediction" in note for note in notes) == 3


@pytest.fixture(scope="module")
def fitted(served, tmp_path_factory):
    run = score(served, tmp_path_factory.mktemp("code"), 2)
    score_source(served, "sample", "go", 3, run.name)
    smoothings = ["mle", "stupid-backoff", "cache"]
    depthlens.ngram_fit(run=run.name, smoothing=smoothings, order=4, warehouse=served.root)
    return run.name


def test_every_tab_is_drawn_and_code_stays_text(fitted, visit):
    page = visit("baselines", run=fitted)
    expect(page.get_by_role("row").filter(has_text="mle-4").last).to_contain_text("∞")
    for tab, text in [
        ("Shared predictions", "Identifier"),
        ("Across languages", "Trained on"),
        ("Zipf's law", "Share of tokens"),
        ("Suggestions and samples", MARKUP),
    ]:
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_text(re.compile(text)).first).to_be_visible()
