"""`depthlens report` as a reader meets it."""

import re
import shutil
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from awkward_run import BEST, SHOWN_INSTEAD, WORST, add_awkward_run, add_lens_card
from playwright.sync_api import expect
from typed_rows import add_run, row

from depthlens.scoring.tags import store_tags, tag_patterns


@pytest.fixture(scope="module", autouse=True)
def runs(served):
    add_awkward_run(served, "awkward")
    add_lens_card(served, "awkward")
    add_awkward_run(served, "deep", languages=["go"], layers=30)


def panel(page, name):
    return page.locator(f".st-key-panel-{name}")


def parameters(page):
    return {key: value for key, [value] in parse_qs(urlsplit(page.url).query).items()}


def test_overview_keeps_its_filters_in_the_url(visit):
    page = visit(run="awkward")
    expect(panel(page, "null-by-layer").get_by_text("37.5")).to_have_count(2 * 4)
    expect(page.get_by_text("<b>model</b>")).to_be_visible()
    expect(page.get_by_text("Deploy")).to_have_count(0)
    page.get_by_role("link", name="Depth").click()
    expect(panel(page, "histogram-non-whitespace")).to_contain_text("n = 1,600 predictions")
    expect(panel(page, "lens-card")).to_contain_text("Logit lens")
    page.get_by_test_id("stSidebar").get_by_text("All targets").click()
    expect(panel(page, "histogram")).to_be_visible()
    page.get_by_test_id("stSidebar").get_by_text("Go", exact=True).click()
    expect(panel(page, "histogram")).to_contain_text("n = 800 predictions")

    page.get_by_role("link", name="Overview").click()
    expect(panel(page, "accuracy-all").locator("tbody tr")).to_have_count(1)
    assert parameters(page) == {"run": "awkward", "scope": "all", "languages": "go"}
    page.go_back()
    expect(panel(page, "histogram")).to_contain_text("n = 800 predictions")
    page.go_back()
    expect(panel(page, "histogram")).to_contain_text("n = 1,600 predictions")


def test_a_copied_link_shows_its_run_after_a_newer_one_starts(visit, served):
    older = add_run(served, {("go", "f"): [row()]}, "older", created_at=datetime(2030, 1, 1))
    page = visit("depth", languages="go,cobol")
    expect(page).to_have_url(re.compile("run=older"))
    newer = add_run(served, {("go", "f"): [row()] * 2}, "newer", created_at=datetime(2031, 1, 1))
    try:
        page = visit("depth", **parameters(page))
        expect(panel(page, "histogram-non-whitespace")).to_contain_text("n = 1 prediction")
        expect(page.get_by_role("note").first).to_contain_text("no language 'cobol'")
    finally:
        older.delete()
        newer.delete()


def test_overview_also_opens_under_its_name_and_with_brackets_in_the_url(visit):
    page = visit("overview", run="awkward", excluded="_(),.;")
    page.evaluate("history.replaceState(null, '', decodeURIComponent(location.href))")
    page.reload()
    expect(panel(page, "null-by-layer").get_by_text("37.5")).to_have_count(2 * 4)
    assert "(" in page.url
    assert page.locator(".marks [fill*='url('], .marks [style*='url(']").count() == 0


def test_tokens_stay_text_on_the_page_and_in_its_download(visit):
    page = visit("tokens", run="awkward", languages="go")
    ranking = panel(page, "by-count")
    expect(ranking.locator("td:nth-child(2) .dl-token")).to_have_text(BEST)
    shown = [token.replace(" ", "·") for token in WORST]
    expect(ranking.locator("td:nth-child(3) .dl-token")).to_have_text(shown)

    ranking.get_by_role("button", name="SQL").click()
    expect(page.get_by_test_id("stCode")).to_contain_text("FROM token_tallies")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        ranking.get_by_role("button", name="CSV").click()
    assert download.value.suggested_filename == "awkward-go-by-count.csv"
    assert ",'=1+1," in Path(download.value.path()).read_text(encoding="utf-8")

    page.get_by_role("textbox", name="Excluded characters").fill("%\\")
    page.keyboard.press("Enter")
    expect(ranking.locator("td:nth-child(2) .dl-token")).to_have_text(BEST[:-2])

    page.get_by_role("tab", name="Predicted instead").click()
    instead = panel(page, "instead-go").locator("td:nth-child(5) .dl-token")
    expect(instead).to_have_text(SHOWN_INSTEAD * 2)
    page.get_by_role("columnheader", name="Occurrences").click()
    expect(instead).to_have_text(SHOWN_INSTEAD[::-1] * 2)


def test_a_click_on_a_token_leads_to_its_occurrences_and_on_to_the_explorer(visit):
    page = visit("tokens", run="awkward", languages="go")
    page.get_by_role("link", name="#?&=").click()
    occurrences = panel(page, "occurrences")
    expect(occurrences).to_contain_text("n = 28 occurrences")
    first = occurrences.locator("tbody tr").first
    expect(first.locator(".dl-token")).to_have_text(["∈" * 15, "#?&=", "↵"])
    link = urlsplit(first.get_by_role("link").get_attribute("href"))
    place = {key: parse_qs(link.query)[key] for key in ("run", "language", "file", "position")}
    assert link.path == "./explorer"
    assert place == {"run": ["awkward"], "language": ["go"], "file": ["f"], "position": ["351"]}


@pytest.mark.parametrize(
    ("path", "tabs"),
    [
        (
            "depth",
            {
                "Depths": ("histogram", "Wrong predictions"),
                "Calibration": ("calibration", "Share right"),
                "Syntax": ("syntax", "67.0"),
                "Lexemes": ("lexemes", "67.0"),
            },
        ),
        (
            "null-attention",
            {
                "Layers": ("deep-layers", "15 to 30"),
                "Heads": ("heads-go", "38"),
                "Tokens": ("by-token-go", "__proto__"),
                "Equal samples": ("spread", "0.00"),
                "Correlations": ("correlations-weight", "−1.000"),
            },
        ),
    ],
)
def test_every_tab_draws_thirty_layers_of_one_language(visit, path, tabs):
    page = visit(path, run="deep", scope="all")
    for tab, (name, text) in tabs.items():
        page.get_by_role("tab", name=tab, exact=True).click()
        expect(panel(page, name)).to_contain_text(text)
    assert parameters(page)["tab"] == tab.lower()


def test_an_unknown_run_and_a_damaged_part_give_messages(visit, served):
    run = add_run(served, {("go", "f"): [row()]}, "damaged", created_at=datetime(2030, 1, 1))
    try:
        next(run.folder.rglob("file_sums.parquet")).write_bytes(b"cut")
        page = visit(run="*gone*")
        expect(page.get_by_role("note")).to_contain_text(["no run '*gone*'", "runs check"])
    finally:
        run.delete()


def test_an_empty_warehouse_says_what_to_run(visit, served, tmp_path):
    for tree in (served.parts, served.receipts):
        shutil.move(tree, tmp_path)
    try:
        expect(visit().get_by_role("note")).to_have_text(re.compile("no run.*depthlens infer"))
    finally:
        for tree in (served.parts, served.receipts):
            shutil.move(tmp_path / tree.name, tree)


def test_a_damaged_run_is_named_and_the_others_are_shown(visit, served):
    add_run(served, {("go", "f"): [row()]}, "sound")
    run = add_run(served, {("go", "f"): [row()]}, "lost")
    try:
        shutil.rmtree(run.folder / "draws")
        page = visit(run="sound", scope="all")
        expect(page.get_by_role("note").first).to_contain_text(
            re.compile("left out.*lost/draws/go")
        )
        expect(panel(page, "accuracy-all")).to_contain_text("100.0")
    finally:
        run.delete()


def test_the_sidebar_slices_every_number_by_tag(visit, served):
    run = add_run(served, {("go", "f"): [row()], ("go", "g"): [row(correct=False)]}, "tagged")
    store_tags(run, tag_patterns([("hard", "g.*")]))
    page = visit(run="tagged", scope="all")
    expect(panel(page, "accuracy-all")).to_contain_text("2 predictions in 2 files")
    page.get_by_role("combobox", name="Only files with this tag").click()
    page.get_by_role("option", name="hard").click()
    expect(panel(page, "accuracy-all")).to_contain_text("1 prediction in 1 file")
    page.get_by_role("link", name="Depth").click()
    expect(panel(page, "histogram")).to_contain_text("n = 1 prediction")
    assert parameters(page)["tag"] == "hard"
