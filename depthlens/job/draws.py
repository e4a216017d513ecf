"""Draws are stored before any scoring, so a resumed job needs nothing from its source."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from depthlens.errors import Error
from depthlens.progress import Progress
from ingest.tokens import Tokenizer
from warehouse.parts import Label
from warehouse.writing import PartWriter

if TYPE_CHECKING:
    from depthlens.job.plan import Plan

type Stage = Callable[[], PartWriter]  # Gives an empty part for a draw.


@dataclass(frozen=True)
class StagedDraw:
    part: PartWriter
    label: Label
    summary: str
    highest_token: tuple[int, str] = (0, "")  # The id, and the path of a file that has it.


@dataclass(frozen=True)
class StagedDraws:
    """They wait for the run's record, which waits for the model."""

    plan: Plan
    draws: list[StagedDraw]

    @property
    def has_files(self) -> bool:
        return any(draw.label.keys for draw in self.draws)

    def require_ids_below(self, vocabulary_size: int) -> None:
        """A tokenizer may have more tokens than its model, as long as no file uses them."""
        token, path = max((draw.highest_token for draw in self.draws), default=(0, ""))
        if token >= vocabulary_size:
            raise Error(
                f"{path} has token {token}, and the model {self.plan.settings.model} knows only "
                f"{vocabulary_size}. Give the model's own --tokenizer."
            )

    def publish(self) -> None:
        for draw in self.draws:
            self.plan.run.publish(draw.part, draw.label)


@contextmanager
def staged_draws(
    plan: Plan, tokenizer: Tokenizer, fitted: list[str], progress: Progress
) -> Iterator[StagedDraws]:
    with ExitStack() as scratch:

        def stage() -> PartWriter:
            return scratch.enter_context(plan.run.stage("draws"))

        draws = plan.draw(stage, tokenizer, fitted, progress)
        for draw in draws:
            progress.say(draw.summary)
        yield StagedDraws(plan, draws)
