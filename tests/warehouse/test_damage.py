"""Whatever a copy does to a warehouse, a query gives the right numbers or names the part."""

import errno
import fcntl
import os
import random
import shutil

import duckdb
import pytest
import tiny
from projects import Project

import depthlens
from warehouse import checksums
from warehouse.schemas import TABLES
from warehouse.views import views

TOTALS = "select files, predictions, round(perplexity, 6) from accuracy where scope = 'all'"
# One run's rows depend on the others of its series, so only `only_runs` can spare these.
ACROSS_RUNS = {"compared_runs", "matched_files", "base_file_differences", "series_metrics"}
VIEWS = sorted(views().keys() - {"scopes", "published_accuracy"} - ACROSS_RUNS)
PAIRED = {"file_differences", "run_differences", *(v for v in VIEWS if v.startswith("shared_file"))}
# Every view rests on these, which are much quicker to ask.
STORED = [table.relation for table in TABLES.values() if "run" in table.schema.names]


@pytest.fixture(scope="module")
def original(tmp_path_factory, tiny_model):
    """Two runs with everything that a run can hold. The first was scored in two goes."""
    project = Project(tmp_path_factory.mktemp("original"), tiny_model)
    tiny.write_code(project.source, files=10)
    project.score(run="r", files=2, lens="auto", tag="all=*")
    for name in ("r", "other"):
        run = project.score(run=name, files=4, lens="auto")
        depthlens.ngram_fit(run=run, order=2)
    depthlens.lens_check(run=run, lang="python")
    return project


@pytest.fixture
def copy(project, original):
    shutil.copytree(original.warehouse, project.warehouse)
    project.flags = original.flags | {"lens": "auto", "run": "r", "files": 4}
    return project


def totals(project, run="r"):
    return project.rows(f"{TOTALS} and run = '{run}'")


def answers(connection, run, relations):
    """Each one's rows for one run, or its refusal."""
    found = {}
    for view in relations:
        alone = f"and other_run = '{run}'" if view in PAIRED else ""
        try:
            rows = connection.sql(f"from {view} where run = '{run}' {alone}").fetchall()
            found[view] = sorted(
                str([round(x, 9) if type(x) is float else x for x in r]) for r in rows
            )
        except duckdb.Error as error:
            found[view] = error
    return found


@pytest.fixture(scope="module")
def right(original):
    with depthlens.connect(original.warehouse) as connection:
        return {run: answers(connection, run, STORED) for run in ("r", "other")}


def test_copies_merged_by_hand_count_each_file_once(copy, other_project):
    shutil.copytree(copy.warehouse, other_project.warehouse)
    other_project.flags = copy.flags
    copy.score(files=6)
    other_project.score(files=8)
    shutil.copytree(other_project.warehouse, copy.warehouse, dirs_exist_ok=True)
    assert totals(copy) == totals(other_project)
    assert copy.results("r") == other_project.results("r")
    for view in ("skipped_files", "run_languages", "token_rankings", "null_attention_by_token"):
        query = f"from {view} where run = 'r' order by all"
        assert [row[:6] for row in copy.rows(query)] == [r[:6] for r in other_project.rows(query)]


@pytest.mark.parametrize("change", [{"stride": 2}, {"source": "edited"}])
def test_runs_that_share_only_a_name_are_not_mixed(copy, other_project, change):
    if "source" in change:
        change = {"source": tiny.write_code(other_project.source, lines=13)}
    other_project.score(**copy.flags | change)
    shutil.copytree(other_project.warehouse, copy.warehouse, dirs_exist_ok=True)
    with pytest.raises(duckdb.Error, match=r"another model, lens or settings|does not continue"):
        totals(copy)
    assert depthlens.runs_check(set_aside=True, warehouse=copy.warehouse) == []
    assert totals(copy)[0][:2] == (4, 80)


def test_a_run_copied_beside_itself_is_another_run(copy, original):
    shutil.copytree(copy.warehouse / "parts/r", copy.warehouse / "parts/r (copy) [2]")
    assert totals(copy) == totals(copy, "r (copy) [2]") == totals(original)


def test_parts_copied_beside_themselves_and_litter_change_nothing(copy, right):
    for part in list(copy.warehouse.glob("parts/*/*/*")):
        shutil.copytree(part, part.with_name(f"Copy of {part.name}"))
    for folder in [path for path in copy.warehouse.rglob("*") if path.is_dir()]:
        (folder / ".DS_Store").write_text("litter")
    assert answers(depthlens.connect(copy.warehouse), "r", STORED) == right["r"]


@pytest.mark.parametrize(
    "lost",
    [
        *(f"parts/r/{kind}" for kind in ("record", "tags", "draws", "scores", "training")),
        *(f"parts/r/{kind}" for kind in ("counts", "baselines", "transfer")),
        *("parts/r", "parts/r/scores/*", "parts/r/draws/*", "parts/r/scores/*/manifest.json"),
        *("parts/r/scores/*/predictions.parquet", "parts/r/scores/*/file_sums.parquet"),
    ],
)
def test_a_loss_is_named_spares_the_other_run_and_is_mended(copy, right, original, lost):
    path = min(copy.warehouse.glob(lost))
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    connection = depthlens.connect(copy.warehouse)
    found = answers(connection, "r", STORED)
    refusals = {
        view: str(error) for view, error in found.items() if found[view] != right["r"][view]
    }
    assert refusals
    for message in refusals.values():
        assert f"The part {copy.warehouse}/parts/r/" in message and "--set-aside" in message
    assert answers(connection, "other", STORED) == right["other"]

    depthlens.runs_check(set_aside=True, warehouse=copy.warehouse)
    copy.score(tag="all=*")
    assert copy.results("r")[:2] == original.results("r")[:2]
    assert depthlens.runs_check(warehouse=copy.warehouse) == []


def test_no_view_gives_rows_of_a_lost_run_or_is_stopped_by_it(copy, original):
    shutil.rmtree(copy.warehouse / "parts/r")
    with depthlens.connect(copy.warehouse) as connection:
        lost, spared = (answers(connection, run, VIEWS) for run in ("r", "other"))
    with depthlens.connect(original.warehouse) as connection:
        assert spared == answers(connection, "other", VIEWS)
    assert not [view for view, rows in spared.items() if isinstance(rows, duckdb.Error)]
    assert all(rows == [] or "parts/r/" in str(rows) for rows in lost.values())
    assert "parts/r/" in str(lost["accuracy"])


def test_a_part_that_the_system_cannot_look_at_is_not_passed_over(copy):
    part = next((copy.warehouse / "parts/r/scores").iterdir())
    shutil.rmtree(part)
    part.symlink_to(part)  # As a failing disk does, it gives an error other than "no such file".
    with pytest.raises(duckdb.Error, match=f"Cannot read .*{part.name}"):
        totals(copy)


@pytest.mark.parametrize("lost", ["receipts", "listings", "warehouse.json", "locks", "views.sql"])
def test_nothing_but_the_parts_is_needed(copy, original, lost):
    path = copy.warehouse / lost
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert totals(copy) == totals(original)
    copy.score(files=5)
    assert path.exists()


@pytest.mark.parametrize("lost", ["parts", "parts/+lenses"])
def test_losing_a_whole_tree_is_no_empty_answer(copy, lost):
    shutil.rmtree(copy.warehouse / lost)
    with pytest.raises(duckdb.Error, match="is missing"):
        copy.rows("select count(*) from lens_cards where language = 'python'")


def test_no_flipped_bit_goes_unnoticed_on_an_open_connection(copy, monkeypatch):
    """Earlier checks are all trusted here, and the file's time is set back as rsync would."""
    monkeypatch.setattr(checksums, "SETTLED_SECONDS", 0.02)
    monkeypatch.setattr(checksums, "NOTED_BYTES", 0)
    connection, draw = depthlens.connect(copy.warehouse), random.Random(0)
    files = [f for f in copy.warehouse.glob("parts/r/*/*/*") if f.suffix == ".parquet"]
    for file in [*files, *copy.warehouse.glob("parts/r/*/*/manifest.json")]:
        table = file.stem if file.suffix == ".parquet" else min(file.parent.glob("*.parquet")).stem
        query = f"from stored_{table} where run = 'r' order by all"
        rows, good, status = connection.sql(query).fetchall(), file.read_bytes(), file.stat()
        bad = bytearray(good)
        bad[draw.randrange(len(bad))] ^= 1 << draw.randrange(8)
        file.write_bytes(bad)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        with pytest.raises(duckdb.Error, match=file.parent.name):
            connection.sql(query).fetchall()
        file.write_bytes(good)
        assert connection.sql(query).fetchall() == rows


def test_a_file_is_read_once_on_a_machine_until_it_changes(tmp_path, monkeypatch):
    file, reads = tmp_path / "large", []
    file.write_bytes(bytes(checksums.NOTED_BYTES))
    written, checksum_of = checksums.checksum_of(file), checksums.checksum_of
    monkeypatch.setattr(checksums, "SETTLED_SECONDS", 0)
    monkeypatch.setattr(checksums, "checksum_of", lambda p: (reads.append(p), checksum_of(p))[1])
    for _ in range(2):
        checksums._is_intact.cache_clear()  # As in a new process.
        assert checksums.find_damage(str(file), written) is None
    assert len(reads) == 1
    (tmp_path / "other").write_bytes(b"1" * written.bytes)
    (tmp_path / "other").replace(file)
    assert checksums.find_damage(str(file), written) == "fails its checksum"


def test_a_damaged_lens_cache_is_made_again(project, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPTHLENS_CACHE", str(tmp_path / "cache"))
    project.score(lens="auto", run="first", files=1)
    [parameters] = tmp_path.glob("cache/lenses/*/params.pt")
    content = bytearray(parameters.read_bytes())
    content[len(content) // 2] ^= 1
    parameters.write_bytes(content)
    assert "Fitting a lens" in project.infer(lens="auto", run="second", files=1).stderr
    assert project.results("first") == project.results("second")


def test_a_damaged_copy_of_the_lens_is_not_used(copy):
    [parameters] = copy.warehouse.glob("parts/+lenses/translators/*/params.pt")
    parameters.write_bytes(parameters.read_bytes()[::-1])
    assert "params.pt fails its checksum" in copy.refusal(files=5)


@pytest.mark.parametrize("edited", [False, True])
def test_after_a_repaired_draw_each_file_counts_once(project, edited):
    project.score()
    next(project.warehouse.rglob("skipped_files.parquet")).write_bytes(b"cut")
    tiny.write_code(project.source, lines=12 + edited)
    depthlens.runs_check(set_aside=True, warehouse=project.warehouse)
    assert f"Scoring {80 * edited} predictions" in project.infer().stderr
    assert project.rows("select count(*), count(distinct path) from files") == [(4, 4)]
    assert project.value("select count(*) from predictions") == 80
    assert project.rows(TOTALS)[0][:2] == (4, 80)


def test_a_connection_opened_before_the_first_job_sees_its_results(project):
    with pytest.warns(UserWarning, match="no warehouse"):
        cursor = depthlens.connect(project.warehouse).cursor()
    assert cursor.sql("select count(*) from predictions").fetchall() == [(0,)]
    project.score()
    assert cursor.sql("select count(*) from predictions").fetchall() == [(80,)]


def test_without_flock_a_job_goes_on_past_a_dead_jobs_marker(project, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    project.score(run="r", files=2)
    (project.warehouse / "locks/r/python.lock").write_text("4242\nanother-host\n")
    monkeypatch.setattr(fcntl, "flock", unsupported)
    project.score(run="r")
    assert totals(project)[0][:2] == (4, 80)
