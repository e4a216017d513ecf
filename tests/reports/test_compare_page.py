import pytest
from playwright.sync_api import expect
from typed_rows import add_run, row

from reports.pages.compare import PAGE
from reports.panels import Note
from reports.results import Results
from reports.selection import Controls, Selection
from warehouse.layout import Warehouse


def files(*marks, **columns):
    return {
        ("go", f"compared-{index}"): [row(correct=mark == "+", **columns) for mark in text]
        for index, text in enumerate(marks)
    }


def exported(store, run):
    selection = Selection(Results(store), run, Controls())
    return [item for section in PAGE.sections.values() for item in section(selection)]


def test_the_page_shows_paired_differences_and_what_limits_them(served, visit):
    add_run(served, files("++++", "++--", "+---"), "left")
    add_run(served, files("++--", "+---", "+---"), "right", stride=4)
    add_run(served, files("+", "+", "+"), "retokenised", tokenizer_fingerprint="other")
    page = visit("compare", run="left")
    expect(page.get_by_role("note")).to_have_text("The runs differ in stride (1 against 4).")
    cells = page.locator(".st-key-panel-differences tbody td")
    expect(cells).to_have_text(["Go", "3", "12", "58.33", "33.33", "25.00 [−37.10, 87.10]"])

    page.get_by_role("tab", name="By file").click()
    expect(page.locator(".st-key-panel-by-file .mark-symbol.role-mark path")).to_have_count(3)
    page.get_by_role("radio", name="retokenised").click()
    expect(page.get_by_role("note")).to_contain_text(
        ["differ in tokenizer", "only bits per byte compares"]
    )
    expect(page.get_by_text("Bits/byte: retokenised")).to_be_visible()


def test_the_export_says_once_that_slices_differ(tmp_path):
    add_run(Warehouse(tmp_path), files("++++", "+-"), "a")
    add_run(Warehouse(tmp_path), files("+-", "+-"), "b")
    note, *panels = exported(Warehouse(tmp_path), "a")
    assert "different slices in 1 of 2 shared files" in note.text
    assert [panel.name for panel in panels] == ["differences", "every-metric", "by-file"]
    assert panels[0].n == "4 predictions in 2 shared files"


@pytest.mark.parametrize(
    ("other", "message"),
    [({("go", "unshared"): [row()]}, "No other run"), (files("+", position=5), "other slices")],
)
def test_nothing_in_common_says_what_to_do(tmp_path, other, message):
    add_run(Warehouse(tmp_path), files("+"), "a")
    add_run(Warehouse(tmp_path), other, "b", context=5)
    [note] = exported(Warehouse(tmp_path), "a")
    assert isinstance(note, Note)
    assert message in note.text


def test_every_difference_between_the_runs_is_listed(tmp_path):
    store = Warehouse(tmp_path)
    add_run(store, files("+"), "before")
    other = {"model_fingerprint": "n", "model_revision": "abc", "null_threshold": 0.5}
    add_run(store, files("+"), "after", start_token=1, **other)
    assert exported(store, "before")[0].text == (
        "The runs differ in model revision (none against abc), weights (m against n), "
        "start token (none against 1), null threshold (0.9 against 0.5)."
    )
