"""Reading results: as tables, charts, SQL, files and pages."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from depthlens.api.calling import Location, public, several, stored_run
from depthlens.errors import Error

if TYPE_CHECKING:
    import altair as alt
    import duckdb
    import pandas as pd

    from depthlens.serving import ReportServer
    from reports.selection import Selection


@dataclass(frozen=True)
class Run:
    """A run in a warehouse. It always shows what is stored now, even while a job adds more."""

    name: str
    warehouse: Path

    @public
    def table(
        self,
        view: str,
        *,
        lang: str | Iterable[str] | None = None,
        tag: str | None = None,
        excluded_characters: str | None = None,
    ) -> "pd.DataFrame":
        """Any view's rows for this run.

        `lang` and `tag` narrow them to those files, and `excluded_characters` replaces the set
        that the scope `non_excluded` and the rankings leave out.
        """
        from reports.catalogue import view_rows

        return view_rows(self._selection(lang, tag, excluded_characters), view)

    @public
    def chart(
        self,
        name: str,
        *,
        lang: str | Iterable[str] | None = None,
        tag: str | None = None,
        excluded_characters: str | None = None,
    ) -> "alt.TopLevelMixin":
        """Any figure of the reports. A page's name, such as `depth`, gives its first figure."""
        from reports.catalogue import find_chart

        return find_chart(self._selection(lang, tag, excluded_characters), name)

    @public
    def charts(self) -> list[str]:
        """The names of this run's figures."""
        from reports.catalogue import chart_names

        return chart_names(self._selection())

    @public
    def _repr_html_(self) -> str:
        from reports.catalogue import summary_html

        return summary_html(self._selection())

    def _selection(
        self,
        lang: str | Iterable[str] | None = None,
        tag: str | None = None,
        excluded_characters: str | None = None,
    ) -> "Selection":
        from ingest.languages import find_language
        from reports.catalogue import checked_selection

        stored = stored_run(self, None)
        languages = [find_language(name).name for name in several(lang)]
        return checked_selection(stored.warehouse, stored.name, languages, tag, excluded_characters)


@public
def run(name: str | None = None, *, warehouse: Location | None = None) -> Run:
    """A stored run. The name may be left out where there is only one."""
    stored = stored_run(name, warehouse)
    return Run(stored.name, stored.warehouse.root)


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
        warnings.warn(f"{message} Fill it with: depthlens infer", stacklevel=3)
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


@public
def snapshot(
    file: Location,
    *,
    run: Run | str | Iterable[Run | str] | None = None,
    warehouse: Location | None = None,
) -> Path:
    """Write a stand-alone DuckDB database with every view, of these runs or else of all."""
    from warehouse.layout import Warehouse
    from warehouse.snapshot import write_snapshot

    chosen = [stored_run(each, warehouse) for each in several(run)]
    store = chosen[0].warehouse if chosen else Warehouse(warehouse)
    if any(stored.warehouse.root != store.root for stored in chosen):
        raise Error("The runs of one snapshot must be in one warehouse.")
    write_snapshot(store, Path(file).expanduser(), [stored.name for stored in chosen] or None)
    return Path(file).expanduser()


@public
def export(
    folder: Location, *, run: Run | str | None = None, warehouse: Location | None = None
) -> Path:
    """Write a run's tables, figures and settings. Returns the path of the HTML report."""
    from reports.export import export_run

    stored = stored_run(run, warehouse)
    return export_run(stored.warehouse, stored.name, Path(folder).expanduser())


@public
def report(*, port: int = 8501, warehouse: Location | None = None) -> "ReportServer":
    """Serve the pages from another process, until `.stop()` or until this one ends.

    Open `.address` in a browser. Port 0 takes any free one.
    """
    from depthlens.serving import ReportServer
    from warehouse.layout import Warehouse

    return ReportServer(Warehouse(warehouse), port)
