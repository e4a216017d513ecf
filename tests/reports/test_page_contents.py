"""Pages as both the app and the export get them, without a browser."""

import pytest
from awkward_run import add_awkward_run, add_lens_card
from typed_rows import NOW, add_run, row

from reports.caveats import caveats
from reports.pages import depth, null_attention, overview, rankings
from reports.panels import Note, Panel
from reports.results import Results, Slicing, current_results, from_view
from reports.sections import items_of
from reports.selection import Controls, Selection
from warehouse import WarehouseError, schemas
from warehouse.layout import Warehouse
from warehouse.parts import Label
from warehouse.reader import connect

PAGES = [overview.PAGE, rankings.PAGE, depth.PAGE, null_attention.PAGE]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("contents"))
    add_awkward_run(warehouse, "awkward")
    add_lens_card(warehouse, "awkward")
    add_run(warehouse, {("zig", "f"): [row(" ", False, depth=1)]}, "least", layers=1, heads=1)
    return warehouse


def select(warehouse, run, **narrowing):
    return Selection(Results(warehouse), run, Controls(), **narrowing)


def contents(page, selection):
    return [item for section in page.sections.values() for item in section(selection)]


def texts(panel):
    return [[cell.text for cell in cells] for cells in panel.table.cells]


def add_draw(run, language, **columns):
    draw = {"run": run.name, "language": language, "label": language.title(), "draw": 9}
    draw |= {"source": "typed", "source_revision": None, "source_stamp": None, "drawn_at": NOW}
    draw |= {"files_wanted": 3, "files_drawn": 2, "draw_id": "9"}
    file = {"path": "p", "repository": None, "content": "", "slice_start": 0, "targets": 1}
    with run.stage("draws") as part:
        part.append(schemas.DRAWS, draw | columns)
        for file_id in "xy":
            lists = {"token_ids": [[0]], "tags": [[]]}
            part.append(schemas.DRAWN_FILES, draw | file | lists | {"file_id": file_id})
        run.publish(part, Label(language, ("x", "y")))


def panels(section, selection):
    return {item.name: item for item in items_of(section, selection) if isinstance(item, Panel)}


def test_overview_sets_the_published_figures_beside_the_run(store):
    java, go = texts(next(overview.beside_the_thesis(select(store, "awkward"))))
    assert java[:3] + java[-2:] == ["Java*", "high", f"{100 * 268 / 400:.1f}", "69.20", "16.93"]
    assert go[:2] + go[-2:] == ["Go*", "low", "67.94", "12.35"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.path)
def test_one_wrong_prediction_in_an_unknown_language_still_draws(store, page):
    items = contents(page, select(store, "least"))
    cells = [
        text
        for panel in items
        if isinstance(panel, Panel) and panel.table
        for cells in texts(panel)
        for text in cells
    ]
    assert items
    assert not {"nan", "None", "<NA>"} & set(cells)


def test_ranking_by_rate_leaves_out_rare_tokens(tmp_path):
    warehouse = Warehouse(tmp_path)
    rows = [row("common"), row("common", depth=2)] * 30 + [row("sure")] * 10 + [row("rare")] * 9
    add_run(warehouse, {("go", "f"): rows})
    found = panels(rankings.rankings, select(warehouse, "run"))
    by_count, by_rate = found["by-count"], found["by-rate"]
    assert texts(by_count) == [["1", "common", ""], ["2", "sure", ""], ["3", "rare", ""]]
    assert texts(by_rate) == [["1", "sure", ""], ["2", "common", ""]]
    assert [cells[1].note for cells in by_rate.table.cells] == ["100%", "50%"]


def test_the_sql_shown_gives_the_rows_shown(store):
    selection = select(store, "awkward", only=["go"], excluded="%'\\")
    panels = [p for p in contents(rankings.PAGE, selection) if isinstance(p, Panel)]
    assert not {"%", "\\"} & set(panels[0].rows.frame["token"])
    assert "a'b\"" in set(panels[-1].rows.frame["token"])
    for panel in panels:
        assert connect(store).execute(panel.rows.sql).df().equals(panel.rows.frame.iloc[:, :-1])


def test_the_depth_page_shows_the_lens_card_or_how_to_make_it(store):
    *_, verdict, card = depth.depths_and_lens(select(store, "awkward"))
    *_, missing = depth.depths_and_lens(select(store, "least"))
    assert card.n == "1,234 tokens in 3 files"
    assert isinstance(missing, Note)
    assert "in 3 of 3 inner layers, with a mean KL of 1.00 nats against 2.00" in verdict.text
    assert "depthlens lens check --run least --warehouse " in missing.command


def test_sample_and_unfinished_runs_are_marked(store, tmp_path):
    warehouse = Warehouse(tmp_path)
    run = add_run(warehouse, {("go", "f"): [row()]})
    add_draw(run, "go", source="sample")
    add_draw(run, "java")
    selection = select(warehouse, "run")
    sample, unfinished = caveats(selection)
    assert "sample for Go. That code is model-written" in sample.text
    assert "Java 0 of 2, Go 1 of 3" in unfinished.text
    assert selection.labels == {"go": "Go"}
    assert overview.accuracy_table(selection, "all").table.cells[0][0].note == "unfinished"
    assert list(caveats(select(store, "awkward"))) == []


def test_answers_are_kept_until_the_warehouse_changes(tmp_path):
    warehouse = Warehouse(tmp_path)

    def targets():
        rows = current_results(warehouse).fetch(from_view("predictions"), Slicing(("run",)))
        return list(rows.frame["target"])

    assert targets() == []
    run = add_run(warehouse, {("go", "f"): [row("a")]})
    assert targets() == ["a"]
    assert current_results(warehouse) is current_results(warehouse)
    run.delete()
    add_run(warehouse, {("go", "f"): [row("b")]})
    assert targets() == ["b"]


def test_a_damaged_part_is_named(tmp_path):
    warehouse = Warehouse(tmp_path)
    run = add_run(warehouse, {("go", "f"): [row()]})
    next(run.folder.rglob("file_sums.parquet")).write_bytes(b"cut")
    with pytest.raises(WarehouseError, match=r"scores/go\..*depthlens runs check"):
        contents(overview.PAGE, select(warehouse, "run"))
