"""Generated roles and sweeps, for as many files as `heads` and `ablate` take by default."""

from itertools import islice

import numpy as np

from depthlens.api.heads import HEAD_FILES, SWEEP_FILES
from depthlens.head_studies.trials import (
    RANDOM_ORDERS,
    RANKINGS,
    SHARES,
    Trial,
    single_heads,
    trial_columns,
)
from warehouse import schemas
from warehouse.parts import Label
from warehouse.runs import StoredRun

ROWS = 200
# The tiers and syntax classes of a file's targets.
GROUPS = [(0, "whitespace"), (1, "punctuation"), (1, "string"), (2, "punctuation"), (2, "string")]
GROUPS += [(2, name) for name in ("identifier", "keyword", "number", "operator", "type")]


def write_heads(run: StoredRun, language: str, random: np.random.Generator) -> None:
    columns = ["run", "language", "file_id"]
    files = list(islice(run.rows(schemas.SCORED_FILES, language, columns), HEAD_FILES))
    singles = single_heads(run)
    orders = [*((name, None) for name in RANKINGS), *(("random", n) for n in range(RANDOM_ORDERS))]
    shares = [Trial(name, share, seed, ()) for name, seed in orders for share in SHARES]
    _write_roles(run, files, np.array([trial.heads[0] for trial in singles]), random)
    for variant, trials in {"each_head": singles, "shares": shares}.items():
        _write_sweep(run, files[:SWEEP_FILES], variant, trials, random)


def _write_roles(
    run: StoredRun, files: list[dict[str, str]], heads: np.ndarray, random: np.random.Generator
) -> None:
    names = [*schemas.ROLES, "entropy", "distance", "output_norm"]
    habits = np.random.default_rng(0).dirichlet([0.3] * len(names), len(heads)).T
    same = {"layer": heads[:, 0], "head": heads[:, 1], "rows": ROWS, "windows": 1, "sinks": 1}
    same |= {"link_from": 1100, "link_to": 1000}
    with run.stage("roles") as part:
        for file in files:
            sums = dict(
                zip(names, ROWS * habits * random.uniform(0.8, 1, habits.shape), strict=True)
            )
            part.append(schemas.ROLE_SUMS, file | same | sums | {"link_weight": random.random()})
        run.publish(part, _label(files))


def _write_sweep(
    run: StoredRun,
    files: list[dict[str, str]],
    variant: str,
    trials: list[Trial],
    random: np.random.Generator,
) -> None:
    same = trial_columns(trials) | {"fill": "zero", "mean_source": None, "mean_id": None}
    same |= {"predictions": 25, "bytes": 75, "intact_hits": 15, "intact_loss": 40}
    with run.stage("sweeps") as part:
        for file in files:
            for tier, syntax in GROUPS:
                lost = random.binomial(15, [trial.share or 0.01 for trial in trials])
                sums = {"tier": tier, "syntax": syntax, "hits": 15 - lost, "loss": 40.0 + lost}
                part.append(schemas.TRIAL_SUMS, file | same | sums)
        run.publish(part, _label(files, variant))


def _label(files: list[dict[str, str]], variant: str = "") -> Label:
    return Label(files[0]["language"], tuple(file["file_id"] for file in files), variant=variant)
