"""What each head does, and what is lost without it."""

from collections.abc import Iterable
from numbers import Integral

from depthlens.api.calling import STDERR, Location, public, several, stored_run
from depthlens.api.results import Run
from depthlens.errors import Error
from depthlens.progress import Progress
lazy from depthlens.head_studies.clusters import store_clusters
lazy from depthlens.head_studies.derived import Change, derive_run
lazy from depthlens.head_studies.means import MeanText, mean_text, open_mean_source
lazy from depthlens.head_studies.roles import RolesWork
lazy from depthlens.head_studies.sweeping import sweep
lazy from depthlens.job.job import carry_out
lazy from depthlens.job.plan import Plan
lazy from depthlens.record import RunRecord
lazy from depthlens.settings import Hardware, require_between
lazy from inference.ablation import HeadId
lazy from warehouse.runs import StoredRun

HEAD_FILES, SWEEP_FILES, CLUSTERS = 32, 8, 6

# One head as "6.1" or (6, 1), several as "6.1,6.5", or a list of either.
type Heads = str | tuple[int, int] | Iterable[str | tuple[int, int]]


@public
def heads(
    *,
    run: Run | str | None = None,
    lang: str | Iterable[str] | None = None,
    files: int = HEAD_FILES,
    clusters: int = CLUSTERS,
    seed: int = 0,
    device: str | None = None,
    backend: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> Run:
    """Read what every head attends to in each language's first `files` files, and cluster them.

    The results are in the run's `head_roles`. Calling it again resumes.
    """
    require_between("--files", files, 1)
    require_between("--clusters", clusters, 1, 10)
    require_between("--seed", seed, 0)
    hardware = Hardware(device, backend, None, workers, scheduler)
    stored = stored_run(run, warehouse)
    plan = Plan.of_scored(stored, several(lang), files)
    carry_out(plan, RolesWork.of(plan), hardware, progress)
    store_clusters(stored, clusters, seed)
    return Run(stored.name, stored.warehouse.root)


@public
def ablate(
    *,
    run: Run | str | None = None,
    heads: Heads | None = None,
    layers: int | str | Iterable[int | str] | None = None,
    name: str | None = None,
    each_head: bool = False,
    fill: str = "mean",
    mean_source: Location | None = None,
    lang: str | Iterable[str] | None = None,
    files: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    backend: str = "auto",
    batch_size: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    warehouse: Location | None = None,
    progress: Progress = STDERR,
) -> Run:
    """Switch heads off, and measure what is lost. Calling it again resumes.

    With `heads` or `layers`, it makes and returns a whole new run called `name`. Otherwise it
    sweeps over growing shares of the heads, or over `each_head` in turn, and returns `run`, whose
    `ablation_effects` then has the results.
    """
    is_sweep = heads is None and layers is None
    if fill not in ("mean", "zero"):
        raise Error(f"--fill is mean or zero, not {fill!r}.")
    if mean_source is not None and fill == "zero":
        raise Error("--mean-source goes with --fill mean.")
    if is_sweep != (name is None):
        raise Error("A new run needs both: its --name, and the --heads or --layers to leave out.")
    if not is_sweep and (each_head or files is not None or seed is not None):
        raise Error("--each-head, --files and --seed are for sweeps, not for --heads or --layers.")
    require_between("--files", files, 1)
    require_between("--seed", seed, 0)
    hardware = Hardware(device, backend, batch_size, workers, scheduler)

    stored = _intact_run(run, warehouse)
    source = open_mean_source(stored, mean_source) if fill == "mean" else None
    if name is None:
        plan = Plan.of_scored(stored, several(lang), files or SWEEP_FILES)
        means = mean_text(stored, source, progress) if source else MeanText()
        sweep(plan, each_head, means, seed or 0, hardware, progress)
    else:
        change = Change(_head_ids(heads), _layer_numbers(layers), source)
        stored = derive_run(stored, name, change, several(lang), hardware, progress)
    return Run(stored.name, stored.warehouse.root)


def _intact_run(run: Run | str | None, warehouse: Location | None) -> StoredRun:
    stored = stored_run(run, warehouse)
    if base := RunRecord.of(stored).base_run:
        raise Error(f"Run {stored.name!r} is already ablated. Start from its base: --run {base}")
    return stored


def _head_ids(given: Heads | None) -> list[HeadId]:
    is_pair = isinstance(given, tuple) and all(isinstance(each, Integral) for each in given)
    texts = []
    for each in [given] if is_pair and given else several(given):
        if not isinstance(each, str | tuple | list):  # As a number, 8.10 would be 8.1.
            raise Error(f"Give a head as text or as a pair, as in '6.1' or (6, 1), not {each!r}.")
        texts += _items(each) if isinstance(each, str) else [".".join(map(str, each))]
    return [HeadId.parse(text) for text in texts]


def _layer_numbers(given: int | str | Iterable[int | str] | None) -> list[int]:
    texts = [*_items(str(each)) for each in several(given)]
    for text in texts:
        if not text.isdecimal():
            raise Error(f"{text!r} is no layer. Give numbers from 1, as in --layers 9,10.")
    return [int(text) for text in texts]


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()
