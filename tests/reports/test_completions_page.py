import random
import re
import shlex

import completed
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from depthlens.cli import app
from reports.diffs import diff_lines
from reports.export.latex import latex_table
from reports.markup import html
from reports.pages.completions import PAGE
from reports.panels import Note
from reports.results import Results
from reports.selection import Controls, Selection
from reports.tables import Cell

OURS = "run = 'written' and unit = 'line'"


def shown(warehouse, **narrowing):
    selection = Selection(Results(warehouse), "written", Controls(), **narrowing)
    items = [item for section in PAGE.sections.values() for item in section(selection)]
    notes = [item for item in items if isinstance(item, Note)]
    return notes, {item.name: item for item in items if not isinstance(item, Note)}


@pytest.fixture(scope="module")
def written(served, trained_model, tmp_path_factory):
    """Filled by the commands that the empty page suggests, as they are shown."""
    project = completed.project_in(tmp_path_factory.mktemp("written"), trained_model)
    project.warehouse = served.root
    project.flags |= {"run": "written", "files": 6, "predictions": 200, "stride": 24}
    project.score(tag=f"one={project.score().table('files')['path'].min()}")
    for _ in range(3):
        command = next(note.command for note in shown(served)[0] if note.command)
        assert CliRunner().invoke(app, shlex.split(command)[1:]).exit_code == 0
    return project


def test_each_tab_opens_with_an_answer_that_the_rows_bear_out(served, written):
    notes, panels = shown(served)
    accuracy, confidence, mistakes, lead = (note.text for note in notes)

    def share(view="completions", where="not only_punctuation", of="exact"):
        mean = written.value(f"select avg(({of})::int) from {view} where {OURS} and {where}")
        assert mean > 0
        return f"{mean:.0%}"

    assert f"writes {share()} of Python lines exactly" in accuracy
    sure = share(where="not only_punctuation and lowest_probability >= 0.5")
    assert f"keeps {share(of='lowest_probability >= 0.5')} of them" in confidence
    assert f"from {share()} to {sure}" in confidence
    name = re.search(r"class (\w+)", mistakes)[1]
    assert mistakes.startswith(share(where="not exact", of=f"wrong_syntax = '{name}'"))
    assert lead.endswith(f"kneser-ney-5, writes {share('ngram_completions')}.")
    for panel in panels.values():
        assert (
            panel.chart.to_dict() if panel.table is None else latex_table(panel, panel.table, "a")
        )


def test_thin_data_get_no_answer(served, written):
    notes, _ = shown(served, tag="one")
    assert [note.text.count("too thin") for note in notes] == [1] * 4


def test_an_example_opens_in_the_explorer_at_its_first_mistake(visit, written):
    page = visit("completions", run="written", tab="examples", cases="sure")
    [(expected, file_id, position)] = written.rows(
        f"select expected, file_id, wrong_position from completions where {OURS} and not exact "
        "and not only_punctuation order by lowest_probability desc, hash(file_id, position) limit 1"
    )
    expect(page.locator(".dl-side-file").first).to_contain_text(expected.strip())
    page.locator(".dl-diff").first.click()
    expect(page).to_have_url(re.compile(f"explorer.*file={file_id}&position={position}"))
    expect(page.get_by_role("heading", name=f"around position {position}")).to_be_visible()
    assert page.locator(".dl-warning").count() == 0


def test_a_diff_marks_changed_words_and_keeps_code_as_text():
    lines = diff_lines("  if a:\n  ", " f(<b>)\n  g()", " f(<i>\u202e)\n    g() ")
    assert [line.side for line in lines] == ["before", "file", "model", "both"]
    assert [text for line in lines for text, role in line.pieces if role == "changed" and text] == [
        *("b", "i", "\u202e")
    ]
    assert "".join(text for text, _ in lines[1].pieces) == " f(<b>)"
    drawn = html("cell", Cell("", diff=lines))
    assert "<i>" not in drawn
    assert "\\u202e" in drawn


@pytest.mark.parametrize("seed", range(20))
def test_a_diff_holds_both_texts(seed):
    draw = random.Random(seed)
    texts = ["".join(draw.choices(["a", "b", "(", " ", "\n"], k=12)) for _ in range(2)]
    lines = diff_lines("", *texts)
    for side, text in zip(("file", "model"), texts, strict=True):
        own = [line.pieces for line in lines if line.side in (side, "both")]
        spelt = ["".join(piece for piece, _ in pieces).strip() for pieces in own]
        assert spelt == [line.strip() for line in text.split("\n")]
