import re
import shutil

import numpy as np
import pytest
import torch
from playwright.sync_api import expect
from tiny import LAYERS, load_network, save_model, write_code
from typer.testing import CliRunner

from depthlens.app import show_window
from depthlens.cli import app
from reports import ReportError
from reports.pages.attention import head_panel
from warehouse import reader
from warehouse.layout import Warehouse

CONTEXT = 48


@pytest.fixture(scope="module")
def model(served, tiny_model, tmp_path_factory):
    code = write_code(tmp_path_factory.mktemp("probed"), files=1)
    settings = f"--run probed --lang python --lens logit --context {CONTEXT} --stride 8"
    paths = ["--model", tiny_model, "--source", code, "--warehouse", served.root]
    arguments = ["infer", *settings.split(), "--predictions", "16", *map(str, paths)]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    return load_network(tiny_model)


@pytest.fixture(scope="module")
def stored(served, model):
    query = "from predictions join files using (run, language, file_id) where run = 'probed'"
    return reader.connect(served).execute(f"{query} order by position").df()


def test_a_stored_prediction_is_reproduced(served, model, stored):
    for target in stored[::5].itertuples():
        ids = target.token_ids[
            target.position - target.context_length + 1 : target.position
        ].tolist()
        window = show_window(served, "probed", ids)
        assert list(window.guesses["token_id"][-LAYERS:]) == list(target.layer_ids)
        sampled = window.null_ratios[np.arange(LAYERS), target.null_heads]
        assert sampled == pytest.approx(target.null_ratios)

        with torch.no_grad():
            eager = model(torch.tensor([[0, *ids]]), output_attentions=True).attentions[1][0, 1, -1]
        links = head_panel(window, layer=2, head=1).rows.frame
        drawn = links["weight"][links["from"] == links["from"].max()]
        expected = [eager[0], eager[1:-28].sum(), *eager[-28:]]
        assert list(drawn) == pytest.approx(list(map(float, expected)), abs=1e-4)


def test_a_window_can_stop_early_and_names_its_null_weight(served, model):
    window, short = show_window(served, "probed", "abcd", 2), show_window(served, "probed", "ab")
    assert list(window.unread["token"]) == ["c", "d"]
    assert window.guesses.equals(short.guesses)
    assert f"null weight {window.attention[1, 1, -1, 0]:.1%}" in head_panel(window, 2, 1).title


def test_a_bf16_run_is_drawn(project):
    project.score(run="narrow", precision="bf16", files=1, predictions=2)
    window = show_window(Warehouse(project.warehouse), "narrow", "a ÷ b")
    assert window.attention.sum(-1) == pytest.approx(1, abs=1e-3)
    assert "÷…" in set(head_panel(window, 1, 0).rows.frame["from_token"].str.strip("·"))


def test_a_snippet_that_is_too_long_is_refused(served, model):
    with pytest.raises(ReportError, match="65 tokens, and the model reads 1 to 64"):
        show_window(served, "probed", "x" * 64)


def test_a_changed_or_missing_model_is_refused(project, tmp_path):
    project.infer(run="probed", model=save_model(tmp_path / "model"), files=1)
    store = Warehouse(project.warehouse)
    save_model(tmp_path / "model", seed=1)
    with pytest.raises(ReportError, match="no longer has the weights"):
        show_window(store, "probed", "x")
    shutil.rmtree(tmp_path / "model")
    with pytest.raises(ReportError, match="no model folder"):
        show_window(store, "probed", "x")


def test_the_page_runs_on_demand_and_follows_clicks_and_links(visit, stored):
    page = visit("attention", run="probed")
    assert page.locator(".st-key-panel-head").count() == 0
    box, run = page.get_by_role("textbox", name="Code"), page.get_by_text("Run the model")
    for snippet, message in [("", "The box is empty"), ("x" * 20_001, "holds 20,001 characters")]:
        box.fill(snippet)
        run.click()
        expect(page.get_by_role("note")).to_contain_text(message)
        expect(box).to_have_value(snippet)
    box.fill("<b>) )")
    run.click()
    expect(page.locator(".st-key-panel-head")).to_be_visible(timeout=120_000)  # It imports torch.
    labels = page.locator(".st-key-panel-head .mark-text.role-mark text")
    expect(labels).to_have_text(["<s>", *"<b>)·)"] * 4)
    expect(page.locator(".st-key-panel-head .mark-rect.role-mark path")).to_have_count(28)

    page.locator(".st-key-panel-heads [aria-label^='Layer: 3; Head: 1; Null']").click()
    expect(page.get_by_role("heading", name="Layer 3, head 1")).to_be_visible()
    expect(page).to_have_url(re.compile("layer=3.*head=1"))

    box.fill("ab")  # It is not sent, and yet what runs is what the box holds.
    page.locator(".st-key-panel-heads [aria-label^='Layer: 2; Head: 1; Null']").first.click()
    expect(labels).to_have_text(["<s>", "a", "b"] * 4)
    expect(box).to_have_value("ab")

    target = stored.iloc[2]
    page = visit("attention", run="probed", file=target.file_id, position=target.position)
    assert target.context_length < CONTEXT
    expect(
        page.get_by_text(f"The {target.context_length} tokens that the model saw")
    ).to_be_visible()
    expect(labels.nth(1)).to_have_text(f"({target.context_length - 29} more)")
