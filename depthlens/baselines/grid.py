"""Which baselines a command asks for, and what they are called."""

from collections.abc import Sequence

from depthlens.baselines import DEFAULT_ORDER, DEFAULT_SMOOTHING
from depthlens.errors import Error
from inference.ngram import SMOOTHINGS, NgramSettings
from warehouse.runs import check_name

ALL_ORDERS = range(1, 7)


def requested(
    smoothings: Sequence[str],
    orders: Sequence[int],
    k: float | None,
    name: str | None = None,
    everything: bool = False,
) -> dict[str, NgramSettings]:
    """Untuned settings by name, for every smoothing at every order."""
    smoothings = smoothings or (SMOOTHINGS if everything else [DEFAULT_SMOOTHING])
    orders = orders or (ALL_ORDERS if everything else [DEFAULT_ORDER])
    if k is not None and "add-k" not in smoothings:
        raise Error("Only add-k has a k: give --smoothing add-k, or leave --k out.")
    grid = dict.fromkeys(
        NgramSettings(smoothing, order, k if smoothing == "add-k" else None)
        for smoothing in smoothings
        for order in orders
    )
    if name is None:
        return {default_name(settings): settings for settings in grid}
    if len(grid) > 1:
        raise Error("--name names one baseline: give one order and one smoothing with it.")
    return {check_name(name, "baseline"): next(iter(grid))}


def default_name(settings: NgramSettings) -> str:
    given_k = "" if settings.k is None else f"-k{settings.k:g}".replace("+", "")
    return f"{settings.smoothing}-{settings.order}{given_k}"


def refuse_changes(wanted: dict[str, NgramSettings], stored: dict[str, NgramSettings]) -> None:
    for name in wanted.keys() & stored.keys():
        for setting in ("smoothing", "order", "k"):
            old, new = (getattr(side[name], setting) or "tuned" for side in (stored, wanted))
            if old != new:
                raise Error(
                    f"Baseline {name!r} has {setting} {old}, not {new}. "
                    "Repeat its settings, or choose another --name."
                )
