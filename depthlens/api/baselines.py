"""N-gram baselines, suggestions and samples."""

from collections.abc import Iterable

lazy import pandas as pd

from depthlens.api.calling import STDERR, Location, public, several, stored_run
from depthlens.api.results import Run
from depthlens.baselines import DEFAULT_ORDER, DEFAULT_SMOOTHING, MAX_SAMPLE, MAX_TOKENS
from depthlens.errors import Error
from depthlens.progress import Progress
lazy from depthlens.baselines.fit import fit_baselines
lazy from depthlens.baselines.grid import requested
lazy from depthlens.baselines.suggesting import Suggester
lazy from depthlens.settings import require_between
lazy from depthlens.study import load_study
lazy from inference.ngram import NgramSettings
lazy from warehouse.layout import Warehouse


@public
def ngram_fit(
    *,
    run: Run | str | None = None,
    lang: str | Iterable[str] | None = None,
    order: int | Iterable[int] | None = None,
    smoothing: str | Iterable[str] | None = None,
    all: bool = False,
    k: float | None = None,
    name: str | None = None,
    source: Location | None = None,
    tokens: int | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> pd.DataFrame:
    """Train on files that the run does not score, then score the run's targets.

    Every smoothing is fitted at every order, and `all` fills in whichever is left out. Returns
    these baselines' rows of `ngram_comparison`.
    """
    require_between("--tokens", tokens, 1, MAX_TOKENS)
    wanted = requested(several(smoothing), several(order), k, name, all)
    stored = stored_run(run, warehouse)
    spec = None if source is None else str(source)
    fit_baselines(stored, wanted, several(lang), spec, tokens, progress)
    rows = Run(stored.name, stored.warehouse.root).table("ngram_comparison")
    return rows[rows["baseline"].isin(wanted)].reset_index(drop=True)


@public
def ngram_suggest(
    code: str,
    *,
    top: int = 10,
    lang: str | None = None,
    order: int = DEFAULT_ORDER,
    smoothing: str = DEFAULT_SMOOTHING,
    k: float | None = None,
    run: Run | str | None = None,
    source: Location | None = None,
    model: Location | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> pd.DataFrame:
    """The `top` most likely tokens after `code`: token_id, token and probability.

    The counts are a run's, or those of `source` under the tokenizer of `model`.
    """
    require_between("--top", top, 1)
    asked = NgramSettings(smoothing, order, k)
    found = _suggester(asked, lang, run, source, model, warehouse, progress).suggest(code, top)
    measure = "score" if smoothing == "stupid-backoff" else "probability"
    return pd.DataFrame(found, columns=["token_id", "token", measure])


@public
def ngram_sample(
    code: str = "",
    *,
    length: int = 100,
    seed: int = 0,
    lang: str | None = None,
    order: int = DEFAULT_ORDER,
    smoothing: str = DEFAULT_SMOOTHING,
    k: float | None = None,
    run: Run | str | None = None,
    source: Location | None = None,
    model: Location | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> str:
    """`code` and `length` more tokens, each drawn by its probability under the same counts."""
    require_between("--length", length, 1, MAX_SAMPLE)
    require_between("--seed", seed, 0, 2**63 - 1)
    asked = NgramSettings(smoothing, order, k)
    suggester = _suggester(asked, lang, run, source, model, warehouse, progress)
    return suggester.sample(code, length, seed)


def _suggester(
    asked: NgramSettings,
    language: str | None,
    run: Run | str | None,
    source: Location | None,
    model: Location | None,
    warehouse: Location | None,
    progress: Progress,
) -> Suggester:
    if source is not None:
        if run is not None:
            raise Error("Counts come from --run or from --source: give one of them.")
        study = load_study(source=source, model=model)
        return Suggester.from_source(study, language, asked, progress)
    if model is not None:
        raise Error("A run has its own tokenizer: give --model only with --source.")
    if run is None and not (store := Warehouse(warehouse)).run_names():
        raise Error(f"There is no run in {store.root}. Give your code with --source FOLDER.")
    return Suggester.from_run(stored_run(run, warehouse), language, asked)
