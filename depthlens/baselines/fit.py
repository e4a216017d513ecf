"""`ngram fit`: bring a run's baselines up to date with the files that it has scored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from depthlens.baselines import DEFAULT_ORDER, DEFAULT_SMOOTHING, DEFAULT_TOKENS
from depthlens.baselines.examples import example_rows
from depthlens.baselines.grid import refuse_changes
from depthlens.baselines.storage import COUNTS, NgramParts, TableRows
from depthlens.baselines.targets import RunTargets
from depthlens.baselines.training import Identities, TrainingSet
from depthlens.errors import Error
from depthlens.progress import Progress
from depthlens.record import RunRecord, tokenizer_of
from depthlens.sources import open_for_run, open_pool
from inference.ngram import Counts, NgramSettings, build, tune
from ingest.languages import LANGUAGES, find_language
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.runs import StoredRun

type Baselines = dict[str, NgramSettings]  # By name.


class TooLittleCode(Error):
    """One language cannot be fitted, which need not stop the others."""


def fit_baselines(
    run: StoredRun,
    wanted: Baselines,
    languages: Sequence[str],
    source: str | None,
    tokens: int | None,
    progress: Progress,
) -> None:
    """`source` and `tokens` default to those of the stored training files, if there are any."""
    names = list(dict.fromkeys(find_language(language).name for language in languages))
    with run.writing(["ngram"], lambda _: progress.say("Waiting for another `ngram fit`.")):
        run.require_intact()
        run.write_receipts()
        fitter = _Fitter(run, source, tokens, progress)
        if missing := [name for name in names if name not in fitter.targets]:
            raise Error(
                f"Run {run.name!r} has scored no {missing[0]} file. "
                f"First repeat its `depthlens infer` with --lang {missing[0]}."
            )
        if not fitter.targets:
            raise Error(f"Run {run.name!r} has scored no file. Repeat its `depthlens infer`.")
        for language in fitter.targets:
            refuse_changes(wanted, NgramParts.current(run, language).baselines())
        failures = []
        for language in names or fitter.targets:
            try:
                fitter.fit(language, wanted)
            except TooLittleCode as error:
                failures.append(error)
        for failure in failures[:-1]:
            progress.say(f"depthlens: {failure}")
        if failures:
            raise failures[-1]


class _Fitter:
    def __init__(
        self, run: StoredRun, source: str | None, tokens: int | None, progress: Progress
    ) -> None:
        self.run, self.record, self.progress = run, RunRecord.of(run), progress
        self._source, self._tokens = source, tokens
        # Read before any draw is, so each of these files is among the drawn ones to avoid.
        targets = {name: RunTargets(run, name, self.record.settings) for name in LANGUAGES}
        self.targets = {name: scored for name, scored in targets.items() if scored.file_ids}
        # One clone, at one revision, serves every language.
        self._open = cache(partial(open_for_run, record=self.record))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return tokenizer_of(self.run)

    def fit(self, language: str, wanted: Baselines) -> None:
        parts = NgramParts.current(self.run, language)
        earlier = parts.baselines()  # They are kept up to date as well.
        renewed = self._renewed_training(parts)
        training = renewed[0] if renewed else parts.training_set()
        baselines = earlier | wanted
        untunable = [
            n for n, each in baselines.items() if each.needs_tuning and not training.heldout
        ]
        if earlier.keys().isdisjoint(untunable):
            parts = replace(parts, training=training.digest) if renewed else parts
            self._score(parts, training, {n: s for n, s in baselines.items() if n not in untunable})
            if renewed:
                parts.publish_training(*renewed)
            parts.remove_outdated()
        if untunable:
            raise TooLittleCode(
                f"{untunable[0]} is tuned on held-out files, and {LANGUAGES[language].label} has "
                "only one file to learn from. Give more with --source SRC or --tokens N."
            )

    def _score(self, parts: NgramParts, training: TrainingSet, baselines: Baselines) -> None:
        """Publish what is missing of the counts, the baselines and the other languages' losses."""
        order = max([DEFAULT_ORDER, *(settings.order for settings in baselines.values())])
        counts = cache(lambda: self._counts(parts, training, order))
        self._score_transfers(parts, training, counts)
        covered = parts.covered(schemas.NGRAM_FILES, "baseline")
        targets = self.targets[parts.language]
        due = [name for name in baselines if covered[name] != targets.file_ids]
        label = LANGUAGES[parts.language].label
        with self.progress.bar(f"Scoring {label}", "baselines", len(due)) as advance:
            for name in due:
                rows = self._rows(targets, training, counts(), name, baselines[name])
                parts.publish("baselines", name, rows)
                advance(1)
        if not parts.has_counts():
            counts()

    def _score_transfers(
        self, parts: NgramParts, training: TrainingSet, counts: Callable[[], Counts]
    ) -> None:
        # A header can be a test file in one language and a training file in another.
        trained_on = {file.file_id for file in [*training.train, *training.heldout]}
        covered = parts.covered(schemas.NGRAM_TRANSFER, "language")
        model = cache(lambda: build(counts(), NgramSettings(DEFAULT_SMOOTHING, DEFAULT_ORDER)))
        for language, targets in self.targets.items():
            if (file_ids := targets.file_ids - trained_on) != covered[language]:
                columns = targets.transfer_columns(model(), file_ids)
                columns |= {"language": language, "train_language": parts.language}
                parts.publish("transfer", language, [(schemas.NGRAM_TRANSFER, columns)])

    def _renewed_training(self, parts: NgramParts) -> tuple[TrainingSet, dict[str, Any]] | None:
        """New files and their origin, unless the stored ones are as asked and not the run's."""
        stored, drawn = parts.origin(), parts.identities(schemas.DRAWN_FILES)
        name = self._open(self._source).name if self._source else stored.get("source")
        tokens = self._tokens or int(stored.get("tokens", DEFAULT_TOKENS))
        as_asked = (name, tokens) == (stored.get("source"), stored.get("tokens"))
        if as_asked and not _trains_on(parts, drawn):
            return None
        language, settings = LANGUAGES[parts.language], self.record.settings
        source = self._open(self._source or name or self._default_source(parts.language))
        with open_pool(source, language, settings, self.progress) as pool:
            training = TrainingSet.gather(pool, self.tokenizer, settings.seed, tokens, drawn)
        if not training.train:
            raise TooLittleCode(
                f"Nothing to train on: {source.name} has no {language.label} file that the run "
                "has not drawn. Give other code with --source SRC, or infer with fewer --files."
            )
        self.progress.say(
            f"{language.label}: {len(training.train):,} files to train on, "
            f"{len(training.heldout):,} held out."
            + (" They replace the earlier ones in every baseline." if stored else "")
        )
        if related := training.train[0].repository in drawn.repositories:
            self.progress.say(
                "They are from the repositories of the run's own files, since the source has no "
                "others. That flatters the baselines: give other code with --source SRC."
            )
        return training, {"source": source.name, "tokens": tokens, "shares_repositories": related}

    def _default_source(self, language: str) -> str:
        source = [*self.run.rows(schemas.DRAWS, language)][-1]["source"]
        return "sample:train" if source == "sample" else source

    def _counts(self, parts: NgramParts, training: TrainingSet, order: int) -> Counts:
        if (counts := parts.counts()) and counts.order >= order:
            return counts
        counts = training.count(self.tokenizer.size, order)
        examples = example_rows(counts, training, self.tokenizer, self.record.settings.seed)
        parts.publish("counts", parts.language, examples, {COUNTS: counts})
        return counts

    def _rows(
        self,
        targets: RunTargets,
        training: TrainingSet,
        counts: Counts,
        name: str,
        asked: NgramSettings,
    ) -> TableRows:
        context = self.record.settings.context
        heldout = training.tuning_targets(context) if asked.needs_tuning else []
        settings = tune(counts, asked.smoothing, asked.order, heldout, asked.k)
        record = {
            "smoothing": settings.smoothing,
            "ngram_order": settings.order,
            "k": settings.k,
            "k_given": asked.k is not None,
            "weights": [list(settings.weights)],
            "training_tokens": int(counts.unigrams.sum()),
        }
        scores = targets.baseline_rows(build(counts, settings))
        for table, columns in [(schemas.NGRAM_BASELINES, record), *scores]:
            yield table, {"baseline": name, **columns}


def _trains_on(parts: NgramParts, drawn: Identities) -> bool:
    """Whether a drawn file is a training file, or avoidably in the repository of one."""
    trained = parts.identities(schemas.TRAINING_FILES)
    related = bool(trained.repositories & drawn.repositories)
    return trained.overlap(drawn) or (related and not parts.origin().get("shares_repositories"))
