"""How the pages name, scale and speak of the metrics that are tested."""

from collections.abc import Sequence
from typing import NamedTuple

from reports.tables import formatted


class Metric(NamedTuple):
    label: str
    noun: str  # Within a sentence.
    direction: str
    ahead: str = "better"  # What the run that leads is said to have.
    sign: int = 1  # Of a difference in that run's favour.
    scale: int = 100
    digits: int = 2

    @property
    def title(self) -> str:
        return f"{self.label} %" if self.scale == 100 else self.label

    @property
    def difference_title(self) -> str:
        unit = ", in percentage points" if self.scale == 100 else ""
        return f"Difference in {self.noun}{unit}"

    def size(self, difference: float) -> str:
        return formatted(abs(difference), self.digits, self.scale)

    @property
    def unit(self) -> str:
        return " points" if self.scale == 100 else ""


_EARLIER = "Higher means settled earlier."
_IDLE = "Higher means more attention on the first token, in the deep layers."
METRICS = {
    "top1": Metric("Top-1", "Top-1", "Higher is better."),
    "mrr": Metric("Depth MRR", "depth MRR", _EARLIER, "higher"),
    "inverse_mean_depth": Metric("1/mean depth", "1/mean depth", _EARLIER, "higher"),
    "rank_mrr": Metric("Rank MRR", "rank MRR", "Higher is better."),
    "bits_per_byte": Metric(
        "Bits/byte", "bits per byte", "Lower is better.", sign=-1, scale=1, digits=3
    ),
    "null_ratio": Metric("Null ratio", "null ratio", _IDLE, "higher"),
    "null_weight": Metric("Null weight", "null weight", _IDLE, "higher"),
}
DEPTH_METRICS = ("mrr", "inverse_mean_depth")


def listed(words: Sequence[str]) -> str:
    """As in "Go, Java and Julia"."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
