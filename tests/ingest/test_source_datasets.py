"""Data sets, downloaded and on the Hub."""

import gzip
import hashlib

import pytest
from mock_hub import SHA, serve_hub
from written import MIXED, MIXED_JAVA, arrow, jsonl, parquet, read, spreadsheet, write

from ingest import IngestError
from ingest.languages import find_language
from ingest.selection import cleaned_ids
from ingest.sources import RawFile, Skipped, dataset, open_source
from ingest.tokens import Tokenizer

CPP, GO, JAVA, PYTHON = map(find_language, ("cpp", "go", "java", "python"))
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:5\nsize 9\n"
LOADER = b"class Code(datasets.GeneratorBasedBuilder):\n    pass\n"
CARD = b"---\npretty_name: Code\n---\nA card.\n"


def stack_rows(numbers):
    return [
        {
            "hexsha": f"{number:040x}",
            "max_stars_repo_name": f"owner/repo{number}",
            "max_stars_repo_path": "src/main.inl",
            "content": f"int x = {number};\n",
        }
        for number in numbers
    ]


STACK = {
    "README.md": b"",
    "data/java/train-0.parquet": parquet(stack_rows([999])),
    **{
        f"data/c++/train-{shard}.parquet": parquet(stack_rows(range(shard * 20, shard * 20 + 20)))
        for shard in range(4)
    },
}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with serve_hub(monkeypatch) as server:
        yield server


@pytest.fixture(params=["download", "hub"])
def publish(request, hub, tmp_path):
    """Make a source of some files, in a folder or on the Hub."""

    def source(files, **columns):
        if request.param == "hub":
            hub.files = files
            return open_source("acme/code", columns)
        return open_source(str(write(tmp_path / "the stack [v1] é", files)), columns)

    return source


def test_the_stack_gives_each_language_its_folder(publish):
    source = publish(STACK)
    assert read(source, CPP) == {
        RawFile(f"owner/repo{n}/src/main.inl", f"int x = {n};\n", f"owner/repo{n}")
        for n in range(80)
    }
    assert len(read(source, JAVA)) == 1
    assert read(source, GO) == set()


def test_json_shards_are_read_and_a_loading_script_is_not(publish):
    files = {"code.py": b"raise SystemExit", "data/go/data.json": jsonl([{"content": "package a"}])}
    assert read(publish(files), GO) == {RawFile("data/go/data.json#0:1", "package a")}


def test_shards_of_many_languages_are_filtered(publish):
    files = {"0.parquet": parquet(MIXED[:2]), "1.parquet": parquet(MIXED[2:])}
    assert read(publish(files), JAVA) == MIXED_JAVA


def test_a_budget_takes_seeded_row_groups_from_all_over(publish, monkeypatch):
    monkeypatch.setattr(dataset, "BUDGET_FILES", 13)
    source = publish(STACK)

    def numbers(seed):
        *files, rest = source.read(CPP, seed)
        assert rest.reason.startswith("not read")
        return [int(file.text[8:-2]) for file in files]

    draws = [numbers(seed) for seed in range(4)]
    assert numbers(0) == draws[0]
    assert all(len(draw) == 15 and len({n // 20 for n in draw}) == 3 for draw in draws)
    assert {n // 20 for draw in draws for n in draw} == {0, 1, 2, 3}
    assert len({n % 20 // 5 for draw in draws for n in draw}) > 2


def test_a_rare_language_does_not_download_everything(hub, monkeypatch):
    monkeypatch.setattr(dataset, "BUDGET_CHARACTERS", 30)
    hub.files = {f"part-{n}.jsonl.gz": gzip.compress(jsonl(MIXED)) for n in range(9)}
    source = open_source("acme/code")
    assert source.revision is None
    assert next(source.read(CPP, 0)).path == "(other rows)"
    assert len(hub.downloaded) <= 2
    assert (source.revision, source.stamp(CPP)) == (SHA, None)


def test_a_damaged_shard_is_an_error(publish):
    source = publish({**STACK, "data/c++/train-9.parquet": parquet(stack_rows([1]))[:-9]})
    with pytest.raises(IngestError, match=r"Cannot read .*train-9.parquet"):
        read(source, CPP)


@pytest.mark.parametrize(("name", "write"), [("b.parquet", parquet), ("b.jsonl", jsonl)])
def test_a_stream_that_breaks_is_an_error(hub, name, write):
    hub.files = {name.replace("b", "a", 1): write(MIXED), name: write(MIXED * 2)}
    hub.cut_off = {name}
    with pytest.raises(IngestError, match="broke off"):
        read(open_source("acme/code"), JAVA)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("acme/gated", "gated. Accept its terms at .*acme/gated, then run `hf auth login`"),
        ("src/main", "no such folder, and the Hub has nothing of that name"),
    ],
)
def test_hub_errors_say_what_to_do(hub, name, message):
    for attempt in (lambda: read(open_source(name), JAVA), lambda: Tokenizer.load(name)):
        with pytest.raises(IngestError, match=message) as caught:
            attempt()
        assert "\n" not in str(caught.value)


def test_an_unreachable_hub_gives_both_readings(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(IngestError, match="no such folder, and asking the Hub failed"):
        read(open_source("src/main"), JAVA)


def test_a_data_set_without_tables_is_an_error(hub):
    hub.files = {"code.tar": b"", "dataset_infos.json": b"{}"}
    with pytest.raises(IngestError, match=r"no Parquet, .* or TSV files"):
        read(open_source("acme/code"), JAVA)


ROWS = [{"content": f"x = {n}\n", "path": f"m{n}.py"} for n in range(3)]
FILES = {RawFile(row["path"], row["content"]) for row in ROWS}
LAYOUTS = {
    "a script beside numbered shards": {
        "loader.py": b"x = 99",
        "data/train-00000-of-00001.parquet": parquet(ROWS),
    },
    "a loading script": {"code.py": LOADER, "data/all.jsonl.gz": gzip.compress(jsonl(ROWS))},
    "github-code": {
        "README.md": CARD,
        "github-code.py": LOADER,
        "github_preprocessing.py": b"x = 99",
        "data/train-00000-of-01126.parquet": parquet(ROWS),
    },
    "starcoderdata": {
        "python/train-00000-of-00059.parquet": parquet(ROWS),
        "cpp/train-00000-of-00048.parquet": parquet([{"content": "int x;", "path": "a.py"}]),
    },
    "CodeSearchNet": {
        "python/final/jsonl/train/python_train_0.jsonl.gz": gzip.compress(jsonl(ROWS)),
        "python_licenses.pkl": b"",
    },
    "splits in CSV": {"train.csv": spreadsheet(ROWS[:2]), "test.csv": spreadsheet(ROWS[2:])},
    "an empty shard": {"part-0.jsonl": b"", "part-1.jsonl": jsonl(ROWS), "config.json": b"{}"},
    "the cache of datasets": {
        "code-train.arrow": arrow(ROWS),
        "cache-0123456789abcdef.arrow": arrow([{"content": "mapped", "path": "m.py"}]),
        "dataset_info.json": b"{}",
    },
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_every_usual_layout_gives_its_rows(publish, files):
    assert read(publish(files), PYTHON) == FILES


def test_what_datasets_saves_is_read(tmp_path):
    from datasets import Dataset, DatasetDict

    splits = DatasetDict(train=Dataset.from_list(ROWS[:2]), test=Dataset.from_list(ROWS[2:]))
    splits.save_to_disk(tmp_path / "splits")
    Dataset.from_list(ROWS).save_to_disk(tmp_path / "one", num_shards=2)
    Dataset.load_from_disk(tmp_path / "one").map(lambda row: {"content": "mapped"})
    assert list((tmp_path / "one").glob("cache-*"))
    for folder in ("splits", "one"):
        assert read(open_source(str(tmp_path / folder)), PYTHON) == FILES


def test_the_hub_s_cache_gives_its_current_snapshot(tmp_path):
    old = parquet([{"content": "old", "path": "old.py"}])
    files = {"refs/main": "b2", "blobs/1": parquet(ROWS), "snapshots/a1/rows.parquet": old}
    scripts = {"snapshots/b2/a.py": "x", "snapshots/b2/b.py": "x"}
    root = write(tmp_path / "datasets--acme--code", files | scripts)
    (root / "snapshots/b2/rows.parquet").symlink_to("../../blobs/1")
    for folder in (root, root / "snapshots/b2"):
        assert read(open_source(str(folder)), PYTHON) == FILES


@pytest.mark.parametrize(
    "files",
    [
        {"train.py": "x", "README.md": "A project.", "data/train.parquet": parquet(ROWS)},
        {"a.py": "x", "b.py": "x", "data/train-00000-of-00001.parquet": parquet(ROWS)},
        {"src/a.py": "x", "data/train-00000-of-00001.parquet": parquet(ROWS)},
        {"a.py": LOADER, "b.py": "x", "rows.jsonl": jsonl(ROWS)},
        {"README.md": CARD, "a.py": "x"},
        {"README.md": CARD, "index.csv": "file\n", **{f"{n}.py": "x" for n in range(11)}},
        {"main.go": "x", "results.csv": "a,b\n"},
        {"main.rb": "x", "package.json": "{}"},
    ],
)
def test_a_project_that_holds_data_is_a_folder_of_code(tmp_path, files):
    found = read(open_source(str(write(tmp_path, files))), PYTHON)
    assert {file.path for file in found} == {name for name in files if name.endswith(".py")}


def test_partitions_name_their_language(tmp_path):
    files = {f"lang={name}/0.parquet": parquet([{"content": name}]) for name in ("go", "java")}
    source = open_source(str(write(tmp_path, files)))
    assert [file.text for name in (GO, JAVA) for file in read(source, name)] == ["go", "java"]


def test_tables_that_are_no_shards_are_named(publish):
    files = {
        "python/0.parquet": parquet(ROWS),
        "python/more.jsonl": jsonl([{"content": "y = 1\n"}]),
        "python3/0.parquet": parquet([{"content": "y = 2\n"}]),
        "go/more.jsonl": jsonl([{"content": "y = 3\n"}]),
    }
    source = publish(files)
    assert read(source, PYTHON) - FILES == {
        Skipped("python/more.jsonl", "another format than the shards", 0),
        Skipped("python3/0.parquet", "not in a language's folder", 0),
    }
    assert len(cleaned_ids(source, PYTHON)) == 5


def test_an_exclusion_set_has_no_budget(publish, monkeypatch):
    monkeypatch.setattr(dataset, "BUDGET_FILES", 3)
    expected = {hashlib.sha256(f"int x = {n};\n".encode()).hexdigest()[:16] for n in range(80)}
    assert cleaned_ids(publish(STACK), CPP) == expected


def test_a_column_is_chosen_or_refused(publish):
    files = {"0.parquet": parquet([{"body": "x", "path": "a.py"}])}
    assert read(publish(files, code="body"), PYTHON) == {RawFile("a.py", "x")}
    with pytest.raises(IngestError, match=r"no column named 'src'. Its columns are 'body', 'path'"):
        read(publish(files, code="src"), PYTHON)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"data/train-00000-of-00001.parquet": LFS_POINTER, "a.py": "x"}, "git lfs pull"),
        ({"code.py": LOADER, "data/python.zip": b"PK"}, "Unpack its archives"),
        ({"train.csv": "body,path\nx,a.py\n"}, "--column code=NAME"),
    ],
)
def test_an_unusable_download_is_refused_when_it_is_opened(tmp_path, files, message):
    with pytest.raises(IngestError, match=message):
        open_source(str(write(tmp_path, files)))


def test_a_clone_serves_the_languages_that_git_lfs_fetched(tmp_path):
    files = {"data/go/0.parquet": LFS_POINTER, "data/python/0.parquet": parquet(ROWS)}
    source = open_source(str(write(tmp_path, files)))
    assert read(source, PYTHON) == FILES
    with pytest.raises(IngestError, match="git lfs pull"):
        read(source, GO)


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_asked_again_and_then_named(hub, status):
    hub.files, hub.refusals = {"0.parquet": parquet(ROWS)}, [status] * 3
    assert read(open_source("acme/code"), PYTHON) == FILES
    hub.refusals = [status] * 1000
    for attempt in (lambda: read(open_source("acme/code"), PYTHON), lambda: Tokenizer.load("a/b")):
        with pytest.raises(IngestError, match=f"HTTP {status}.*in a few minutes"):
            attempt()
    assert len(hub.refusals) > 950
