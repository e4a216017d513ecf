"""Files of rows, in the formats that data sets of code come in."""

from ingest.tables.base import Opener, SourceTable
from ingest.tables.columnar import ArrowTable, ParquetTable
from ingest.tables.columns import ColumnRoles
from ingest.tables.json_rows import JsonTable
from ingest.tables.rows import SourceRow
from ingest.tables.spreadsheet import CsvTable

__all__ = [
    "FORMATS",
    "FORMAT_NAMES",
    "ColumnRoles",
    "Opener",
    "SourceRow",
    "SourceTable",
    "format_of",
    "table_in",
]

type Suffixes = tuple[str, ...]

# In order of preference, for a data set that has several.
FORMATS: dict[Suffixes, type[SourceTable]] = {
    (".parquet",): ParquetTable,
    (".jsonl", ".jsonl.gz", ".json.gz", ".ndjson", ".ndjson.gz"): JsonTable,
    (".arrow", ".feather"): ArrowTable,
    (".json",): JsonTable,
    (".csv", ".csv.gz", ".tsv", ".tsv.gz"): CsvTable,
}
FORMAT_NAMES = "Parquet, Arrow, JSON Lines, CSV or TSV"


def format_of(name: str) -> Suffixes | None:
    return next((suffixes for suffixes in FORMATS if name.lower().endswith(suffixes)), None)


def table_in(name: str, opener: Opener, columns: ColumnRoles) -> SourceTable:
    """The table in a file whose name has one of the formats."""
    suffixes = format_of(name)
    assert suffixes
    return FORMATS[suffixes](name, opener, columns)
