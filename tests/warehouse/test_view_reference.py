from pathlib import Path

import pytest
from typed_rows import add_run, row

from warehouse import reader, schemas
from warehouse.console import Limits
from warehouse.console_process import answer, confined_connection
from warehouse.layout import Warehouse
from warehouse.parts import Label
from warehouse.reference import describe, descriptions, recipes, updated_docs
from warehouse.views import View

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Warehouse(tmp_path_factory.mktemp("recipes"))
    mistake = row("x", correct=False, probability=0.95, target_rank=9)
    add_run(store, {("go", "f"): [mistake, row("y"), row("}", correct=False)]}, "a")
    run = add_run(store, {("go", "f"): [row("x"), row("y"), row("}", correct=False)]}, "b")
    with run.stage("draws") as part:
        [draw] = run.rows(schemas.DRAWS)
        draw |= {"draw": 2, "draw_id": "2", "files_drawn": 0}
        part.append(schemas.DRAWS, draw)
        part.append(schemas.SKIPPED_FILES, draw | {"path": "tiny.go", "reason": "short"})
        run.publish(part, Label("go"))
    return store


def test_the_docs_are_up_to_date():
    stale = [path.name for path, text in updated_docs(DOCS).items() if path.read_text() != text]
    assert stale == [], "Run: python -m warehouse.reference docs"


def test_every_column_has_a_meaning():
    unexplained = [
        f"{view}.{column}"
        for view, description in descriptions().items()
        for column, _, meaning in description.columns
        if not meaning
    ]
    assert unexplained == []


def test_a_header_is_split_by_column():
    header = "-- One row per\n-- thing: any.\n--\n-- b: Starts\n--     and: goes on.\n--\n-- More."
    description = describe(View("v", f"{header}\nselect 1 -- a: no"), [("a", "INT"), ("b", "TEXT")])
    assert description.summary == "One row per thing: any. More."
    assert description.columns == [("a", "INT", ""), ("b", "TEXT", "Starts and: goes on.")]


@pytest.mark.parametrize("title", recipes())
def test_a_recipe_gives_rows_in_a_notebook_and_in_the_console(store, title):
    rows = reader.connect(store).execute(recipes()[title]).fetchall()
    confined = answer(confined_connection(store, Limits()), recipes()[title], Limits())
    assert rows
    assert sorted(map(tuple, confined["rows"]), key=str) == sorted(rows, key=str)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("The worst tokens, with your own exclusions", [("a", "go", 1, "x", 1, 1)]),
        ("Confident mistakes", [("a", "go", "x", "?", 1)]),
        ("How often two runs predict the same token", [("a", "b", 2 / 3)]),
    ],
)
def test_recipes_on_a_worked_example(store, title, expected):
    assert reader.connect(store).execute(recipes()[title]).fetchall() == expected
