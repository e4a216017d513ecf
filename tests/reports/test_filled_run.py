"""A run that has everything, because every command that its pages suggested was run."""

import re
import shlex

import pytest
import tiny
from playwright.sync_api import expect
from projects import Project
from typer.testing import CliRunner

from depthlens.cli import app
from reports.pages import PAGES, depth, heads, null_attention
from reports.panels import Note
from reports.results import current_results
from reports.selection import Controls, Selection

SECTIONS = [
    *heads.PAGE.sections.values(),
    null_attention.PAGE.sections["Idle heads"],
    depth.PAGE.sections["Early exit"],
]
CHARTED_PAGES = [page for page in PAGES if page.path != "tokens"]
EVERY_SECTION = [section for page in PAGES for section in page.sections.values()]
# Each chart that is wider than its panel.
CLIPPED = """[...document.querySelectorAll('[data-testid=stVegaLiteChart]')].filter(chart =>
    chart.querySelector('.marks').getBoundingClientRect().width > chart.clientWidth + 1
).map(chart => chart.closest('[class*=st-key-panel]').innerText.split('\\n')[0])"""


class Interactive(Controls):
    interactive = True

    def each(self, key, label, options):
        return [self.choose(key, label, options)]


def shown(warehouse, run="roles", sections=SECTIONS, controls=Controls, **narrowing):
    selection = Selection(current_results(warehouse), run, controls(), **narrowing)
    items = [item for section in sections for item in section(selection)]
    notes = [item for item in items if isinstance(item, Note)]
    return notes, {item.name: item for item in items if item not in notes}


@pytest.fixture(scope="module")
def studied(served, tiny_model, tmp_path_factory):
    """Filled by the commands that the empty pages suggest, as they are shown."""
    project = Project(tmp_path_factory.mktemp("roles"), tiny_model)
    project.warehouse = served.root
    source = tiny.write_code(project.source.with_name("it's ours"), 5, suffixes=("py", "go", "jl"))
    project.score(run="roles", source=source, lang=None, files=2, predictions=16, stride=16)
    done = []
    for _ in range(3):  # Some commands are suggested only once others have run.
        notes, _ = shown(served, sections=EVERY_SECTION, controls=Interactive)
        for command in dict.fromkeys(n.command for n in notes if n.command not in ["", *done]):
            assert CliRunner().invoke(app, shlex.split(command)[1:]).exit_code == 0, command
            done.append(command)
    assert {"heads", "ablate", "complete", "ngram", "infer"} <= {shlex.split(c)[1] for c in done}
    return project


def test_each_tab_opens_with_an_answer_that_the_views_bear_out(served, studied):
    notes, panels = shown(served)
    roles, clusters, _, costs, idle, _ = (note.text for note in notes)
    assert not any(note.command for note in notes)

    def value(query):
        return studied.value(query.replace("ours", "run = 'roles'"))

    null = "select avg(null_weight) as mean from head_roles where ours group by layer, head"
    assert f" {value(f'select count(*) from ({null}) where mean > 0.5')} of 16 heads put" in roles
    kinds = "select count(distinct cluster) as n from head_roles where ours group by layer, head"
    assert clusters.startswith(f"{value(f'select count(*) from ({kinds}) where n = 1')} of 16")
    visible = "ours and scope = 'non_whitespace'"
    worst = value(
        "select arg_max(heads, bits_per_byte_change) from ablation_effects "
        f"where {visible} and syntax = 'all' and chosen_by = 'each_head'"
    )
    assert costs.startswith(f"Head {worst} is missed most")
    change = value(
        "select 100 * min(top1_change) from ablation_curves "
        f"where {visible} and chosen_by = 'null_ratio' and share = 0.25"
    )
    assert f"changes by {change:z.1f} points".replace("-", "−") in idle
    assert {"map-cluster", "head-cost", "idle-mean", "layer-accuracy", "early-exit"} <= {*panels}
    for panel in panels.values():
        assert panel.table is None or panel.table.cells


def test_only_tabs_for_looking_things_up_have_no_answer(served, studied):
    notes, silent = {}, set()
    for page in PAGES:
        for tab, section in page.sections.items():
            notes[page.path, tab], panels = shown(served, sections=[section], controls=Interactive)
            if panels and not any(note.is_answer for note in notes[page.path, tab]):
                silent.add(tab)
    assert silent <= {
        "The thesis",
        "Examples",
        "A first file",
        "By file",
        "Suggestions and samples",
    }

    def check(page, tab, query):
        assert studied.value(query.replace("ours", "run = 'roles'")) in notes[page, tab][0].text

    check(
        "baselines",
        "Zipf's law",
        "select format('{:.0f}% of its training', 100 * max(cumulative_share)) from zipf "
        "where ours and rank = 10",
    )
    check(
        "baselines",
        "Across languages",
        "select format('need {:.1f} times', min(other.bits_per_byte / own.bits_per_byte)) "
        "from ngram_transfer as other join ngram_transfer as own using (run, language) "
        "where ours and own.train_language = language and other.train_language <> language",
    )


def test_one_language_and_a_derived_run_have_pages_too(served, studied):
    assert "only one of these" in " ".join(note.text for note in shown(served, only=["go"])[0])
    studied.ablate(run="roles", layers=2, name="skipping", lang="go")
    studied.heads(run="skipping")
    notes, panels = shown(served, "skipping")
    assert "Sweeps belong to its base, roles" in " ".join(note.text for note in notes)
    assert panels["map-output-norm"].chart.to_dict()


def test_a_click_shows_that_head_and_its_examples_lead_to_its_attention(visit, studied):
    page = visit("heads", run="roles")
    page.locator(".st-key-panel-map-cluster [aria-label^='Layer: 3; Head: 1;']").first.click()
    expect(page.get_by_role("heading", name="Head 3.1: its cost")).to_be_visible()
    expect(page).to_have_url(re.compile(r"head=3\.1"))
    example = page.locator(".st-key-panel-head-examples a").first
    expect(example).to_have_attribute("href", re.compile("layer=3"))  # Panels arrive one by one.
    link = example.get_attribute("href")
    page.goto(page.url.partition("heads?")[0] + link.removeprefix("./"))
    expect(page.get_by_role("heading", name="Layer 3, head 1")).to_be_visible(timeout=120_000)
    assert page.locator(".dl-warning").count() == 0


@pytest.mark.parametrize("shown_page", CHARTED_PAGES, ids=lambda page: page.path)
def test_every_chart_fits_a_small_window(visit, served, studied, shown_page):
    page = visit(shown_page.path, run="roles")
    for tab, section in shown_page.sections.items():
        panels = shown(served, sections=[section], controls=Interactive)[1].values()
        if not (charted := [panel.name for panel in panels if panel.chart is not None]):
            continue
        if len(shown_page.sections) > 1:
            page.get_by_role("tab", name=tab, exact=True).click()
        for name in charted:
            expect(page.locator(f".st-key-panel-{name} .marks").first).to_be_attached()
        for width in (1280, 1024):
            page.set_viewport_size({"width": width, "height": 800})
            try:
                page.wait_for_function(f"!{CLIPPED}.length", timeout=10_000)
            finally:
                assert page.evaluate(CLIPPED) == [], (tab, width)
