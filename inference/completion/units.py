"""What is to be written, and when writing stops: for a model and an n-gram baseline alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Unit(NamedTuple):
    """A stretch of a file that is to be written again."""

    position: int  # Of its first token in the file.
    tokens: int  # Up to and with the one that ends its last line.
    lines: int


@dataclass(frozen=True)
class Ending:
    line_breaks: dict[int, int] = field(repr=False)  # How many a token holds, if any.
    token_limit: int
    end_tokens: Collection[int] = ()  # With these a model ends its text.


@dataclass
class Completion:
    """What has been written for a unit so far."""

    unit: Unit
    ending: Ending
    context_length: int
    ids: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)
    lines_ended: int = 0
    # Each layer's prediction at the first token that is not the file's.
    wrong_layer_ids: Sequence[int] | None = None

    def write(self, token: int, probability: float) -> None:
        self.ids.append(token)
        self.probabilities.append(probability)
        self.lines_ended += self.ending.line_breaks.get(token, 0)

    @property
    def ended_text(self) -> bool:
        return bool(self.ids) and self.ids[-1] in self.ending.end_tokens

    @property
    def reached_limit(self) -> bool:
        """It was cut off before it had ended by itself."""
        has_ended = self.ended_text or self.lines_ended >= self.unit.lines
        return len(self.ids) >= self.ending.token_limit and not has_ended

    @property
    def is_finished(self) -> bool:
        return self.ended_text or self.lines_ended >= self.unit.lines or self.reached_limit
