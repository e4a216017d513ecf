"""What a page is asked to show: a run, its languages, and the page's own controls."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import column, func, select

from reports import ReportError
from reports.results import Query, Results, Rows, Slicing, from_view

# In the order of their lowest tiers.
SCOPES = {
    "all": "All targets",
    "non_whitespace": "Without white space",
    "non_excluded": "Without excluded tokens",
}
DEFAULT_SCOPE = "non_whitespace"


class Controls:
    """A page's filters, as the export answers them. The app answers with widgets instead."""

    interactive = False

    def __init__(self, **answers: str | Sequence[str] | None) -> None:
        """`answers` take the place of the defaults, by the controls' keys."""
        self._answers = {key: answer for key, answer in answers.items() if answer is not None}

    def choose(
        self, key: str, label: str, options: Mapping[str, str], default: str | None = None
    ) -> str:
        """One key of `options`, whose values are the labels. The first is the usual default."""
        [chosen] = self.several(key, label, options, [default or next(iter(options))])
        return chosen

    def several(
        self, key: str, label: str, options: Mapping[str, str], default: Sequence[str]
    ) -> list[str]:
        """Any number of the keys of `options`."""
        answer = self._answers.get(key, default)
        chosen = [answer] if isinstance(answer, str) else list(answer)
        for unknown in set(chosen) - options.keys() - set(default):
            raise ReportError(
                f"{label} cannot be {unknown!r} here. It can be: {', '.join(options)}"
            )
        return chosen

    def each(self, key: str, label: str, options: Mapping[str, str]) -> list[str]:
        """Like `choose`, but the export gets every option."""
        return list(options)

    def text(self, key: str, label: str, default: str = "") -> str:
        return default


@dataclass(frozen=True)
class Selection:
    results: Results
    run: str
    controls: Controls
    only: Sequence[str] = ()  # Languages; none means all.
    excluded: str | None = None  # Characters; None means the default set.
    tag: str | None = None
    others: tuple[str, ...] = ()  # Runs that queries may compare this one with.
    compared: tuple[str, ...] = ()  # Those of them that `series_metrics` is to hold.
    base: str | None = None
    scope: str = DEFAULT_SCOPE

    @property
    def lowest_tier(self) -> int:
        return list(SCOPES).index(self.scope)

    @property
    def targets(self) -> str:
        """The scope, within a sentence."""
        return SCOPES[self.scope].lower()

    def each_scope(self, stored: Collection[str] = tuple(SCOPES)) -> list[str]:
        """The chosen one, or the nearest that is stored. The export goes on with the others."""
        wider = [scope for scope in list(SCOPES)[: self.lowest_tier + 1] if scope in stored]
        others = [] if self.controls.interactive else [s for s in SCOPES if s in stored]
        return list(dict.fromkeys([*wider[-1:], *others]))

    @property
    def slicing(self) -> Slicing:
        return Slicing(
            (self.run, *self.others, *filter(None, [self.base])),
            self.excluded,
            self.tag,
            self.compared,
            self.base,
        )

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The run's row of `runs`."""
        return run_row(self.results, self.run)

    @cached_property
    def labels(self) -> dict[str, str]:
        """The chosen languages that have results, and their labels, in display order."""
        query = self.query("run_languages", "language").where(column("files_scored") > 0)
        return dict(self.fetch(query).frame.itertuples(index=False))

    def narrowed(self, language: str) -> Selection:
        return replace(self, only=[language])

    def query(self, view: str, /, *columns: str, **equal: object) -> Query:
        """`from_view`, narrowed to the run and the chosen languages."""
        languages = {"language": list(self.only)} if self.only else {}
        return from_view(view, *columns, **{"run": self.run, **languages, **equal})

    def fetch(self, query: Query) -> Rows:
        """Rows that have a `language` get its `label`, and come in the languages' order."""
        rows = self.results.fetch(query, self.slicing)
        if "language" not in rows.frame:
            return rows
        labels = language_labels(self.results, self.run)
        places = {language: place for place, language in enumerate(labels)}
        frame = rows.frame.sort_values(
            "language", key=lambda names: names.map(places), kind="stable", ignore_index=True
        )
        frame["label"] = [labels.get(language, language) for language in frame["language"]]
        return Rows(frame, rows.sql)

    def read(self, view: str, /, *order: str, **equal: object) -> Rows:
        """All columns of a view for this selection, ordered by language and then by `order`."""
        return self.fetch(self.query(view, **equal).order_by(*map(column, order)))

    def command(self, *words: str) -> str:
        return self.results.warehouse.command(*words, "--run", self.run)

    def command_like(self, *flags: str) -> str:
        """One that scores this run's text again, into another run."""
        return self.results.warehouse.command("infer", "--like", self.run, *flags)

    def file_name(self, name: str, suffix: str) -> str:
        return "-".join(filter(None, [self.run, *self.only, self.tag, name])) + suffix

    def link(self, page: str, **parameters: object) -> str | None:
        """The address of a page with this selection. The export has no pages to link to."""
        if not self.controls.interactive:
            return None
        kept = {"run": self.run, "languages": ",".join(self.only) or None}
        kept["scope"] = None if self.scope == DEFAULT_SCOPE else self.scope
        query = {**kept, "excluded": self.excluded, "tag": self.tag, **parameters}
        return f"./{page}?{urlencode({k: v for k, v in query.items() if v is not None})}"


def run_row(results: Results, run: str) -> dict[str, Any]:
    return results.fetch(from_view("runs", run=run), Slicing((run,))).frame.iloc[0].to_dict()


def default_excluded(results: Results) -> str:
    return str(results.fetch(select(func.excluded_characters()), Slicing()).frame.iat[0, 0])


def run_tags(results: Results, run: str) -> list[str]:
    query = from_view("run_tags", "tag", run=run).order_by(column("tag"))
    return results.fetch(query, Slicing((run,))).frame["tag"].tolist()


def language_labels(results: Results, run: str) -> dict[str, str]:
    """The thesis's languages in its order, then any others."""
    query = from_view("run_languages", "language", "label", run=run).order_by(column("label"))
    labels = dict(results.fetch(query, Slicing((run,))).frame.itertuples(index=False))
    query = from_view("published_accuracy").order_by(column("place"))
    published = results.fetch(query, Slicing()).frame
    return {name: labels[name] for name in [*published["language"], *labels] if name in labels}
