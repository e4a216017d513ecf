"""SQL on the views."""

import warnings
from typing import TYPE_CHECKING

from depthlens.api.calling import Location, public
from depthlens.errors import Error

if TYPE_CHECKING:
    import duckdb
    import pandas as pd


@public
def connect(path: Location | None = None) -> "duckdb.DuckDBPyConnection":
    """A DuckDB connection with every view. It blocks no job, and sees results as they arrive.

    The path defaults to `$DEPTHLENS_WAREHOUSE`, then to `data/`.
    """
    from warehouse import reader
    from warehouse.layout import Warehouse

    warehouse = Warehouse(path)
    if not warehouse.exists():
        message = f"There is no warehouse in {warehouse.root} yet, so every view is empty."
        warnings.warn(f"{message} Fill it with: {warehouse.command('infer')}", stacklevel=3)
    return reader.connect(warehouse)


@public
def sql(query: str, *, warehouse: Location | None = None) -> "pd.DataFrame":
    """The result of a query on the views. Of several statements, the last one's."""
    import duckdb

    from warehouse.reader import explain

    try:
        with connect(warehouse) as connection:
            return connection.execute(query).df()
    except duckdb.Error as error:
        raise Error(explain(error)) from None
