"""The SQL behind each `stored_*` relation: the rows that count, and a refusal for the rest."""

import glob
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path

import pyarrow as pa

from warehouse.contents import Contents, Fault, Share
from warehouse.schemas import DRAWN_FILES, NGRAM_OVERLAP, TAG_PATTERNS, TRAINING_FILES, StoredTable
from warehouse.upgrades import is_stored, stored_schema, upgraded
from warehouse.views import quote

# Gives a query of these files' columns, with `run` and `part` from the names of their folders.
type FileReader = Callable[[Sequence[Path], pa.Schema], str]

SQL_TYPES = {
    "string": "text",
    "int8": "tinyint",
    "int16": "smallint",
    "int32": "int",
    "int64": "bigint",
    "timestamp[ms]": "timestamp",
}


def read_parquet(files: Sequence[Path], schema: pa.Schema) -> str:
    """DuckDB applies a filter on `run` to the file names, and opens no other run's files."""
    paths = ", ".join(quote(glob.escape(file.as_posix())) for file in files)
    columns = _names(name for name in schema.names if name != "run")
    return (
        f"select parse_path(filename)[-4] as run, parse_path(filename)[-2] as part, {columns} "
        f"from read_parquet([{paths}], filename = true, hive_partitioning = false)"
    )


def relation(
    table: StoredTable, owners: Iterable[Contents], read: FileReader = read_parquet
) -> str:
    """All of a table, verified. A query is refused only if it reaches a damaged run's rows."""
    shares, refusals = [], []
    for contents in owners:
        if table.kind not in contents.kinds:
            continue
        if fault := first_fault(table, contents):
            refusals.append(f"({quote(contents.owner)}, {quote(str(fault))})")
        else:
            shares += contents[table.kind].shares
    rows, faults = scan(table, shares, read), f"(values {', '.join(refusals)})"
    return f"{rows} union all {refusal(table, faults)}" if refusals else rows


def tagged_relation(table: StoredTable, owners: Sequence[Contents], tag: str) -> str:
    """As `relation`, but as if the runs had drawn only the files with this tag."""
    if table is NGRAM_OVERLAP:
        return "from query(error('What baselines share with the model is not stored by tag.'))"
    if table.sums_of and "file_id" not in table.schema.names:
        return _summed(table, tagged_relation(table.sums_of, owners, tag))
    rows = relation(table, owners)
    if "file_id" not in table.schema.names or table is TRAINING_FILES:
        return rows
    tagged = (
        f"with drawn_rows as not materialized ({relation(DRAWN_FILES, owners)}), "
        f"pattern_rows as ({relation(TAG_PATTERNS, owners)}) "
        f"from tags_of('drawn_rows', 'pattern_rows') where tag = {quote(tag)}"
    )
    return f"select * exclude (tag) from ({rows}) join ({tagged}) using (run, language, file_id)"


def first_fault(table: StoredTable, contents: Contents) -> Fault | None:
    faults = chain(contents.faults(table.kind), damaged(table, contents[table.kind].shares))
    return next(faults, None)


def damaged(table: StoredTable, shares: Iterable[Share]) -> Iterator[Fault]:
    """Verifies the files that a scan of the table reads."""
    for share in shares:
        if damage := share.part.find_damage([_source(table, share).filename]):
            yield damage_fault(share.part.folder, damage)


def damage_fault(folder: Path, damage: str) -> Fault:
    if folder.exists():
        return Fault(folder, f"is damaged: {damage}")
    return Fault(folder, "was replaced or deleted just now", "Repeat the query.")


def scan(table: StoredTable, shares: Sequence[Share], read: FileReader = read_parquet) -> str:
    """The shares' rows in order, in today's format. It verifies nothing."""
    groups = groupby(shares, key=lambda share: (share.part.version, share.left_out))
    queries = [_scan_alike(table, list(alike), read) for _, alike in groups]
    return " union all ".join(queries) or f"select unnest(null::{_row_type(table)}) where false"


def refusal(table: StoredTable, faults: str) -> str:
    """Rows that raise an error, one for each (run, message) in the relation `faults`.

    Only a filter on `run` passes below the unnest. So neither another filter nor a bare count
    can turn a refusal into an empty answer.
    """
    columns = _names(name if name == "run" else f"unreadable.{name}" for name in table.schema.names)
    return (
        f"select {columns} from (select run, unnest(error(message)::{_row_type(table)}[]) "
        f"as unreadable from {faults} as faults (run, message))"
    )


def _source(table: StoredTable, share: Share) -> StoredTable:
    """The table to read. Stored sums cover a whole part, and old parts may have none."""
    if table.sums_of and (share.left_out or not is_stored(table, share.part.version)):
        return table.sums_of
    return table


def _scan_alike(table: StoredTable, shares: list[Share], read: FileReader) -> str:
    version, left_out = shares[0].part.version, shares[0].left_out
    if (source := _source(table, shares[0])) is not table:
        return _summed(table, _scan_alike(source, shares, read))
    files = [share.part.folder / table.filename for share in shares]
    rows = upgraded(table, version, read(files, stored_schema(table, version)))
    query = f"select {_names(table.schema.names)} from ({rows})"
    if left_out and "file_id" in table.schema.names:
        query += f" where file_id not in ({', '.join(map(quote, sorted(left_out)))})"
    return query


def _summed(table: StoredTable, rows: str) -> str:
    sums = f"with summed_rows as not materialized ({rows}) from {table.name}_of('summed_rows')"
    return f"select {_casts(table)} from ({sums})"


def _names(names: Iterable[str]) -> str:
    return ", ".join('"' + name.replace(".", '"."') + '"' for name in names)


@cache
def _row_type(table: StoredTable) -> str:
    columns = (f'"{column.name}" {_sql_type(column.type)}' for column in table.schema)
    return f"struct({', '.join(columns)})"


def _casts(table: StoredTable) -> str:
    return ", ".join(f'"{c.name}"::{_sql_type(c.type)} as "{c.name}"' for c in table.schema)


def _sql_type(arrow: pa.DataType) -> str:
    if pa.types.is_list(arrow):
        return f"{_sql_type(arrow.value_type)}[]"
    return SQL_TYPES.get(str(arrow), str(arrow))
