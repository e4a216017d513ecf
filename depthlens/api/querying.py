"""SQL on the views."""

import warnings

lazy import duckdb
lazy import pandas as pd

from depthlens.api.calling import Location, public
from depthlens.errors import Error
lazy from warehouse import reader
lazy from warehouse.layout import Warehouse
lazy from warehouse.reader import explain


@public
def connect(path: Location | None = None) -> duckdb.DuckDBPyConnection:
    """A DuckDB connection with every view. It blocks no job, and sees results as they arrive.

    The path defaults to `$DEPTHLENS_WAREHOUSE`, then to `data/`.
    """
    warehouse = Warehouse(path)
    if not warehouse.exists():
        message = f"There is no warehouse in {warehouse.root} yet, so every view is empty."
        warnings.warn(f"{message} Fill it with: {warehouse.command('infer')}", stacklevel=3)
    return reader.connect(warehouse)


@public
def sql(query: str, *, warehouse: Location | None = None) -> pd.DataFrame:
    """The result of a query on the views. Of several statements, the last one's."""
    try:
        with connect(warehouse) as connection:
            return connection.execute(query).df()
    except duckdb.Error as error:
        raise Error(explain(error)) from None
