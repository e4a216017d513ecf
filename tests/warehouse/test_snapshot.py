import contextlib
import itertools
import shutil

import duckdb
import pytest
from typed_rows import add_run, row

import depthlens
from warehouse import WarehouseError, reader
from warehouse.layout import Warehouse, entries
from warehouse.snapshot import write_snapshot
from warehouse.views import views

FILES = {
    ("go", "a"): [row("x", depth=2), row("null", correct=False)],
    ("go", "b"): [row("}"), row(" ")],
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    store = Warehouse(tmp_path_factory.mktemp("original") / "data")
    add_run(store, FILES)
    add_run(store, FILES, name="other")
    return store


@pytest.fixture
def store(original, tmp_path):
    return Warehouse(original.root.copy(tmp_path / "it's [my] data"))


def contents(connection):
    return {name: connection.sql(f"from {name} order by all").fetchall() for name in views()}


@pytest.fixture(scope="module")
def expected(original):
    return contents(reader.connect(original))


def test_a_snapshot_answers_every_view_without_the_warehouse(store, expected, tmp_path):
    write_snapshot(store, tmp_path / "runs.duckdb")  # Also the name of a view.
    shutil.rmtree(store.root)
    assert [path.name for path in tmp_path.iterdir()] == ["runs.duckdb"]
    with duckdb.connect(tmp_path / "runs.duckdb", read_only=True) as connection:
        assert contents(connection) == expected
    assert len(expected["predictions"]) == 8


def test_views_sql_answers_every_view_in_a_moved_folder(store, expected, tmp_path):
    with contextlib.chdir(store.root.rename(tmp_path / "moved")), duckdb.connect() as connection:
        connection.execute((tmp_path / "moved" / "views.sql").read_text())
        assert contents(connection) == expected


def test_an_existing_file_is_kept(store, tmp_path):
    (tmp_path / "mine.duckdb").write_text("mine")
    with pytest.raises(WarehouseError, match="exists already"):
        write_snapshot(store, tmp_path / "mine.duckdb")
    assert (tmp_path / "mine.duckdb").read_text() == "mine"


def test_a_file_made_while_copying_is_kept(store, tmp_path, monkeypatch):
    def list_and_race(*arguments):
        (tmp_path / "mine.duckdb").write_text("mine")
        return reader.list_contents(*arguments)

    monkeypatch.setattr("warehouse.snapshot.list_contents", list_and_race)
    with pytest.raises(FileExistsError):
        write_snapshot(store, tmp_path / "mine.duckdb")
    assert (tmp_path / "mine.duckdb").read_text() == "mine"


def test_a_failure_leaves_no_file(store, tmp_path):
    next(store.parts.rglob("predictions.parquet")).write_bytes(b"damaged")
    with pytest.raises(WarehouseError, match=r"No snapshot was written.*predictions\.parquet"):
        write_snapshot(store, tmp_path / "out.duckdb")
    assert list(tmp_path.iterdir()) == [store.root]


def test_a_missing_warehouse_or_folder_is_named(store, tmp_path):
    with pytest.raises(WarehouseError, match="no run in"):
        write_snapshot(Warehouse(tmp_path / "none"), tmp_path / "out.duckdb")
    with pytest.raises(WarehouseError, match="no folder"):
        write_snapshot(store, tmp_path / "none" / "out.duckdb")


def test_results_that_arrive_meanwhile_leave_no_orphan_rows(store, tmp_path, monkeypatch):
    arrivals, is_arriving = itertools.count(), []

    def list_then_publish(folder):
        found = entries(folder)
        if not is_arriving and "/run/" in str(folder):
            is_arriving.append(True)
            add_run(store, {("go", f"new{next(arrivals)}"): [row()]})
            is_arriving.clear()
        return found

    monkeypatch.setattr("warehouse.contents.entries", list_then_publish)
    write_snapshot(store, tmp_path / "out.duckdb")
    with duckdb.connect(tmp_path / "out.duckdb") as connection:
        counts = connection.execute(
            "select (select count(*) from predictions), (select sum(predictions) from runs), "
            "(select count(*) from predictions join files using (run, file_id))"
        ).fetchone()
    assert counts[0] == counts[1] == counts[2] > 8


def test_a_snapshot_of_one_run_holds_no_other(store, tmp_path):
    depthlens.snapshot(tmp_path / "one.duckdb", run="other", warehouse=store.root)
    with duckdb.connect(tmp_path / "one.duckdb") as connection:
        for table in ("runs", "predictions", "files", "tokens"):
            assert connection.sql(f"select distinct run from {table}").fetchall() == [("other",)]


@pytest.mark.parametrize("damage", ["flip", "lose", "copy"])
def test_views_sql_refuses_the_run_whose_files_differ_and_no_other(store, damage):
    file = next((store.parts / "run").rglob("file_sums.parquet"))
    if damage == "flip":
        file.write_bytes(file.read_bytes().replace(b"PAR1", b"PAR2"))
    elif damage == "lose":
        shutil.rmtree(file.parent)
    else:
        shutil.copytree(file.parent, file.parent.with_name("go.copy"))
    with contextlib.chdir(store.root), duckdb.connect() as connection:
        connection.execute(store.script.read_text())
        assert len(connection.sql("from accuracy where run = 'other'").fetchall()) == 3
        with pytest.raises(duckdb.Error, match=r"parts/run/scores/go\..*depthlens runs check"):
            connection.sql("from accuracy").fetchall()
