"""Where a code model fails, in which language, how sure it was, and what its attention did."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb

__all__ = ["connect"]


def connect(path: str | Path | None = None) -> "duckdb.DuckDBPyConnection":
    """A DuckDB connection with every view. It blocks no job, and sees results as they arrive.

    The path defaults to `$DEPTHLENS_WAREHOUSE`, then to `data/`.
    """
    from warehouse import reader
    from warehouse.store import Warehouse

    warehouse = Warehouse(path)
    if not warehouse.exists():
        message = f"There is no warehouse in {warehouse.root}, so every view is empty."
        warnings.warn(f"{message} Fill it with: depthlens infer", stacklevel=2)
    return reader.connect(warehouse)


class UsageError(Exception):
    """A command or study cannot be carried out as given. The message says why, in one line."""
