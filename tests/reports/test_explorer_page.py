import re

import pytest
from playwright.sync_api import expect
from typed_rows import add_run, row

from reports.pages.explorer import first_file
from reports.results import Results
from reports.selection import Controls, Selection

TRICKY = ["null", "NA", "$a + $b", "__init__", "List<T>", "<script>", "\\", "__proto__", ")", ")"]
SPACES = [" ", "\t", "\n", "_", "nan", "None", "%", "=1+1", "<img src=x onerror=alert(1)>"]


@pytest.fixture(scope="module", autouse=True)
def explored(served):
    files = {
        ("go", "a"): [row(text, correct=text != "NA", depth=3) for text in TRICKY],
        ("go", "b"): [row(text, correct=False, depth=1) for text in SPACES],
        ("java", "long"): [row("x", correct=position != 7000) for position in range(1, 12_000)],
    }
    add_run(served, files, "explored")


def grid_texts(page):
    return page.locator(".st-key-panel-layer-grid .mark-text.role-mark text").all_text_contents()


def test_tokens_stay_text_and_a_click_or_key_moves_the_grid(visit):
    page = visit("explorer", run="explored", language="go", file="a")
    expect(page.locator(".target")).to_have_count(10)
    assert page.locator(".target").all_text_contents() == TRICKY
    assert page.locator(".wrong").all_text_contents() == ["NA"]
    expect(page.locator(".chosen")).to_have_text("NA")
    expect(page.locator(".mark-text.role-mark text")).to_have_count(50)
    assert grid_texts(page)[-10:] == [text.replace(" ", "·") for text in TRICKY]

    page.locator(".target").nth(5).click()
    expect(page.locator(".dl-table .dl-token").first).to_have_text("<script>")
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("position=7"))
    link = page.get_by_role("link", name="See its attention")
    expect(link).to_have_attribute("href", re.compile("attention.*language=go&file=a&position=7"))

    page.get_by_role("combobox", name="File").click()
    page.get_by_role("option", name="b.txt").click()
    expect(page.locator(".wrong")).to_have_count(9)
    expect(page).not_to_have_url(re.compile("position"))
    expect(page.locator(".mark-text.role-mark text")).to_have_count(45)
    assert grid_texts(page)[-9:-1] == ["·", "→", "↵", *SPACES[3:-1]]


def test_a_long_file_opens_at_its_mistake_and_a_stale_link_is_named(visit):
    page = visit("explorer", run="explored", language="java", file="<b>gone</b>")
    expect(page.get_by_role("note")).to_contain_text("no scored file <b>gone</b>")
    expect(page.locator(".chosen")).to_have_attribute("data-position", "7000")
    expect(page.locator(".chosen")).to_be_in_viewport()
    assert page.locator(".target").count() <= 7501


def test_the_export_gets_the_first_file(served):
    [panel] = first_file(Selection(Results(served), "explored", Controls(), only=["go"]))
    assert panel.n == "10 predictions in a.txt"
    assert list(panel.rows.frame["token"][:8]) == ["null"] * 4 + ["?"] * 4
    assert [cell.text for cell in panel.table.cells[0][:3]] == ["NA", "identifier", "?"]
