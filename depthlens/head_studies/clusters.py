"""Finds kinds of head. Only their centres are stored, and `head_roles` gives each the nearest."""

from collections import Counter
from contextlib import suppress

import numpy as np
from scipy.cluster.vq import ClusterError, kmeans2

from warehouse import reader, schemas
from warehouse.parts import Label
from warehouse.preparing import prepare
from warehouse.runs import StoredRun

RESTARTS, ITERATIONS = 30, 50
# Scores are standardised, or the few induction heads would be lost among the many null ones.
LEAST_SPREAD = 0.01
# A role marks a cluster if it gets this share of the attention at the centre, and that is this
# many standard deviations above the mean of all heads.
MARKING_SHARE, MARKING_DEVIATIONS = 0.2, 0.5


def store_clusters(run: StoredRun, clusters: int, seed: int) -> None:
    """Each head in each language is one point, so a head may change its cluster between them."""
    query = (
        f"select {', '.join(schemas.ROLES)} from head_roles where rows > 0 "
        "order by language, layer, head"
    )
    _, rows = reader.fetch(run.warehouse, query, runs=[run.name])
    if not rows:
        return
    points = np.array(rows).round(6)  # The last digits depend on the order of summing.
    spreads = points.std(0).clip(min=LEAST_SPREAD)
    alike = {"run": run.name, "seed": seed} | _by_role(spreads, "_sd")
    named = _named(
        _find_centres(points / spreads, clusters, seed) * spreads, points.mean(0), spreads
    )
    found = [alike | {"cluster": name} | _by_role(centre) for name, centre in named.items()]
    if found != list(run.rows(schemas.CLUSTER_CENTRES)):
        prepare(run.warehouse)
        with run.stage("clusters") as part:
            for row in found:
                part.append(schemas.CLUSTER_CENTRES, row)
            run.publish(part, Label(keys=("centres",)))
        run.remove_replaced("clusters")


def _by_role(values: np.ndarray, suffix: str = "") -> dict[str, float]:
    return {role + suffix: float(value) for role, value in zip(schemas.ROLES, values, strict=True)}


def _find_centres(points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """The tightest of many k-means."""
    random = np.random.default_rng(seed)
    tries: list[tuple[float, np.ndarray]] = []
    clusters = min(clusters, len(np.unique(points, axis=0)))
    while len(tries) < RESTARTS:
        with suppress(ClusterError):  # One became empty.
            centres, nearest = kmeans2(
                points, clusters, ITERATIONS, minit="++", missing="raise", rng=random
            )
            tries.append((np.square(points - centres[nearest]).sum(), centres))
    return min(tries, key=lambda each: each[0])[1]


def _named(centres: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> dict[str, np.ndarray]:
    """After the role that stands out most. Of namesakes, the less marked ones get a number."""
    standing = np.where(centres >= MARKING_SHARE, (centres - means) / spreads, 0)
    named, uses = {}, Counter[str]()
    for index in np.argsort(-standing.max(1), kind="stable"):
        role = schemas.ROLES[standing[index].argmax()].removesuffix("_weight").replace("_", " ")
        name = role if standing[index].max() >= MARKING_DEVIATIONS else "diffuse"
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} {uses[name]}"] = centres[index]
    return named
