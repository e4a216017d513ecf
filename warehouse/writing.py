"""Writes the files of one part into a scratch folder."""

import glob
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from warehouse.checksums import checksum_of
from warehouse.parts import MANIFEST, Label, manifest_text
from warehouse.reader import job_cursor
from warehouse.schemas import StoredTable, tables_of
from warehouse.views import quote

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
SUMMING_THREADS = 3


class PartWriter:
    """Takes rows for one kind's tables. Other files may be written into `folder` directly."""

    def __init__(self, folder: Path, kind: str) -> None:
        self.folder, self.kind = folder, kind
        self._files = {
            table: _TableFile(folder / table.filename, table.schema) for table in tables_of(kind)
        }

    def append(self, table: StoredTable, columns: Mapping[str, Any] | pa.Table) -> None:
        rows = to_rows(table, columns) if isinstance(columns, Mapping) else columns
        self._files[table].append(rows if rows.schema == table.schema else rows.cast(table.schema))

    def finish(self, label: Label, written: int) -> None:
        """Close the tables, add their sums, and write the manifest."""
        sums = [table for table in self._files if table.sums_of]
        for table in self._files.keys() - sums:
            self._files[table].close()
        # A small part comes from a slow model, which may need the other cores.
        is_large = any(file.length >= ROW_GROUP_ROWS for file in self._files.values())
        with ThreadPoolExecutor(SUMMING_THREADS if is_large else 1) as threads:
            for table, rows in zip(sums, threads.map(self._sums, sums), strict=True):
                self.append(table, rows)
                self._files[table].close()
        files = {path.name: checksum_of(path) for path in sorted(self.folder.iterdir())}
        (self.folder / MANIFEST).write_text(manifest_text(label, files, written))

    def _sums(self, table: StoredTable) -> pa.Table:
        assert table.sums_of
        path = quote(glob.escape((self.folder / table.sums_of.filename).as_posix()))
        with job_cursor() as cursor:
            rows = f"from read_parquet({path}, hive_partitioning = false)"
            query = f"with staged as not materialized ({rows}) from {table.name}_of('staged')"
            return cursor.sql(query).to_arrow_table()


class _TableFile:
    """Gathers small appends into row groups that are large enough to scan quickly."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._path, self._schema = path, schema
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []
        self._rows = self._bytes = 0  # Of those that are waiting.
        self.length = 0

    def append(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self.length += len(rows)
        self._rows += len(rows)
        self._bytes += rows.get_total_buffer_size()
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


def to_rows(table: StoredTable, columns: Mapping[str, Any]) -> pa.Table:
    """Lists and arrays are columns, a matrix is a column of lists, and a scalar is repeated."""

    def is_column(values: Any) -> bool:
        return hasattr(values, "__len__") and not isinstance(values, str)

    length = next((len(values) for values in columns.values() if is_column(values)), 1)

    def to_array(values: Any, dtype: pa.DataType) -> pa.Array:
        if not is_column(values):
            return pa.repeat(pa.scalar(values, dtype), length)
        if getattr(values, "ndim", 1) == 2:
            offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
            return pa.ListArray.from_arrays(offsets, pa.array(values.ravel(), dtype.value_type))
        return pa.array(values, dtype)

    arrays = [to_array(columns[field.name], field.type) for field in table.schema]
    return pa.Table.from_arrays(arrays, schema=table.schema)
