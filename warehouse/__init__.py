"""Immutable Parquet parts under DuckDB views."""


class WarehouseError(Exception):
    """The warehouse cannot be read or written as asked. The message says why, in one line."""
