import math

import duckdb
import psutil
import pytest
from typed_rows import add_run, row

from warehouse import WarehouseError, console, reader, schemas
from warehouse.console import Limits, run_query
from warehouse.console_process import confined_connection
from warehouse.layout import Warehouse
from warehouse.views import quote, views


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Warehouse(tmp_path_factory.mktemp("console") / "it's [my] data")
    add_run(store, {("go", "a"): [row("null"), row("NA", correct=False)], ("go", "b"): [row("x")]})
    (store.root.parent / "private.csv").write_text("word\nprivate\n")
    duckdb.connect(store.root.parent / "private.duckdb").close()
    return store


@pytest.fixture(scope="module")
def confined(store):
    return confined_connection(store, Limits())


def everything(store):
    return {path: path.read_bytes() for path in store.root.parent.rglob("*") if path.is_file()}


def test_every_view_reads_as_in_a_notebook(store, confined):
    notebook = reader.connect(store)
    for name in views():
        query = f"from {name} order by all"
        assert confined.sql(query).fetchall() == notebook.sql(query).fetchall()


@pytest.mark.parametrize(
    "statement",
    [
        "from read_csv({private})",
        "from read_text({private})",
        "from read_blob({part})",
        "from {private}",
        "from glob({private})",
        "attach {database}",
        "attach {new}",
        "create table t (word text); copy t from {private}",
        "copy (select 1) to {new}",
        "copy (select 1) to {private}",
        "copy (select 1) to {part} (format parquet, use_tmp_file false)",
        "export database {new}",
        "load {private}",
        "set enable_external_access = true",
        "reset disabled_filesystems",
        "set lock_configuration = false",
        "set memory_limit = '1TB'",
        "set temp_directory = {new}",
        "pragma profiling_output = {new}; pragma enable_profiling; select 1",
        "call enable_logging(storage = 'file', storage_path = {new}); select 1",
        "delete from stored_predictions",
        "from python_variable",
        "select getenv('PATH')",
    ],
)
def test_no_file_is_read_or_written(store, statement):
    python_variable = schemas.RUNS.schema.empty_table()  # noqa: F841
    paths = {
        "private": store.root.parent / "private.csv",
        "database": store.root.parent / "private.duckdb",
        "new": store.root.parent / "new.json",
        "part": next(store.parts.rglob("predictions.parquet")),
    }
    before = everything(store)
    with pytest.raises(duckdb.Error) as refusal, confined_connection(store, Limits()) as connection:
        connection.execute(statement.format(**{k: quote(str(v)) for k, v in paths.items()}))
    assert not isinstance(refusal.value, duckdb.ParserException)
    assert everything(store) == before


def test_values_arrive_as_they_are(store):
    answer = run_query(
        store,
        f"-- {'long ' * 50_000}\nset variable excluded_characters = 'x';"
        "select target, null as a, tier as a, 1.5, 'inf'::double, [1, 2], correct "
        "from predictions order by file_id, position; -- The end.",
        Limits(rows=2),
    )
    assert answer.columns[:3] == ["target", "a", "a"]
    assert answer.rows == [
        ["null", None, 2, 1.5, math.inf, "[1, 2]", True],
        ["NA", None, 2, 1.5, math.inf, "[1, 2]", False],
    ]
    assert answer.truncated


def test_an_empty_warehouse_has_empty_views(tmp_path):
    assert run_query(Warehouse(tmp_path), "select count(*) from accuracy").rows == [[0]]


@pytest.mark.parametrize(
    ("query", "limits", "message"),
    [
        ("select nothing from runs", Limits(), "nothing"),
        ("from read_text('private.csv')", Limits(), "reads the views, and no files"),
        (
            "select max(hash(range)) from range(1e15::bigint)",
            Limits(seconds=1),
            "stopped after 1 s",
        ),
        (
            "select len(repeat('x', range * 1e8::bigint)) from range(9)",
            Limits(memory_mb=300),
            "300 MB",
        ),
        ("select repeat('x', 2000000)", Limits(result_mb=1), "over 1 MB"),
    ],
)
def test_a_refusal_says_why_and_leaves_no_process(store, query, limits, message, monkeypatch):
    monkeypatch.chdir(store.root.parent)
    before = psutil.Process().children()
    with pytest.raises(WarehouseError, match=message):
        run_query(store, query, limits)
    assert set(psutil.Process().children()) <= set(before)


def test_the_process_inherits_no_secret(store, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    seen, watch = {}, console._watch

    def look_then_watch(process, limits):
        process.stdout.peek(1)  # It has replied, and waits for us to read the rest.
        seen.update(psutil.Process(process.pid).environ())
        process.stdout.read()
        watch(process, limits)
        return b'{"columns": [], "rows": [], "truncated": false}'

    monkeypatch.setattr(console, "_watch", look_then_watch)
    run_query(store, "select repeat('x', 2000000)")
    assert "PYTHONPATH" in seen
    assert "made-up" not in seen.values()
