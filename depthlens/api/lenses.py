"""Fitting and checking lenses."""

from collections.abc import Iterable
from pathlib import Path

lazy import pandas as pd

from depthlens.api.calling import STDERR, Location, public, several, stored_run
from depthlens.api.results import Run
from depthlens.api.running import Pairs
from depthlens.errors import Error
from depthlens.progress import Progress
lazy from depthlens.lenses.checking import check_run, check_study
lazy from depthlens.lenses.fitting import fit_on_source
lazy from depthlens.settings import require_between
lazy from depthlens.study import KEYS, load_study
lazy from warehouse.layout import Warehouse

FIT_TOKENS, FIT_STEPS = 16_384, 80


@public
def lens_fit(
    *,
    source: Location | None = None,
    column: Pairs | None = None,
    keep_comments: bool | None = None,
    model: Location | None = None,
    revision: str | None = None,
    tokenizer: Location | None = None,
    bos: str | None = None,
    lang: str | Iterable[str] | None = None,
    study: Location | None = None,
    out: Location | None = None,
    tokens: int = FIT_TOKENS,
    steps: int = FIT_STEPS,
    seed: int | None = None,
    precision: str | None = None,
    device: str | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> Path:
    """Fit a lens on `tokens` tokens of each language, with `steps` steps of refinement.

    Returns the folder to give as `lens`: `out`, or else one under the warehouse's `lenses/`.
    """
    arguments = dict(locals())
    require_between("--tokens", tokens, 1)
    require_between("--steps", steps, 0)
    asked = load_study(study, **{key: arguments.get(key) for key in KEYS})
    destination = Path(out) if out else Warehouse(warehouse)
    return fit_on_source(asked, several(lang), tokens, steps, destination, device, progress)


@public
def lens_check(
    *,
    run: Run | str | None = None,
    source: Location | None = None,
    column: Pairs | None = None,
    model: Location | None = None,
    revision: str | None = None,
    tokenizer: Location | None = None,
    bos: str | None = None,
    lens: Location | None = None,
    lang: str | Iterable[str] | None = None,
    study: Location | None = None,
    seed: int | None = None,
    device: str | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> pd.DataFrame:
    """Store and return a lens's report card, with one row for each language and inner layer.

    With `run`, the model and lens are that run's, and so are the source and seed unless given.
    """
    arguments = dict(locals())
    if run and any([model, revision, tokenizer, bos, lens, study]):
        raise Error("--run fixes the model and lens. Leave out --model, --lens and --study.")
    asked = load_study(study, **{key: arguments.get(key) for key in KEYS})
    stored = stored_run(run, warehouse) if run else None
    if stored is None:
        return check_study(Warehouse(warehouse), asked, several(lang), device, progress).to_pandas()
    other_source = asked if source else None
    return check_run(stored, other_source, seed, several(lang), device, progress).to_pandas()
