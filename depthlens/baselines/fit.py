"""`ngram fit`: bring a run's baselines up to date with the files that it has scored."""

from collections.abc import Sequence
from functools import cache, cached_property

from depthlens import UsageError
from depthlens.baselines import DEFAULT_ORDER, DEFAULT_SMOOTHING, DEFAULT_TOKENS
from depthlens.baselines.examples import example_rows
from depthlens.baselines.grid import refuse_changes
from depthlens.baselines.scored import Scored
from depthlens.baselines.shelf import Rows, Shelf
from depthlens.baselines.training import TrainingSet
from depthlens.cli.terminal import progress_bar, say
from depthlens.stored import tokenizer_of
from inference.ngram import Counts, Settings, build, tune
from ingest.languages import LANGUAGES, find_language
from ingest.sources import open_source
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.runs import Run


class TooLittleCode(UsageError):
    """One language cannot be fitted, which need not stop the others."""


def fit_baselines(
    run: Run,
    wanted: dict[str, Settings],
    languages: Sequence[str] = (),
    source: str | None = None,
    tokens: int | None = None,
) -> None:
    """`source` and `tokens` default to those of the stored training files, if there are any."""
    names = list(dict.fromkeys(find_language(language).name for language in languages))
    run.warehouse.prepare()
    with run.lock(["ngram"], lambda _: say("Waiting for another `ngram fit` on this run.")):
        run.require_intact()
        job = _Job(run)
        if missing := [name for name in names if name not in job.scored]:
            raise UsageError(
                f"Run {run.name!r} has scored no {missing[0]} file. "
                f"First run: depthlens infer --lang {missing[0]}"
            )
        if not job.scored:
            raise UsageError(f"Run {run.name!r} has scored no file. Repeat its `depthlens infer`.")
        for language in job.scored:
            refuse_changes(wanted, Shelf(run, language).baselines())
        failures = []
        for language in names or job.scored:
            try:
                job.fit(Shelf(run, language), wanted, source, tokens)
            except TooLittleCode as error:
                failures.append(error)
        for failure in failures[:-1]:
            say(f"depthlens: {failure}")
        if failures:
            raise failures[-1]


class _Job:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.seed, self.context = (run.settings()[key] for key in ("seed", "context"))
        # Read before any draw is, so each of these files is among the drawn ones to avoid.
        scored = {language: Scored(run, language) for language in LANGUAGES}
        self.scored = {language: files for language, files in scored.items() if files.file_ids}
        self._open = cache(open_source)  # One clone, at one revision, serves every language.

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return tokenizer_of(self.run)

    def fit(
        self, shelf: Shelf, wanted: dict[str, Settings], source: str | None, tokens: int | None
    ) -> None:
        baselines = {**shelf.baselines(), **wanted}  # Earlier ones are kept up to date as well.
        self._renew_training(shelf, source, tokens)

        covered = shelf.covered(schemas.NGRAM_FILES, "baseline")
        file_ids = self.scored[shelf.language].file_ids
        due = {name: each for name, each in baselines.items() if covered[name] != file_ids}
        # A header can be a test file in one language and a training file in another.
        trained_on = shelf.identities(schemas.TRAINING_FILES).ids
        transferred = shelf.covered(schemas.NGRAM_TRANSFER, "language")
        transfers = {
            language: files.file_ids - trained_on
            for language, files in self.scored.items()
            if files.file_ids - trained_on != transferred[language]
        }
        order = max(DEFAULT_ORDER, *(settings.order for settings in baselines.values()))
        if not due and not transfers and shelf.counts_order() >= order:
            return

        counts = self._counts(shelf, order)
        model = build(counts, Settings(DEFAULT_SMOOTHING, DEFAULT_ORDER))
        for language, file_ids in transfers.items():
            columns = self.scored[language].transfer_columns(model, file_ids)
            columns |= {"language": language, "train_language": shelf.language}
            shelf.replace("transfer", language, [(schemas.NGRAM_TRANSFER, columns)])
        label = LANGUAGES[shelf.language].label
        with progress_bar(f"Scoring {label}", "baselines", len(due)) as bar:
            for name in sorted(due, key=lambda name: due[name].needs_tuning):
                if due[name].needs_tuning and not shelf.training.heldout:
                    raise TooLittleCode(
                        f"{name} is tuned on held-out files, and {label} has only one file to "
                        "learn from. Give more with --source SRC or --tokens N."
                    )
                shelf.replace("baselines", name, self._rows(shelf, counts, name, due[name]))
                bar.update()

    def _renew_training(self, shelf: Shelf, source: str | None, tokens: int | None) -> None:
        """Gather training files, unless the stored ones are as asked and apart from the run's."""
        stored, drawn = shelf.origin(), shelf.identities(schemas.DRAWN_FILES)
        name = self._open(source).name if source else stored.get("source")
        tokens = tokens or int(stored.get("tokens", DEFAULT_TOKENS))
        as_asked = (name, tokens) == (stored.get("source"), stored.get("tokens"))
        if as_asked and not shelf.trains_on(drawn):
            return
        language = LANGUAGES[shelf.language]
        opened = self._open(source or name or self._default_source(shelf))
        training = TrainingSet.gather(opened, language, self.tokenizer, self.seed, tokens, drawn)
        if not training.train:
            raise TooLittleCode(
                f"Nothing to train on: {opened.name} has no {language.label} file that the run "
                "has not drawn. Give other code with --source SRC, or infer with fewer --files."
            )
        related = training.train[0].repository in drawn.repositories
        origin = {"source": opened.name, "tokens": tokens, "shares_repositories": related}
        shelf.replace_training(training, origin)
        say(
            f"{language.label}: {len(training.train):,} files to train on, "
            f"{len(training.heldout):,} held out."
            + (" They replace the earlier ones in every baseline." if stored else "")
        )
        if related:
            say(
                "They are from the repositories of the run's own files, since the source has no "
                "others. That flatters the baselines: give other code with --source SRC."
            )

    def _default_source(self, shelf: Shelf) -> str:
        draws = self.run.rows(schemas.DRAWS, shelf.language)
        source = max(draws, key=lambda row: row["draw"])["source"]
        return "sample:train" if source == "sample" else source

    def _counts(self, shelf: Shelf, order: int) -> Counts:
        if shelf.counts_order() >= order:
            return shelf.counts()
        counts = shelf.training.count(self.tokenizer.size, order)
        examples = example_rows(counts, shelf.training, self.tokenizer, self.seed)
        shelf.replace_counts(counts, examples)
        return counts

    def _rows(self, shelf: Shelf, counts: Counts, name: str, asked: Settings) -> Rows:
        heldout = shelf.training.tuning_targets(self.context) if asked.needs_tuning else []
        settings = tune(counts, asked.smoothing, asked.order, heldout, asked.k)
        record = {
            "smoothing": settings.smoothing,
            "ngram_order": settings.order,
            "k": settings.k,
            "k_given": asked.k is not None,
            "weights": [list(settings.weights)],
            "training_tokens": int(counts.unigrams.sum()),
        }
        scores = self.scored[shelf.language].baseline_rows(build(counts, settings))
        for table, columns in [(schemas.NGRAM_BASELINES, record), *scores]:
            yield table, {"baseline": name, **columns}
