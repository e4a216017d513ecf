"""Which runs the Compare page shows, against which base, and on which metric."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sqlalchemy import column

from reports.metrics import METRICS
from reports.panels import Note
from reports.results import Rows, from_view
from reports.selection import Selection

ROUNDING = 1e-6  # Equal runs differ by less, even if their windows were batched otherwise.


@dataclass(frozen=True)
class Comparison:
    selection: Selection  # Its queries see these runs, and no others.
    base: str
    names: dict[str, str]  # Every run in order, the base too, with what the page calls it.
    settings: dict[str, dict[str, Any]]  # Their rows of `runs`.

    @property
    def challengers(self) -> list[str]:
        return [run for run in self.names if run != self.base]

    @property
    def featured(self) -> str:
        """For panels that have room for one run beside the base."""
        return self.challengers[-1] if self.selection.run == self.base else self.selection.run

    def differ_in(self, setting: str) -> bool:
        return len({str(row[setting]) for row in self.settings.values()}) > 1

    def read(self, view: str, /, *columns: str, **equal: object) -> Rows:
        """For all of the runs, in the chosen languages and in order, with each run's `name`."""
        query = from_view(view, *columns, language=list(self.selection.labels), **equal)
        rows = self.selection.fetch(query)
        frame, places = rows.frame, {run: place for place, run in enumerate(self.names)}
        frame = frame.sort_values("run", key=lambda runs: runs.map(places), kind="stable")
        return Rows(frame.assign(name=frame["run"].map(self.names)), rows.sql)

    def narrowed(self, rows: Rows, **equal: str) -> Rows:
        """Some rows of `series_metrics`, without asking for them again."""
        query = from_view("series_metrics", language=list(self.selection.labels), **equal)
        frame = rows.frame[rows.frame[list(equal)].eq(pd.Series(equal)).all(axis=1)]
        return Rows(frame, self.selection.results.statement(query, self.selection.slicing))


def choose_runs(selection: Selection) -> Comparison | Note:
    """By default the run's series, and otherwise the run that has most targets in common."""
    among_all = replace(selection, others=selection.results.listable_runs())
    closest = _closest_runs(among_all)
    if not closest:
        return Note(
            "No other run has scored any of these files. Score them with another model, lens or "
            "stride:",
            selection.command_like("--lens", "logit"),
        )
    controls, own = selection.controls, selection.run
    series, members = _choose_series(among_all, {own, *closest})
    options = {
        run: run.removeprefix(f"{series}-") if run in members else run
        for run in dict.fromkeys([*members, own, *closest])
    }
    if len(set(options.values())) < len(options):
        options = {run: run for run in options}
    base = controls.choose("other", "Base", options, members[0] if members else closest[0])
    beside = {run: name for run, name in options.items() if run != own}
    chosen = {
        own,
        base,
        *controls.several("runs", "Runs beside this one", beside, [m for m in members if m != own]),
    }
    if len(chosen) == 1:
        chosen.add(closest[0])
    order = [*([] if base in members else [base]), *options]
    names = {run: options[run] for run in order if run in chosen}
    selection = replace(selection, others=(*names,), compared=(*names,), base=base)
    settings = selection.fetch(from_view("runs")).frame.to_dict("records")
    by_run: dict[str, Any] = {row["run"]: row for row in settings}
    return Comparison(selection, base, names, {run: by_run[run] for run in names})


def choose_metric(comparison: Comparison, differences: pd.DataFrame) -> str:
    """It opens on the first that differs, among those which the most runs can be compared on."""
    paired = differences[differences["run"] != comparison.base].dropna(subset="difference")
    by_metric = paired.groupby("metric")
    runs, largest = by_metric["run"].nunique(), by_metric["difference"].agg(lambda d: d.abs().max())
    options = {key: metric.label for key, metric in METRICS.items() if key in runs}
    opening = max(options, key=lambda key: (runs[key], largest[key] > ROUNDING))
    return comparison.selection.controls.choose("metric", "Metric", options, opening)


def _closest_runs(among_all: Selection) -> list[str]:
    query = among_all.query("shared_files", "other_run", "same_tokenizer", "targets")
    closeness = among_all.fetch(query).frame.groupby("other_run").sum()
    return list(closeness.sort_values(list(closeness), ascending=False, kind="stable").index)


def _choose_series(among_all: Selection, comparable: set[str]) -> tuple[str | None, list[str]]:
    """One of those that the run is in, with its runs in order."""
    query = from_view("compared_runs", "series", "run").order_by(column("series"), column("place"))
    frame = among_all.fetch(query).frame
    found = {
        str(series): list(runs)
        for series, runs in frame[frame["run"].isin(comparable)].groupby("series")["run"]
        if len(runs) > 1 and among_all.run in list(runs)
    }
    if not found:
        return None, []
    series = among_all.controls.choose("series", "Series", {name: name for name in found})
    return series, found[series]
