import re

import pytest
from playwright.sync_api import expect
from typed_rows import add_run, row

from reports.pages.explorer import first_file
from reports.results import Results
from reports.selection import Controls, Selection
from reports.tokens import pieces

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
    page = visit("explorer", run="explored", language="go", file="a", scope="all")
    expect(page.locator(".target")).to_have_count(10)
    assert page.locator(".target").all_text_contents() == TRICKY
    assert page.locator(".wrong").all_text_contents() == ["NA"]
    expect(page.locator(".chosen")).to_have_text("NA")
    expect(page.locator(".mark-text.role-mark text")).to_have_count(25)
    assert grid_texts(page)[-5:] == [text.replace(" ", "·") for text in TRICKY[:5]]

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
    page.locator(".target").first.click()
    expect(page.locator(".mark-text.role-mark text").nth(-5)).to_have_text("·")
    assert grid_texts(page)[-5:] == ["·", "→", "↵", "_", "nan"]


def test_twenty_quick_key_presses_move_twenty_tokens_and_add_no_history(visit):
    page = visit("explorer", run="explored", language="java", file="long", position=100)
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator(".chosen")).to_have_attribute("data-position", "100")
    entry = page.evaluate("navigation.currentEntry.key")
    page.keyboard.press("Alt+ArrowRight")
    for pause in [0, 0, 0, 150] * 5:  # Some pauses are long enough for an answer to set out.
        page.keyboard.press("ArrowRight")
        page.wait_for_timeout(pause)
    expect(page.get_by_role("heading", name="around position 120")).to_be_visible()
    expect(page.locator(".chosen")).to_have_attribute("data-position", "120")
    assert "position=120" in page.url and page.evaluate("navigation.currentEntry.key") == entry
    expect(page.locator(".chosen")).to_be_in_viewport()
    expect(page.get_by_test_id("stVegaLiteChart")).to_be_in_viewport(ratio=1)


def test_another_run_opens_at_the_same_place_in_the_text(visit, served):
    add_run(served, {("go", "same"): [row(text) for text in ["ab", "cd", "ef"]]}, "pairs")
    add_run(served, {("go", "same"): [row(text) for text in "abcdef"]}, "letters")
    page = visit("explorer", run="letters", language="go", file="same", position=3)
    expect(page.locator(".chosen")).to_have_text("c")
    page.get_by_role("combobox", name="Run").fill("pairs")
    page.get_by_role("option", name="pairs").click()
    expect(page.locator(".chosen")).to_have_text("cd")


@pytest.mark.parametrize(
    ("tokens", "sizes", "texts", "labels"),
    [
        (["a", r" \xc3", r"\xb7"], [1, 2, 1], ["a", " ÷", ""], ["a", " ÷…", "÷…"]),
        (["<0xC3>", "<0xB7>"], [1, 1], ["÷", ""], ["÷…"] * 2),
        ([r"\xc3", r"\xb7"], [4, 4], [r"\xc3", r"\xb7"], [r"\xc3", r"\xb7"]),
    ],
)
def test_a_character_that_is_split_over_tokens_is_drawn_whole(tokens, sizes, texts, labels):
    assert [(p.text, p.label) for p in pieces(tokens, sizes)] == [*zip(texts, labels, strict=True)]


def test_a_long_file_opens_at_its_mistake_and_a_stale_link_is_named(visit):
    page = visit("explorer", run="explored", language="java", file="<b>gone</b>")
    expect(page.get_by_role("note")).to_contain_text("no scored file <b>gone</b>")
    expect(page.locator(".chosen")).to_have_attribute("data-position", "7000")
    expect(page.locator(".chosen")).to_be_in_viewport()
    assert page.locator(".target").count() <= 7501


def test_the_export_gets_the_first_file(served):
    [panel] = first_file(Selection(Results(served), "explored", Controls(), only=["go"]))
    assert panel.n == "8 predictions in a.txt"
    assert list(panel.rows.frame["token"][:8]) == ["null"] * 4 + ["?"] * 4
    assert [cell.text for cell in panel.table.cells[0][:3]] == ["NA", "identifier", "?"]
