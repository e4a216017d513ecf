"""Draws are stored before any scoring, so a resumed job needs nothing from its source."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from depthlens.errors import Error
from depthlens.job.plan import Plan
from depthlens.progress import Progress
from depthlens.sources import open_pool
from ingest.languages import Language
from ingest.selection import CodeFile, cleaned_ids, slice_start
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.parts import Label
from warehouse.writing import PartWriter


@dataclass(frozen=True)
class StagedDraw:
    language: Language
    part: PartWriter
    label: Label
    summary: str
    highest_token: tuple[int, str]  # The id, and the path of a file that has it.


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
        draws = []
        for language in filter(plan.is_draw_due, plan.languages):
            part = scratch.enter_context(plan.run.stage("draws"))
            draws.append(_draw(plan, language, part, tokenizer, fitted, progress))
        _require_files(plan, draws)
        for draw in draws:
            progress.say(draw.summary)
        yield StagedDraws(plan, draws)


def _draw(
    plan: Plan,
    language: Language,
    part: PartWriter,
    tokenizer: Tokenizer,
    fitted: list[str],
    progress: Progress,
) -> StagedDraw:
    """Draw the files that are still wanted into `part`."""
    settings, source = plan.settings, plan.source
    earlier = [(f["file_id"], f["path"]) for f in plan.drawn_files(language, ["file_id", "path"])]
    exclude = dict.fromkeys(fitted, "the lens was fitted on it")
    if plan.excluded:
        excluded_ids = cleaned_ids(plan.excluded, language)
        exclude |= dict.fromkeys(excluded_ids, "also in the excluded source")
    key = {
        "run": plan.run.name,
        "language": language.name,
        "draw": len(plan.draws(language)) + 1,
        "draw_id": uuid.uuid4().hex[:12],
    }
    file_ids, highest = [], (0, "")
    with open_pool(source, language, settings, progress) as pool:
        wanted = plan.files - len(earlier)
        for file in pool.draw(tokenizer, wanted, settings.least_context, exclude, earlier):
            part.append(schemas.DRAWN_FILES, key | _file_row(plan, file))
            file_ids.append(file.file_id)
            highest = max(highest, (int(file.token_ids.max()), file.path))
        skipped, summary = pool.skipped(), pool.summary()
    reasons = {"path": [f.path for f in skipped], "reason": [f.reason for f in skipped]}
    part.append(schemas.SKIPPED_FILES, key | reasons)
    files_so_far = len(earlier) + len(file_ids)
    draw = {
        "label": language.label,
        "source": source.name,
        "source_revision": source.revision,
        "source_stamp": source.stamp(language),
        "files_wanted": plan.files if files_so_far else 0,
        "files_drawn": len(file_ids),
        "drawn_at": datetime.now(UTC),
    }
    part.append(schemas.DRAWS, key | draw)
    label = Label(language.name, tuple(file_ids), files_so_far=files_so_far)
    return StagedDraw(language, part, label, f"{language.label}: {summary}", highest)


def _file_row(plan: Plan, file: CodeFile) -> dict[str, object]:
    before, predictions = plan.settings.least_context, plan.settings.predictions
    return vars(file) | {
        "token_ids": [file.token_ids],
        "tags": [list(file.tags)],
        "slice_start": slice_start(file, plan.settings.seed, before, predictions),
        "targets": min(predictions, len(file.token_ids) - before),
    }


def _require_files(plan: Plan, draws: list[StagedDraw]) -> None:
    """Without --lang, languages that the source lacks are passed over."""
    empty = [draw.summary for draw in draws if not draw.label.files_so_far]
    if empty and (plan.all_required or len(empty) == len(plan.languages)):
        raise Error(
            f"{plan.source.name} has no usable file. {' '.join(empty)} "
            "Give another --source or --lang, or a lower --min-context."
        )
