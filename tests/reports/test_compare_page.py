import re
from itertools import islice

import pytest
from playwright.sync_api import expect
from typed_rows import add_run, row

import depthlens
from reports import ReportError
from reports.pages import between_languages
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


def exported(store, run, **choices):
    selection = Selection(Results(store), run, Controls(**choices), scope="all")
    return (item for section in PAGE.sections.values() for item in section(selection))


def test_the_page_shows_paired_differences_and_what_limits_them(served, visit):
    add_run(served, files("++++", "++--", "+---"), "left")
    add_run(served, files("++--", "+---", "+---"), "right", stride=4)
    add_run(served, files("+", "+", "+"), "retokenised", tokenizer_fingerprint="other")
    page = visit("compare", run="left", scope="all")
    expect(page.get_by_role("note")).to_have_text(
        [
            "On these files left has better Top-1 than right, by 25.00 points on average. In Go "
            "the difference is not significant.",
            "The runs differ in stride (1 against 4).",
        ]
    )
    cells = page.locator(".st-key-panel-differences tbody td")
    expect(cells).to_have_text(
        ["Go", "3", "12", "58.33", "33.33", "25.00 [−37.10, 87.10]", "0.225"]
    )

    page.get_by_role("tab", name="By file").click()
    expect(page.locator(".st-key-panel-by-file .mark-symbol.role-mark path")).to_have_count(3)
    page.get_by_role("radio", name="retokenised").click()
    expect(page.get_by_role("note")).to_contain_text(
        ["differ in tokenizer", "only bits per byte compares"]
    )
    expect(page.get_by_text("Bits/byte: retokenised")).to_be_visible()

    page = visit(
        "compare", run="left", other="right", runs="retokenised", metric="top1", scope="all"
    )
    expect(cells).to_have_text(
        ["right base", "33.33", "left", "58.33 +25.00", "retokenised", "100.00"]
    )


def test_the_export_has_every_scope_and_says_once_that_slices_differ(tmp_path):
    add_run(Warehouse(tmp_path), files("++++", "+-"), "a")
    add_run(Warehouse(tmp_path), files("+-", "+-"), "b")
    items = list(exported(Warehouse(tmp_path), "a"))
    [note] = [item for item in items if isinstance(item, Note) and item.warning]
    assert "different slices in 1 of 2 shared files" in note.text
    panels = [item for item in items if not isinstance(item, Note)]
    assert [panel.name for panel in panels] == [
        *(
            f"{name}{scope}"
            for scope in ("", "-non-whitespace", "-non-excluded")
            for name in ("differences", "every-metric")
        ),
        "by-file",
    ]
    assert panels[0].n == "4 predictions in 2 shared files"
    again = depthlens.sql(panels[0].rows.sql, warehouse=tmp_path)
    assert sorted(again["value"]) == sorted(panels[0].rows.frame["value"]) == [0.5, 0.75]


def test_it_names_the_better_run_and_opens_on_what_differs(tmp_path):
    store, marks = Warehouse(tmp_path), ["+++-", "+++-", "++++", "+++-"]
    add_run(store, files(*marks, depth=1), "tuned")
    add_run(store, files(*marks, depth=1), "twin")
    add_run(store, files(*marks, depth=2), "logit", lens="other")
    add_run(store, files("----", "----", "+---", "+---"), "weak")

    def answer(run, **choices):
        return next(exported(store, run, **choices)).text

    better = "tuned has better Top-1 than weak in Go, by 68.75 points."
    assert answer("tuned", other="weak") == answer("weak", other="tuned") == better
    assert answer("logit", other="tuned").startswith(
        "On these files tuned has higher depth MRR than"
    )
    assert answer("tuned", other="twin") == "The runs have the same Top-1."
    assert answer("tuned", other="weak", runs=["logit"], metric="mrr").startswith(
        "Of the 2 runs beside the base, tuned has the highest depth MRR"
    )
    with pytest.raises(ReportError, match=r"cannot be 'top2' here\. It can be: top1, mrr"):
        answer("tuned", metric="top2")


@pytest.mark.parametrize(
    ("other", "message"),
    [({("go", "unshared"): [row()]}, "No other run"), (files("+", position=5), "other slices")],
)
def test_nothing_in_common_says_what_to_do(tmp_path, other, message):
    add_run(Warehouse(tmp_path), files("+"), "a")
    add_run(Warehouse(tmp_path), other, "b", context=5)
    [note] = exported(Warehouse(tmp_path), "a")
    assert message in note.text
    assert re.search(f"depthlens infer --like a .*--warehouse {tmp_path}$", note.command)


def test_every_difference_between_the_runs_is_listed(tmp_path):
    store = Warehouse(tmp_path)
    add_run(store, files("+"), "before")
    other = {"model_fingerprint": "n", "model_revision": "abc", "null_threshold": 0.5}
    add_run(store, files("-"), "after", start_token=1, **other)
    answer, differences = islice(exported(store, "before"), 2)
    assert "too thin for a test" in answer.text
    assert differences.text.startswith(
        "The runs differ in model revision (none against abc), weights (m against n), "
        "start token (none against 1) and null threshold (0.9 against 0.5). Each model or "
        "checkpoint's depth is read through its own lens"
    )


def test_the_overview_says_which_languages_differ_and_whether_syntax_explains_it(tmp_path):
    blank, name = row(" ", syntax="whitespace"), row(correct=False)
    mixes = {"go": [1, 2, 1], "java": [8, 9, 8]}
    typed = {
        (language, f"{language}{index}"): [blank] * blanks + [name] * (10 - blanks)
        for language, counts in mixes.items()
        for index, blanks in enumerate(counts)
    }
    add_run(Warehouse(tmp_path), typed, "a")
    answer, panel, *_ = between_languages.tests(
        Selection(Results(Warehouse(tmp_path)), "a", Controls(), scope="all")
    )
    assert answer.text == (
        "All targets: Java has better Top-1 than Go, by 70.00 points [56.91, 83.09]. That gap is "
        "within noise when the languages are given the same mix of syntax classes."
    )
    assert [[cell.text for cell in line] for line in panel.table.cells] == [
        ["Java", "Go", "70.00", "<0.001*", "0.00", "1.000"]
    ]
