"""How the tables of older parts read as today's. The parts themselves are never changed.

To change the format, edit `schemas.py` and append an `Upgrade` here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import pyarrow as pa

from warehouse.schemas import StoredTable


@dataclass(frozen=True)
class Upgrade:
    version: int
    # By table and column, the SQL that gives its value in older rows. It may use their columns,
    # and `part`, the name of their part.
    new_columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Sums that are new or have changed. For older parts, queries compute them.
    new_sums: tuple[str, ...] = ()


UPGRADES = [
    Upgrade(
        2,
        new_columns={
            "runs": {
                "tokenizer": "model",
                "start_token": "null::int",
                "min_context": "context",
                "keep_comments": "false",
                "excluded_source": "null::text",
                "base_run": "null::text",
                "ablated_heads": "[]::text[]",
                "skipped_layers": "[]::int[]",
                "fill": "null::text",
                "mean_source": "null::text",
                "mean_files": "[]::text[]",
            },
            "draws": {"draw_id": "part"},
            "drawn_files": {"tags": "[]::text[]"},
            "skipped_files": {"draw_id": "part"},
            "scored_files": {"backend": "null::text"},
            "ngram_files": {"tier_hits": "null::int[]", "tier_losses": "null::double[]"},
            "ngram_overlap": {"whitespace": "syntax is not distinct from 'whitespace'"},
        },
        new_sums=(
            "file_sums",
            "bin_sums",
            "lexeme_sums",
            "depth_sums",
            "token_sums",
            "confusion_sums",
            "early_null_sums",
            "layer_sums",
            "exit_sums",
        ),
    ),
]
FORMAT = UPGRADES[-1].version


def is_stored(table: StoredTable, version: int) -> bool:
    """Whether a part of that version has the table, as it is defined today."""
    return not any(table.name in upgrade.new_sums for upgrade in _since(version))


@cache
def stored_schema(table: StoredTable, version: int) -> pa.Schema:
    added = {*step.new_columns.get(table.name, ()) for step in _since(version)}
    return pa.schema(column for column in table.schema if column.name not in added)


def upgraded(table: StoredTable, version: int, rows: str) -> str:
    """From a query of the rows that a version stored, one that has all of today's columns."""
    for upgrade in _since(version):
        if columns := upgrade.new_columns.get(table.name):
            values = ", ".join(f"{value} as {name}" for name, value in columns.items())
            rows = f"select *, {values} from ({rows})"
    return rows


def _since(version: int) -> list[Upgrade]:
    return [upgrade for upgrade in UPGRADES if upgrade.version > version]
