"""Tables, downloaded data sets and the Hub."""

import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mock_hub import SHA, serve_hub

from ingest import IngestError
from ingest.languages import find_language
from ingest.sources import RawFile, Skipped, dataset, open_source
from ingest.tokens import Tokenizer

CPP, GO, JAVA = map(find_language, ("cpp", "go", "java"))


def parquet(rows):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), stream, row_group_size=5)
    return stream.getvalue()


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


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
MIXED = [
    {"code": "class A {}", "language": "Java", "repo_name": "a/b", "path": "A.txt"},
    {"code": "package a", "language": "GO", "repo_name": "a/b", "path": "a.go"},
    {"code": "class B {}", "language": None, "repo_name": None, "path": "B.JAVA"},
    {"code": "\0", "language": "java", "repo_name": None, "path": "C.java"},
    {"code": "unknown", "language": None, "repo_name": None, "path": None},
]
MIXED_JAVA = {
    RawFile("a/b/A.txt", "class A {}", "a/b"),
    RawFile("B.JAVA", "class B {}"),
    Skipped("C.java", "binary"),
    Skipped("(1 row)", "another language: Go"),
    Skipped("(1 row)", "unknown language: none is given"),
}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    with serve_hub(monkeypatch) as server:
        yield server


@pytest.fixture(params=["download", "hub"])
def publish(request, hub, tmp_path):
    """Make a source of some files, in a folder or on the Hub."""

    def source(files):
        if request.param == "hub":
            hub.files = files
            return open_source("acme/code")
        root = tmp_path / "the stack [v1] é"
        for name, data in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        return open_source(str(root))

    return source


def read(source, language, seed=0):
    return set(source.read(language, seed))


def table(folder, name, data):
    (folder / name).write_bytes(data)
    return open_source(str(folder / name))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("t.parquet", parquet(MIXED)),
        ("t.jsonl", jsonl(MIXED)),
        ("t.JSONL", jsonl(MIXED).replace(b"\n", b"\r\n\r\n").decode().encode("utf-8-sig")),
        ("t.jsonl", jsonl(MIXED).decode().encode("utf-16")),
    ],
    ids=["parquet", "jsonl", "bom-crlf", "utf-16"],
)
def test_a_table_is_filtered_by_label_then_extension(tmp_path, name, data):
    assert read(table(tmp_path, name, data), JAVA) == MIXED_JAVA


def test_a_table_without_labels_serves_one_language(tmp_path):
    source = table(tmp_path, "t.jsonl", jsonl([{"content": "a"}, {"content": "b\ud800"}]))
    assert read(source, JAVA) == {
        RawFile("t.jsonl:1", "a"),
        RawFile("t.jsonl:2", "b\udced\udca0\udc80"),
    }
    with pytest.raises(IngestError, match="--lang"):
        read(source, GO)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.jsonl", jsonl(MIXED)[:-9], "line 5 is not a whole JSON object"),
        ("t.jsonl", b"[1]\n", "not a whole JSON array of objects"),
        ("t.jsonl", jsonl([{"body": "x"}]), r"no column named 'content'.*'body'"),
        ("t.jsonl", jsonl([{"code": 7}]), "row 1 has 7 in column 'code', which is not text"),
        ("t.parquet", parquet(MIXED)[:-9], "Cannot read .*t.parquet"),
    ],
    ids=["cut", "list", "column", "number", "cut-parquet"],
)
def test_a_bad_table_is_an_error(tmp_path, name, data, message):
    with pytest.raises(IngestError, match=message):
        read(table(tmp_path, name, data), JAVA)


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
    with pytest.raises(IngestError, match="no Parquet, .* or TSV files"):
        read(open_source("acme/code"), JAVA)
