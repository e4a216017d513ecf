"""`ngram suggest` and `ngram sample`: a model from a run's stored counts, or from a source."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from depthlens.baselines import DEFAULT_TOKENS
from depthlens.baselines.storage import NgramParts
from depthlens.baselines.training import Identities, TrainingSet
from depthlens.errors import Error
from depthlens.instruments import load_tokenizer
from depthlens.progress import Progress
from depthlens.record import RunRecord, tokenizer_of
from depthlens.sources import open_code, open_pool
from depthlens.study import Study
from inference.ngram import Counts, Model, NgramSettings, build, sample, suggest, tune
from ingest.languages import LANGUAGES, find_language
from ingest.sources import RawFile
from ingest.tokens import Tokenizer
from warehouse.runs import StoredRun


@dataclass(frozen=True)
class Suggester:
    model: Model
    tokenizer: Tokenizer
    context: int

    @classmethod
    def from_run(cls, run: StoredRun, language: str | None, asked: NgramSettings) -> Suggester:
        run.require_intact("counts")
        fit = run.warehouse.command("ngram", "fit", "--run", run.name)
        name = _choose_language(
            language,
            lambda name: NgramParts.current(run, name).has_counts(),
            f"Run {run.name!r}",
            "n-gram counts",
            f"Give --source SRC, or make them with: {fit}",
        )
        parts = NgramParts.current(run, name)
        tokenizer, context = tokenizer_of(run), RunRecord.of(run).settings.context
        counts, training = parts.counts(), cache(parts.training_set)
        if counts is None or counts.order < asked.order:
            counts = training().count(tokenizer.size, asked.order)
        return cls(_tuned(counts, asked, training, context), tokenizer, context)

    @classmethod
    def from_source(
        cls, study: Study, language: str | None, asked: NgramSettings, progress: Progress
    ) -> Suggester:
        settings = study.settings
        source = open_code(study.source, settings)

        def has_code(name: str) -> bool:
            files = source.read(LANGUAGES[name], settings.seed)
            return any(isinstance(file, RawFile) for file in files)

        advice = "Check --source and --lang."
        name = _choose_language(language, has_code, source.name, "code", advice)
        tokenizer = load_tokenizer(settings)
        with open_pool(source, LANGUAGES[name], settings, progress) as pool:
            training = TrainingSet.gather(
                pool, tokenizer, settings.seed, DEFAULT_TOKENS, Identities()
            )
        if not asked.needs_tuning:  # Nothing is scored here, so every file can be learnt from.
            training = TrainingSet([*training.train, *training.heldout], [])
        counts = training.count(tokenizer.size, asked.order)
        tuned = _tuned(counts, asked, lambda: training, settings.context)
        return cls(tuned, tokenizer, settings.context)

    def suggest(self, code: str, top: int) -> list[tuple[int, str, float]]:
        """(token id, token, probability), best first."""
        context = self.tokenizer.encode([code])[0][-self.context :]
        texts = self.tokenizer.token_texts
        return [(token, texts[token], score) for token, score in suggest(self.model, context, top)]

    def sample(self, code: str, length: int, seed: int) -> str:
        """The code and its continuation."""
        prompt = self.tokenizer.encode([code])[0].tolist()
        return self.tokenizer.decode(
            prompt + sample(self.model, prompt, length, seed, self.context)
        )


def _tuned(
    counts: Counts, asked: NgramSettings, training: Callable[[], TrainingSet], context: int
) -> Model:
    heldout = training().tuning_targets(context) if asked.needs_tuning else []
    return build(counts, tune(counts, asked.smoothing, asked.order, heldout, asked.k))


def _choose_language(
    given: str | None, has: Callable[[str], bool], owner: str, what: str, advice: str
) -> str:
    """The language may be left out where there is only one."""
    candidates = [find_language(given).name] if given else list(LANGUAGES)
    found = list(filter(has, candidates))
    if len(found) > 1:
        raise Error(f"{owner} has {what} in {', '.join(found)}. Choose one with --lang.")
    if not found:
        where = f" in {candidates[0]}" if given else ""
        raise Error(f"{owner} has no {what}{where}. {advice}")
    return found[0]
