"""Which heads each trial of a sweep switches off."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from depthlens.job.plan import Plan
from inference.ablation import HeadId
from ingest.languages import Language
from ingest.selection import seeded_hash
from warehouse import reader, schemas
from warehouse.runs import StoredRun

SHARES = (0.05, 0.1, 0.25, 0.5)
RANDOM_ORDERS = 5
# Heads are ranked on each language's first files, so that a sweep stays as it is when a run grows.
RANKING_FILES = 8
# What puts a head first: a high null ratio, and a small output.
RANKINGS = {
    "null_ratio": ("stored_heads", "-avg(null_ratio)"),
    "output_norm": ("relative_role_sums", "sum(output_norm) / sum(layer_output_norm)"),
}


class Trial(NamedTuple):
    chosen_by: str
    share: float | None  # As asked for, before it is rounded to whole heads.
    seed: int | None  # Of a random order.
    heads: tuple[HeadId, ...]


def trial_columns(trials: list[Trial]) -> dict[str, Any]:
    """As `trial_sums` has them."""
    columns = {name: [getattr(trial, name) for trial in trials] for name in Trial._fields}
    return columns | {"heads": [",".join(map(str, trial.heads)) for trial in trials]}


def single_heads(run: StoredRun) -> list[Trial]:
    return [Trial("each_head", None, None, (head,)) for head in _every_head(run)]


def growing_shares(plan: Plan, language: Language, seed: int) -> list[Trial]:
    """A random order is the same in every language. The others are each language's own."""
    trials: list[Trial] = []
    for chosen_by in RANKINGS:
        trials += _leading(_ranked(plan, language, chosen_by), chosen_by, None)
    for own_seed in range(seed, seed + RANDOM_ORDERS):
        places = {head: seeded_hash(own_seed, "order", str(head)) for head in _every_head(plan.run)}
        trials += _leading(sorted(places, key=places.__getitem__), "random", own_seed)
    return trials


def _leading(order: list[HeadId], chosen_by: str, seed: int | None) -> Iterator[Trial]:
    for share in SHARES:
        count = max(1, round(share * len(order)))
        yield Trial(chosen_by, share, seed, tuple(sorted(order[:count])))


def _every_head(run: StoredRun) -> list[HeadId]:
    [row] = run.rows(schemas.RUNS)
    return [
        HeadId(layer + 1, head) for layer in range(row["layers"]) for head in range(row["heads"])
    ]


def _ranked(plan: Plan, language: Language, chosen_by: str) -> list[HeadId]:
    files = [f["file_id"] for f in islice(plan.drawn_files(language, ["file_id"]), RANKING_FILES)]
    rows, measure = RANKINGS[chosen_by]
    query = (
        f"select layer, head from {rows} where language = ? and list_contains(?, file_id) "
        f"group by layer, head order by round({measure}, 9), layer, head"
    )
    _, ranked = reader.fetch(plan.run.warehouse, query, [language.name, files], [plan.run.name])
    return [HeadId(*row) for row in ranked]
