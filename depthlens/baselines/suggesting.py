"""`ngram suggest` and `ngram sample`: a model from a run's stored counts, or from a source."""

from collections.abc import Callable
from dataclasses import dataclass

from depthlens import UsageError
from depthlens.baselines import DEFAULT_TOKENS
from depthlens.baselines.shelf import Shelf
from depthlens.baselines.training import Identities, TrainingSet
from depthlens.stored import tokenizer_of
from inference.ngram import Counts, Model, Settings, build, sample, suggest, tune
from ingest.languages import LANGUAGES, find_language
from ingest.sources import RawFile, open_source
from ingest.tokens import Tokenizer
from warehouse.runs import Run

SOURCE_CONTEXT, SOURCE_SEED = 1024, 0


@dataclass(frozen=True)
class Completer:
    model: Model
    tokenizer: Tokenizer
    context: int

    @classmethod
    def from_run(cls, run: Run, language: str | None, asked: Settings) -> "Completer":
        run.require_intact()
        shelves = {name: Shelf(run, name) for name in LANGUAGES}
        shelf = shelves[
            _choose_language(
                language,
                lambda name: shelves[name].counts_order() > 0,
                f"Run {run.name!r}",
                "n-gram counts",
                "Make them with `depthlens ngram fit`, or give --source SRC.",
            )
        ]
        tokenizer, context = tokenizer_of(run), run.settings()["context"]
        if asked.order <= shelf.counts_order():
            counts = shelf.counts()
        else:
            counts = shelf.training.count(tokenizer.size, asked.order)
        return cls(_tuned(counts, asked, lambda: shelf.training, context), tokenizer, context)

    @classmethod
    def from_source(
        cls, spec: str, model: str, language: str | None, asked: Settings
    ) -> "Completer":
        source = open_source(spec)

        def has_code(name: str) -> bool:
            files = source.read(LANGUAGES[name], SOURCE_SEED)
            return any(isinstance(file, RawFile) for file in files)

        advice = "Check --source and --lang."
        name = _choose_language(language, has_code, source.name, "code", advice)
        tokenizer = Tokenizer.load(model)
        training = TrainingSet.gather(
            source, LANGUAGES[name], tokenizer, SOURCE_SEED, DEFAULT_TOKENS, Identities()
        )
        if not asked.needs_tuning:  # Nothing is scored here, so every file can be learnt from.
            training = TrainingSet([*training.train, *training.heldout], [])
        counts = training.count(tokenizer.size, asked.order)
        tuned = _tuned(counts, asked, lambda: training, SOURCE_CONTEXT)
        return cls(tuned, tokenizer, SOURCE_CONTEXT)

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
    counts: Counts, asked: Settings, training: Callable[[], TrainingSet], context: int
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
        raise UsageError(f"{owner} has {what} in {', '.join(found)}. Choose one with --lang.")
    if not found:
        where = f" in {candidates[0]}" if given else ""
        raise UsageError(f"{owner} has no {what}{where}. {advice}")
    return found[0]
