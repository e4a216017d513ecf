import csv
import re

from playwright.sync_api import expect
from typed_rows import add_run, row

TRICKY = ["null", "NA", "$a$", "__init__", "<script>alert(1)</script>", "=1+1", "\\", "%"]


def test_queries_examples_errors_and_the_view_browser(served, visit):
    mistakes = [row(text, correct=False, probability=0.99) for text in TRICKY]
    add_run(served, {("go", "queried"): mistakes}, "queried")
    query = """select target as "<b>", null as "<b>" from predictions
        where run = 'queried' order by position"""
    page = visit("sql", query=query)
    expect(page.locator(".dl-table th")).to_have_text(["<b>", "<b>"])
    expect(page.locator(".dl-table .dl-token")).to_have_text(TRICKY)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    with download.value.path().open() as file:
        assert [line[0] for line in csv.reader(file)][1:7] == [*TRICKY[:5], "'=1+1"]

    page.get_by_role("combobox", name="Views").fill("depth_histogram")
    page.get_by_role("option", name="depth_histogram", exact=True).click()
    expect(page.locator(".dl-view")).to_contain_text("mean_probability double The model's mean")

    page.get_by_role("textbox", name="Query").fill("select 1234567::double")
    page.get_by_test_id("stSidebar").get_by_text("All targets").click()
    expect(page).to_have_url(re.compile("scope=all"))
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".dl-table td")).to_have_text(["1234567.0"])

    page.get_by_role("textbox", name="Query").fill('select "<i>" from runs')
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".st-key-sql-error")).to_contain_text('select "<i>" from runs')

    page.get_by_role("combobox", name="Examples").click()
    page.get_by_role("option", name="Confident mistakes").click()
    expect(page.locator(".dl-table th").last).to_have_text("mistakes")
    expect(page.get_by_role("textbox", name="Query")).to_have_value(re.compile("as mistakes"))
    expect(page).to_have_url(re.compile("query=.*mistakes"))
