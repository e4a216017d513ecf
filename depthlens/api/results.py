"""Stored runs and series as objects, which give their tables and charts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

lazy import altair as alt
lazy import pandas as pd

from depthlens.api.calling import Location, public, several, stored_run
lazy from depthlens.scoring.series.members import members_in_order, require_series
lazy from ingest.languages import find_language
lazy from reports.catalogue import (
    chart_names,
    checked_selection,
    find_chart,
    series_rows,
    summary_html,
    view_rows,
)
lazy from reports.selection import Controls, Selection
lazy from warehouse.layout import Warehouse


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
    ) -> pd.DataFrame:
        """Any view's rows for this run.

        `lang` and `tag` narrow them to those files, and `excluded_characters` replaces the set
        that the scope `non_excluded` and the rankings leave out.
        """
        return view_rows(self._selection(lang, tag, excluded_characters), view)

    @public
    def chart(
        self,
        name: str,
        *,
        lang: str | Iterable[str] | None = None,
        tag: str | None = None,
        excluded_characters: str | None = None,
    ) -> alt.TopLevelMixin:
        """Any figure of the reports. A page's name, such as `depth`, gives its first figure."""
        return find_chart(self._selection(lang, tag, excluded_characters), name)

    @public
    def charts(self) -> list[str]:
        """The names of this run's figures."""
        return chart_names(self._selection())

    @public
    def _repr_html_(self) -> str:
        return summary_html(self._selection())

    def _selection(
        self,
        lang: str | Iterable[str] | None = None,
        tag: str | None = None,
        excluded_characters: str | None = None,
    ) -> Selection:
        stored = stored_run(self, None)
        languages = [find_language(name).name for name in several(lang)]
        return checked_selection(stored.warehouse, stored.name, languages, tag, excluded_characters)


@public
def run(name: str | None = None, *, warehouse: Location | None = None) -> Run:
    """A stored run. The name may be left out where there is only one."""
    stored = stored_run(name, warehouse)
    return Run(stored.name, stored.warehouse.root)


@dataclass(frozen=True)
class Series:
    """Runs on the same text, such as a fine-tune's checkpoints. It can be used as their list."""

    name: str
    warehouse: Path

    @property
    @public
    def runs(self) -> list[Run]:
        """Those without a step, and then the steps in order."""
        names = members_in_order(Warehouse(self.warehouse), self.name)
        return [Run(name, self.warehouse) for name in names]

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, index: int) -> Run:
        return self.runs[index]

    @public
    def table(self, view: str = "series_metrics", *, base: Run | str | None = None) -> pd.DataFrame:
        """Any view's rows for these runs. Differences are from `base`, or else from the first."""
        return series_rows(self._selection(base), self.name, view)

    @public
    def chart(
        self, name: str = "differences", *, base: Run | str | None = None, metric: str | None = None
    ) -> alt.TopLevelMixin:
        """A figure of the Compare page, such as `differences` or `steps`."""
        return find_chart(self._selection(base, metric), f"compare/{name}")

    def _selection(self, base: Run | str | None, metric: str | None = None) -> Selection:
        runs = self.runs
        other = None if base is None else stored_run(base, self.warehouse).name
        controls = Controls(series=self.name, other=other, metric=metric)
        others = tuple(each.name for each in runs)
        return replace(runs[-1]._selection(), controls=controls, others=others, base=other)


@public
def series(name: str | None = None, *, warehouse: Location | None = None) -> Series:
    """A stored series. The name may be left out where there is only one."""
    return find_series(name, warehouse)


def find_series(name: str | None, warehouse: Location | None) -> Series:
    store = Warehouse(warehouse)
    return Series(require_series(store, name), store.root)
