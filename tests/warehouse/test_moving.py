"""`runs export` and `runs import`."""

import shutil
import zipfile

import pytest
import tiny

import depthlens


@pytest.fixture
def packed(project, tmp_path):
    def pack(**flags):
        project.infer(run="r", **flags)
        file = tmp_path / f"{len(list(tmp_path.glob('*.zip')))}.zip"
        assert project.run("runs", "export", "r", file).exit_code == 0
        return file

    return pack


def test_a_run_travels_with_its_lens_and_goes_on_from_other_folders(
    project, other_project, packed, tiny_model, tmp_path
):
    model, lens = shutil.copytree(tiny_model, tmp_path / "model"), tmp_path / "lens"
    tiny.random_lens(tiny.load_network(model)).save(lens)
    project.infer(run="unrelated", files=1)
    run = project.score(run="r", files=2, model=model, lens=lens)
    depthlens.ngram_fit(run=run, order=2)
    depthlens.lens_check(run=run)
    file = packed(files=2, model=model, lens=lens)
    assert "2/2" in other_project.run("runs", "import", file).stdout
    for view in ("runs", "ngram_baselines", "ngram_predictions", "lens_cards", "files"):
        rows = other_project.rows(f"from {view} order by all")
        assert rows and rows == project.rows(f"from {view} where run = 'r' order by all")

    project.score(run="r", model=model, lens=lens)
    shutil.rmtree(lens)
    moved = model.rename(tmp_path / "their model")
    other_project.score(run="r", model=moved, lens=lens, source=project.source)
    assert other_project.results() == project.results("r")


def test_two_halves_merge_with_each_file_once(project, other_project, packed):
    file = packed(files=3)
    other_project.infer(run="r", files=2)
    other_project.infer(run="r", lang="go")
    for _ in range(2):
        other_project.run("runs", "import", file)
    project.infer(run="r", lang="go")
    assert other_project.results() == project.results()
    other_project.infer(run="r")  # Each half's own source still resumes it.
    assert other_project.value("select files_scored from runs") == 8


def test_another_run_under_a_taken_name_is_refused_until_it_is_renamed(
    project, other_project, packed
):
    file = packed()
    other_project.infer(run="r", stride=2)
    before = other_project.results()
    assert "stride 2, not 4. Import it under" in other_project.refusal("runs", "import", file)
    assert other_project.results() == before
    other_project.run("runs", "import", file, "--as", "theirs")
    assert other_project.results("theirs") == project.results("r")
    assert "already holds" in other_project.infer(run="theirs", source=project.source).stderr


def test_halves_that_drew_other_files_are_refused(other_project, packed):
    file = packed()
    tiny.write_code(other_project.source, lines=13)
    other_project.infer(run="r")
    assert "drew other python files" in other_project.refusal("runs", "import", file)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_whole_warehouse_is_imported_or_one_of_its_runs(project, other_project, tmp_path, zipped):
    for name in "ab":
        project.infer(run=name, files=1)
    origin = project.warehouse
    if zipped:
        origin = shutil.make_archive(tmp_path / "by-hand", "zip", origin.parent, origin.name)
    assert "choose one of: a, b" in other_project.refusal("runs", "import", origin, "--as", "c")
    other_project.run("runs", "import", origin, "--run", "b", "--as", "c")
    other_project.run("runs", "import", origin)
    assert list(depthlens.runs(warehouse=other_project.warehouse)["run"].sort_values()) == [*"abc"]


@pytest.mark.parametrize("fault", ["cut", "flipped", "part lost", "not a run", "absent"])
def test_a_bad_file_adds_nothing(other_project, packed, tmp_path, fault):
    good, bad = packed(), tmp_path / "bad"
    content = bytearray(good.read_bytes())
    if fault == "cut":
        bad.write_bytes(content[:-100])
    elif fault == "flipped":
        content[content.index(b"PAR1") + 50] ^= 1
        bad.write_bytes(content)
    elif fault != "absent":
        dropped = "parts/r/scores" if fault == "part lost" else ("parts", "receipts")
        with zipfile.ZipFile(good) as old, zipfile.ZipFile(bad, "w") as new:
            for name in old.namelist():
                if not name.startswith(dropped):
                    new.writestr(name, old.read(name))
    assert str(bad) in other_project.refusal("runs", "import", bad)
    assert not [
        *other_project.warehouse.glob("parts/*"),
        *other_project.warehouse.glob("staging/*"),
    ]


def test_a_damaged_run_is_not_packed_and_no_file_is_replaced(project, packed, tmp_path):
    assert "exists already" in project.refusal("runs", "export", "r", packed())
    next(project.warehouse.rglob("heads.parquet")).write_bytes(b"cut")
    assert "heads.parquet has 3 bytes" in project.refusal("runs", "export", "r", tmp_path / "x.zip")
    assert not (tmp_path / "x.zip").exists()
