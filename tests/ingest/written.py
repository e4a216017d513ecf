"""Model-written rows, and helpers that save and read them."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq

from ingest.sources import RawFile, Skipped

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


def parquet(rows):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), stream, row_group_size=5)
    return stream.getvalue()


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def spreadsheet(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def arrow(rows, form=pa.ipc.new_stream):
    stream, table = io.BytesIO(), pa.Table.from_pylist(rows)
    with form(stream, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return stream.getvalue()


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return root


def read(source, language, seed=0):
    return set(source.read(language, seed))
