"""`views.sql`, for the DuckDB CLI, which cannot ask Python which parts count.

Jobs write the answer down, in one listing for each run. The script compares every file with
those listings when it starts, and refuses the runs that differ.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from warehouse import scans
from warehouse.contents import Contents
from warehouse.layout import LENSES, Warehouse
from warehouse.schemas import LENS_KINDS, TABLES
from warehouse.staging import replace_text
from warehouse.views import definitions, macros, quote, sql_folder


def write_listing(warehouse: Warehouse, owner: str) -> None:
    contents, listed = Contents(warehouse, owner), None
    while contents.state != listed:  # A job beside this one may publish in the meantime.
        text = json.dumps(_listing(contents))
        replace_text(warehouse.listing(owner), text, warehouse.staging)
        contents, listed = Contents(warehouse, owner), contents.state


def script() -> str:
    """Its paths are relative, so that the folder can be moved."""
    checks = (sql_folder() / "setup" / "listings.sql").read_text(encoding="utf-8")
    stored = []
    for table in TABLES.values():
        comparison = "=" if table.kind in LENS_KINDS else "<>"
        faults = f"(from refused_runs where owner {comparison} '{LENSES}')"
        stored.append(
            f"set variable {table.relation} = coalesce(listed_sql('{table.name}'), "
            f"{quote(scans.scan(table, []))});\n"
            f"create or replace view {table.relation} as "
            f"from query(getvariable('{table.relation}')) union all {scans.refusal(table, faults)};"
        )
    return "\n".join([checks, macros(), *stored, *definitions()])


def _listing(contents: Contents) -> dict[str, object]:
    root = contents.warehouse.root

    def read_relative(files: Sequence[Path], schema: pa.Schema) -> str:
        return scans.read_parquet([Path(*file.parts[-5:]) for file in files], schema)

    faults = [*contents.faults(kind) for kind in contents.kinds]
    tables = [table for table in TABLES.values() if table.kind in contents.kinds]
    queries = {
        table.name: scans.scan(table, contents[table.kind].shares, read_relative)
        for table in tables
        if contents[table.kind].shares
    }
    files = {
        f"{part.folder.relative_to(root).as_posix()}/{name}": checksum.sha256
        for kind in contents.kinds
        for part in contents[kind].parts
        for name, checksum in part.files.items()
        if name.endswith(".parquet")
    }
    return {
        "owner": contents.owner,
        "fault": f"The part {faults[0].folder.name} {faults[0].problem}" if faults else None,
        "files": files,
        "queries": queries,
    }
