"""What defines a model, apart from its counts."""

from dataclasses import dataclass

from inference import InferenceError

SMOOTHINGS = ("mle", "laplace", "add-k", "interpolation", "stupid-backoff", "kneser-ney", "cache")
TUNED = ("add-k", "interpolation", "cache")
MAX_ORDER = 10
MAX_K = 1_000_000  # Far more, and counts would be lost in rounding.


@dataclass(frozen=True)
class NgramSettings:
    """Plain values, so that they can be stored as JSON."""

    smoothing: str
    order: int
    k: float | None = None  # add-k
    weights: tuple[float, ...] = ()  # interpolation and cache: one per order, from 1 up

    def __post_init__(self) -> None:
        check_order(self.order)
        if self.smoothing not in SMOOTHINGS:
            raise InferenceError(
                f"Unknown smoothing {self.smoothing!r}: choose from {', '.join(SMOOTHINGS)}."
            )
        if self.k is not None and self.smoothing != "add-k":
            raise InferenceError(f"{self.smoothing} has no k: leave k out, or choose add-k.")
        if self.k is not None and not 0 < self.k <= MAX_K:
            raise InferenceError(f"k must be above 0 and at most {MAX_K:,}, not {self.k:g}.")

    def reach(self, context: int) -> int:
        """How many of the `context` tokens before a target the model looks at."""
        return context if self.smoothing == "cache" else min(context, self.order - 1)

    @property
    def needs_tuning(self) -> bool:
        return self.smoothing in TUNED and self.k is None and len(self.weights) != self.order


def check_order(order: int) -> None:
    if not 1 <= order <= MAX_ORDER:
        raise InferenceError(f"The n-gram order must be from 1 to {MAX_ORDER}, not {order}.")
