"""One `depthlens report` and one headless Chromium serve all browser tests.

A test module adds its own run to the `served` warehouse, then calls `visit("depth", run="mine")`.
"""

import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import Server

from warehouse.layout import Warehouse

PATIENCE_MS = 30_000


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    return Warehouse(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="session")
def server(served):
    with Server(served) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    """One context, so that Streamlit's scripts are fetched and compiled once."""
    names = ("chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("Browser tests need Chromium or Chrome on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        context = chromium.new_context(reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        yield context


@pytest.fixture(scope="session")
def tab(browser, server):
    """One for all tests, as opening another takes seconds. With it, what went wrong in it."""
    page, faults = browser.new_page(), []
    browser.request.get(server.printed)  # For the cookie.

    def check_host(request):
        if not request.url.startswith((server.address, "data:", "blob:", "file:")):
            faults.append(request.url)

    page.on("request", check_host)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    return page, faults


@pytest.fixture
def visit(tab, server):
    """Opens a page and waits until it is drawn. A traceback, a script error, a dialog or a
    request to another host fails the test."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 1000})

    def open_page(path="", **parameters):
        page.goto(f"{server.address}/{path}?{urlencode(parameters)}")
        page.locator("[data-drawn], [data-testid=stException]").first.wait_for(state="attached")
        assert page.get_by_test_id("stException").all_inner_texts() == []
        assert page.get_by_text("Page not found").count() == 0
        return page

    yield open_page
    faults += page.get_by_test_id("stException").all_inner_texts()
    assert faults == []
