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
# A role marks a cluster whose centre lies this many standard deviations above all heads' mean.
MARKED = 0.5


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
    centres = _find_centres(points, clusters, seed)
    found = [
        {
            "run": run.name,
            "cluster": name,
            "seed": seed,
            **dict(zip(schemas.ROLES, centre, strict=True)),
        }
        for name, centre in _named(centres, points).items()
    ]
    if found != list(run.rows(schemas.CLUSTER_CENTRES)):
        prepare(run.warehouse)
        with run.stage("clusters") as part:
            for row in found:
                part.append(schemas.CLUSTER_CENTRES, row)
            run.publish(part, Label(keys=("centres",)))
        run.remove_replaced("clusters")


def _find_centres(points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """The tightest of many k-means. All scores are shares of attention, so none is rescaled."""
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


def _named(centres: np.ndarray, points: np.ndarray) -> dict[str, list[float]]:
    """After the role that stands out most. Of namesakes, the less marked ones get a number."""
    standing = (centres - points.mean(0)) / np.maximum(points.std(0), 1e-9)
    named, uses = {}, Counter[str]()
    for index in np.argsort(-standing.max(1), kind="stable"):
        role = schemas.ROLES[standing[index].argmax()].removesuffix("_weight").replace("_", " ")
        name = role if standing[index].max() >= MARKED else "diffuse"
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} {uses[name]}"] = centres[index].tolist()
    return named
