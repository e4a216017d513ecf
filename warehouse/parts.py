"""A part is a folder of files that appears whole, by one rename, and never changes."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from warehouse.schemas import TABLES, Table

MANIFEST = "manifest.json"
# Dictionaries suit every other column; these have too many distinct values.
ENCODINGS = {
    "position": "DELTA_BINARY_PACKED",
    "context_length": "DELTA_BINARY_PACKED",
    "content": "PLAIN",
    "probability": "BYTE_STREAM_SPLIT",
    "target_logprob": "BYTE_STREAM_SPLIT",
    "null_weights.list.element": "BYTE_STREAM_SPLIT",
    "deep_null_ratio": "BYTE_STREAM_SPLIT",
    "deep_null_weight": "BYTE_STREAM_SPLIT",
}
ROW_GROUP_ROWS = 120_000
ROW_GROUP_BYTES = 48 << 20


class PartWriter:
    """Collects one kind's tables in a staging folder. Leaving unpublished discards them."""

    def __init__(self, staging: Path, kind: str) -> None:
        self.kind, self.folder = kind, staging / uuid.uuid4().hex
        self.folder.mkdir(parents=True)
        self._files = {
            table.name: _TableFile(self.folder / table.filename, table.schema)
            for table in TABLES.values()
            if table.kind == kind
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def append(self, table: Table, columns: Mapping[str, Any] | pa.Table) -> None:
        rows = columns if isinstance(columns, pa.Table) else to_rows(table, columns)
        self._files[table.name].append(rows)

    def publish(self, destination: Path) -> bool:
        """Make the part visible, unless another job has published that name first."""
        for file in self._files.values():
            file.close()
        manifest = {path.name: _describe(path) for path in self.folder.iterdir()}
        (self.folder / MANIFEST).write_text(json.dumps(manifest, indent=1))
        return publish_folder(self.folder, destination)


class _TableFile:
    """Gathers small appends into row groups that are large enough to scan quickly."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._path, self._schema = path, schema
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []
        self._rows = self._bytes = 0

    def append(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self._rows += len(rows)
        self._bytes += rows.nbytes
        if self._rows >= ROW_GROUP_ROWS or self._bytes >= ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush().close()

    def _flush(self) -> pq.ParquetWriter:
        if self._writer is None:
            leaves = [
                f"{field.name}.list.element" if pa.types.is_list(field.type) else field.name
                for field in self._schema
            ]
            self._writer = pq.ParquetWriter(
                self._path,
                self._schema,
                compression="zstd",
                use_dictionary=[leaf for leaf in leaves if leaf not in ENCODINGS],
                column_encoding={leaf: ENCODINGS[leaf] for leaf in leaves if leaf in ENCODINGS},
                store_schema=False,
            )
        if self._waiting:
            self._writer.write_table(pa.concat_tables(self._waiting).combine_chunks())
        self._waiting, self._rows, self._bytes = [], 0, 0
        return self._writer


def to_rows(table: Table, columns: Mapping[str, Any]) -> pa.Table:
    """Lists and arrays are columns, a matrix is a column of lists, and a scalar is repeated."""

    def is_column(values: Any) -> bool:
        return hasattr(values, "__len__") and not isinstance(values, str)

    length = next((len(values) for values in columns.values() if is_column(values)), 1)

    def to_array(values: Any, dtype: pa.DataType) -> pa.Array:
        if not is_column(values):
            return pa.repeat(pa.scalar(values, dtype), length)
        if getattr(values, "ndim", 1) == 2:
            return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]).cast(dtype)
        return pa.array(values, dtype)

    arrays = [to_array(columns[field.name], field.type) for field in table.schema]
    return pa.Table.from_arrays(arrays, schema=table.schema)


def publish_folder(staged: Path, destination: Path) -> bool:
    """Sync, then rename. False if the destination is taken."""
    for path in [*staged.rglob("*"), staged]:
        _sync(path)
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        staged.rename(destination)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    _sync(destination.parent)
    return True


def find_damage(part: Path, *, thorough: bool) -> str | None:
    """What differs from the part as written. Sizes are compared, and checksums if thorough."""
    try:
        manifest = json.loads((part / MANIFEST).read_text())
    except (FileNotFoundError, ValueError):
        return f"{MANIFEST} is missing or unreadable"
    for name, written in manifest.items():
        if not (part / name).is_file():
            return f"{name} is missing"
        if (size := (part / name).stat().st_size) != written["bytes"]:
            return f"{name} has {size} bytes, not {written['bytes']}"
        if thorough and _describe(part / name) != written:
            return f"{name} fails its checksum"
    return None


def _describe(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"bytes": path.stat().st_size, "sha256": digest}


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
