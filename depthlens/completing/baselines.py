"""`ngram complete`: the baselines write the units that the run's model has written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from depthlens.baselines.storage import NgramParts, TableRows
from depthlens.completing.measures import as_columns, line_breaks, measured
from depthlens.errors import Error
from depthlens.job.plan import drawn_languages
from depthlens.progress import Progress
from depthlens.record import RunRecord, tokenizer_of
from inference.completion.units import Completion, Ending, Unit
from inference.ngram import Model, NgramSettings, build, complete
from ingest.languages import Language
from warehouse import schemas
from warehouse.runs import StoredRun

UNITS_AT_ONCE = 8192
# Two completions answer the same question where these are equal.
QUESTION = ["unit", "file_id", "position", "context_length", "token_limit"]

type Row = dict[str, Any]


def complete_with_baselines(
    run: StoredRun, names: Sequence[str], languages: list[str], progress: Progress
) -> None:
    """Without `names`, every baseline. Without `languages`, all that have both things."""
    with run.writing(["ngram"], lambda _: progress.say("Waiting for another `ngram` command.")):
        run.require_intact()
        writers = [_Writer(run, language) for language in drawn_languages(run, languages)]
        lacks = {writer: writer.lack(names) for writer in writers}
        ready = [writer for writer in writers if not lacks[writer]]
        for lack in filter(None, lacks.values()):
            if languages or not ready:
                raise Error(lack)
            progress.say(lack)
        for writer in ready:
            writer.bring_up_to_date(names or list(writer.baselines), progress)


class _Writer:
    """For one language."""

    def __init__(self, run: StoredRun, language: Language) -> None:
        self.run, self.language = run, language
        self.parts = NgramParts.current(run, language.name)
        self.baselines = self.parts.tuned_baselines()
        self.tokenizer = tokenizer_of(run)
        # The start token is not in the file, and n-grams have none.
        self.start_token = RunRecord.of(run).settings.start_token

    def lack(self, names: Sequence[str]) -> str | None:
        run, label = self.run.name, self.language.label
        chosen = ["--run", run, "--lang", self.language.name]
        if not self.run.shares(schemas.COMPLETIONS, self.language.name):
            command = self.run.warehouse.command("complete", *chosen)
            return f"Run {run!r} has no {label} completions. First run: {command}"
        if not self.baselines:
            command = self.run.warehouse.command("ngram", "fit", *chosen)
            return f"Run {run!r} has no {label} baseline. First run: {command}"
        if unknown := [name for name in names if name not in self.baselines]:
            fitted = ", ".join(self.baselines)
            return f"Run {run!r} has no {label} baseline {unknown[0]!r}. It has: {fitted}"
        return None

    def bring_up_to_date(self, names: Sequence[str], progress: Progress) -> None:
        due = list(self._due(names, progress))
        counts = cache(self.parts.counts)
        with progress.bar(f"Completing {self.language.label}", "baselines", len(due)) as advance:
            for name, unit, asked in due:
                if (counted := counts()) is None or counted.order < self.baselines[name].order:
                    raise Error(f"{name} has lost its counts. Repeat its `depthlens ngram fit`.")
                rows = self._rows(name, build(counted, self.baselines[name]), asked)
                self.parts.publish(schemas.NGRAM_COMPLETIONS.kind, f"{name} {unit}", rows)
                advance(1)
        self.run.remove_replaced(schemas.NGRAM_COMPLETIONS.kind)

    def _due(
        self, names: Sequence[str], progress: Progress
    ) -> Iterator[tuple[str, str, list[Row]]]:
        """A baseline keeps to the files that it has scored, which it is known not to have seen."""
        columns = [*QUESTION, "expected", "expected_tokens", "lines"]
        asked = list(self.run.rows(schemas.COMPLETIONS, self.language.name, columns))
        scored = self.parts.covered(schemas.NGRAM_FILES, "baseline")
        if any({row["file_id"] for row in asked} - scored[name] for name in names):
            progress.say(
                f"Some {self.language.label} files are newer than the baselines, and are left "
                "out. To have them too, repeat `depthlens ngram fit` and then this command."
            )
        for name in dict.fromkeys(names):
            by_unit = defaultdict(list)
            for row in asked:
                if row["file_id"] in scored[name]:
                    by_unit[row["unit"]].append(row)
            for unit, rows in by_unit.items():
                if self._answered(f"{name} {unit}") != set(map(_question, rows)):
                    yield name, unit, rows

    def _answered(self, key: str) -> set[tuple[Any, ...]]:
        shares = self.run.shares(schemas.NGRAM_COMPLETIONS, self.language.name)
        own = [share for share in shares if key in share.keys]
        return set(map(_question, self.run.rows_of(schemas.NGRAM_COMPLETIONS, own, QUESTION)))

    def _rows(self, name: str, model: Model, asked: list[Row]) -> TableRows:
        for start in range(0, len(asked), UNITS_AT_ONCE):
            some = asked[start : start + UNITS_AT_ONCE]
            completions = list(map(self._blank, some))
            complete(model, [self._context(row, self.baselines[name]) for row in some], completions)
            rows = [
                row | measured(completion, row["expected"], self.tokenizer)
                for row, completion in zip(some, completions, strict=True)
            ]
            yield schemas.NGRAM_COMPLETIONS, {"baseline": name, **as_columns(rows)}

    def _blank(self, row: Row) -> Completion:
        unit = Unit(row["position"], row["expected_tokens"], row["lines"])
        ending = Ending(self._line_breaks, row["token_limit"])
        return Completion(unit, ending, row["context_length"])

    def _context(self, row: Row, settings: NgramSettings) -> np.ndarray:
        reach = settings.reach(row["context_length"] - self.start_token)
        return self._token_ids[row["file_id"]][row["position"] - reach : row["position"]]

    @cached_property
    def _line_breaks(self) -> dict[int, int]:
        return line_breaks(self.tokenizer)

    @cached_property
    def _token_ids(self) -> dict[str, np.ndarray]:
        drawn = self.run.rows(schemas.DRAWN_FILES, self.language.name, ["file_id", "token_ids"])
        return {row["file_id"]: row["token_ids"] for row in drawn}


def _question(row: Row) -> tuple[Any, ...]:
    return tuple(row[name] for name in QUESTION)
