"""Single tables, as people and their tools save them."""

import csv
import gzip
import json
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from written import MIXED, MIXED_JAVA, arrow, jsonl, parquet, read, spreadsheet

from ingest import IngestError
from ingest.languages import find_language
from ingest.sources import RawFile, Skipped, open_source

GO, JAVA, PYTHON = map(find_language, ("go", "java", "python"))

ROWS = [
    {"path": "a.py", "content": 'def f(a, b):\n\treturn "é;|"\n\n', "repo_name": "NA"},
    {"path": "b.py", "content": "    indented = 1", "repo_name": "007"},
    {"path": "c.py", "content": "x = 1\n" * 30_000, "repo_name": "007"},
]
FILES = {RawFile(f"{r['repo_name']}/{r['path']}", r["content"], r["repo_name"]) for r in ROWS}
CSV = spreadsheet(ROWS)
FORMS = {
    "plain.csv": CSV,
    "upper.CSV": CSV,
    "packed.csv.gz": gzip.compress(CSV),
    "excel.csv": CSV.decode().encode("utf-8-sig"),
    "unicode-text.tsv": spreadsheet(ROWS, delimiter="\t").decode().encode("utf-16"),
    "semicolons.csv": b"sep=;\r\n" + spreadsheet(ROWS, delimiter=";"),
    "old-mac.csv": spreadsheet(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "spaced.csv": spreadsheet(ROWS, quoting=csv.QUOTE_ALL).replace(b'","', b'", "'),
    "titled.csv": b"Code,,\r\nExported:,today,\r\n,,\r\n" + CSV + b",,\r\n \r\n",
    "trailing.csv": spreadsheet([{**row, "": ""} for row in ROWS]),
    "words.csv": CSV.replace(b"path,content,repo_name", b"Path , CONTENT,Repo name"),
    "indexed.csv": spreadsheet([{"": n, **row} for n, row in enumerate(ROWS)]),
    "packed.jsonl.gz": gzip.compress(jsonl(ROWS)),
    "array.json": json.dumps(ROWS, indent=2).encode(),
    "stream.arrow": arrow(ROWS),
    "file.feather": arrow(ROWS, pa.ipc.new_file),
}


def table(folder, name, data, **columns):
    (folder / name).write_bytes(data)
    return open_source(str(folder / name), columns)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_files(tmp_path, name):
    assert read(table(tmp_path, name, FORMS[name]), PYTHON) == FILES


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
        ("t.csv", CSV[:-99], "row on line 7 is broken"),
        ("t.csv", b"path,code\na.py,f(a, b)\n", "line 2 does not have the header's 2 cells"),
        ("t.csv", b"path,code\na.py,if x:\n    y\n", "line 3 does not have"),
        ("t.jsonl.gz", gzip.compress(jsonl(ROWS))[:-20], "broke off"),
    ],
    ids=[
        "cut",
        "list",
        "column",
        "number",
        "cut-parquet",
        "cut-csv",
        "comma",
        "newline",
        "cut-gzip",
    ],
)
def test_a_bad_table_is_an_error(tmp_path, name, data, message):
    with pytest.raises(IngestError, match=message):
        read(table(tmp_path, name, data), JAVA)


@pytest.mark.parametrize(
    ("name", "data", "columns", "message"),
    [
        ("t.csv", CSV, {"body": "content"}, "role 'body'. Choose one of: code, path"),
        ("t.csv", CSV, {"tag": "split"}, "no column named 'split'. Its columns are 'path', 'co"),
        ("t.csv", b"body;kind\nx = 1;code\n", {}, "Its columns are 'body', 'kind'"),
        ("t.csv", b",body,kind\n0,x = 1,code\n", {}, "Its columns are '', 'body', 'kind'"),
        ("t.csv", b"code,code\na,b\n", {}, "two columns named 'code'"),
        ("t.csv", b"", {}, "is empty"),
        ("t.parquet", CSV, {}, "not a parquet file"),
        ("t.arrow", b"version https://git-lfs.github.com/spec/v1\n", {}, "git lfs pull"),
        ("t.py", b"x", {"code": "content"}, "have no columns"),
    ],
    ids=range(9),
)
def test_a_wrong_column_or_format_is_refused_on_opening(tmp_path, name, data, columns, message):
    with pytest.raises(IngestError, match=message):
        table(tmp_path, name, data, **columns)


def test_chosen_columns_replace_the_usual_ones(tmp_path):
    usual = {"content": "prose", "lang": "en", "repo": "r"}
    rows = [
        {**usual, "body": "a", "file": "a.py", "project": 7, "sets": ["easy", " test"]},
        {**usual, "body": "b", "file": "b.py", "project": None, "sets": "hard"},
        {**usual, "body": "c", "file": "c.py", "sets": float("nan")},
    ]
    columns = {"code": "body", "path": "file", "repository": "project", "tag": "sets"}
    assert read(table(tmp_path, "t.jsonl", jsonl(rows), **columns, language=""), PYTHON) == {
        RawFile("7/a.py", "a", "7", ("easy", "test")),
        RawFile("b.py", "b", None, ("hard",)),
        RawFile("c.py", "c"),
    }


def test_code_search_net_s_columns_are_known(tmp_path):
    row = {"func_code_string": "a", "func_path_in_repository": "m.py", "repository_name": "p"}
    assert read(table(tmp_path, "t.jsonl", jsonl([row])), PYTHON) == {RawFile("p/m.py", "a", "p")}


def test_columns_that_were_read_before_still_win(tmp_path):
    row = {"Content": "new", "func_code_string": "new", "text": "old"}
    source = table(tmp_path, "t.jsonl", b"\n" + jsonl([row]))
    assert read(source, PYTHON) == {RawFile("t.jsonl:2", "old")}


@pytest.mark.parametrize(
    "value",
    [
        "[" * 50_000 + "]" * 50_000,
        '{"]":' * 5000 + "1" + "}" * 5000,
        "9" * 5000,
        "NaN",
        '"\t\\ud800"',
    ],
    ids=["lists", "objects", "digits", "nan", "text"],
)
def test_oddities_in_unused_keys_are_ignored(tmp_path, value):
    lines = f'{{"odd": 1, "code": "a["}}\n{{"odd": {value}, "code": "b]"}}\n'
    found = read(table(tmp_path, "t.jsonl", lines.encode()), PYTHON)
    assert found == {RawFile("t.jsonl:1", "a["), RawFile("t.jsonl:2", "b]")}


def test_oddities_in_unused_columns_are_ignored(tmp_path):
    too_late = pa.array([date.max.toordinal() * 9], pa.date32())
    pq.write_table(pa.table({"when": too_late, "code": ["a"]}), tmp_path / "t.parquet")
    assert read(open_source(str(tmp_path / "t.parquet")), PYTHON) == {RawFile("t.parquet:1", "a")}


def test_rows_of_other_languages_are_counted_not_listed(tmp_path):
    labels = ["Go"] * 1500 + ["Ruby"] * 2 + ["Python.", " ｐｙｔｈｏｎ"]
    rows = [{"code": "x", "language": label} for label in labels]
    rows += [{"code": "x", "path": "a.rb"}, {"code": "x"}]
    assert read(table(tmp_path, "t.jsonl", jsonl(rows)), PYTHON) == {
        RawFile("t.jsonl:1503", "x"),
        RawFile("t.jsonl:1504", "x"),
        Skipped("(1,500 rows)", "another language: Go", 1500),
        Skipped("(2 rows)", "unknown language: 'Ruby'", 2),
        Skipped("(1 row)", "unknown language: '.rb'"),
        Skipped("(1 row)", "unknown language: none is given"),
    }


@pytest.mark.parametrize(
    ("start", "kept"),
    [
        ("<reponame>a/b<filename>m.py<gh_stars>1-10\n", ""),
        ("<filename>src/a b.py\r\n", ""),
        ("<gh_stars>0\n", ""),
        ("y = '<reponame>'\n<filename>a\n", "y = '<reponame>'\n<filename>a\n"),
    ],
)
def test_starcoderdata_s_first_line_is_removed(tmp_path, start, kept):
    source = table(tmp_path, "t.jsonl", jsonl([{"content": f"{start}x = 1\n"}]))
    assert read(source, PYTHON) == {RawFile("t.jsonl:1", f"{kept}x = 1\n")}
