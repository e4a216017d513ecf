"""Draws the files that a run still wants from its source."""

import uuid
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from depthlens.job.draws import StagedDraw
from depthlens.job.plan import Plan
from depthlens.progress import Progress
from depthlens.settings import RunSettings
from depthlens.sources import open_pool
from ingest.languages import Language
from ingest.selection import CodeFile, Skipped, cleaned_ids, slice_start
from ingest.sources import Source
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.parts import Label
from warehouse.writing import PartWriter
lazy from depthlens.scoring.plan import StudyPlan


class DrawWriter:
    """Writes one language's next draw into a part."""

    def __init__(self, plan: Plan, language: Language, part: PartWriter) -> None:
        self._settings, self._language, self._part = plan.settings, language, part
        self._key = {
            "run": plan.run.name,
            "language": language.name,
            "draw": len(plan.draws(language)) + 1,
            "draw_id": uuid.uuid4().hex[:12],
        }
        self._highest_token = (0, "")
        self.file_ids: list[str] = []
        earlier = plan.drawn_files(language, ["file_id", "path"])
        self.earlier = [(file["file_id"], file["path"]) for file in earlier]

    def add(self, file: CodeFile, targets: range) -> None:
        row = vars(file) | {
            "token_ids": [file.token_ids],
            "tags": [list(file.tags)],
            "slice_start": targets.start - self._settings.least_context,
            "targets": len(targets),
        }
        self._part.append(schemas.DRAWN_FILES, self._key | row)
        self.file_ids.append(file.file_id)
        self._highest_token = max(self._highest_token, (int(file.token_ids.max()), file.path))

    def finish(
        self, origin: dict[str, Any], wanted: int, skipped: Sequence[Skipped], summary: str
    ) -> StagedDraw:
        """`origin` has the columns of `draws` that describe the source."""
        language, part = self._language, self._part
        reasons = {"path": [f.path for f in skipped], "reason": [f.reason for f in skipped]}
        part.append(schemas.SKIPPED_FILES, self._key | reasons)
        files_so_far = len(self.earlier) + len(self.file_ids)
        draw = {
            "label": language.label,
            "files_wanted": wanted if files_so_far else 0,
            "files_drawn": len(self.file_ids),
            "drawn_at": datetime.now(UTC),
        }
        part.append(schemas.DRAWS, origin | self._key | draw)
        label = Label(language.name, tuple(self.file_ids), files_so_far=files_so_far)
        return StagedDraw(part, label, f"{language.label}: {summary}", self._highest_token)


def draw_from_source(
    plan: StudyPlan,
    language: Language,
    part: PartWriter,
    tokenizer: Tokenizer,
    fitted: list[str],
    progress: Progress,
) -> StagedDraw:
    """Draw the files that are still wanted into `part`."""
    settings, source, draw = plan.settings, plan.source, DrawWriter(plan, language, part)
    exclude = reasons_to_exclude(fitted, plan.excluded, language)
    with open_pool(source, language, settings, progress) as pool:
        wanted = plan.files - len(draw.earlier)
        for file in pool.draw(tokenizer, wanted, settings.least_context, exclude, draw.earlier):
            draw.add(file, seeded_targets(file, settings))
        skipped, summary = pool.skipped(), pool.summary()
    origin = {
        "source": source.name,
        "source_revision": source.revision,
        "source_stamp": source.stamp(language),
    }
    return draw.finish(origin, plan.files, skipped, summary)


def reasons_to_exclude(
    fitted: Iterable[str], excluded: Source | None, language: Language
) -> dict[str, str]:
    """By file id."""
    reasons = dict.fromkeys(fitted, "the lens was fitted on it")
    if excluded:
        reasons |= dict.fromkeys(cleaned_ids(excluded, language), "also in the excluded source")
    return reasons


def seeded_targets(file: CodeFile, settings: RunSettings) -> range:
    """Their positions."""
    before, predictions = settings.least_context, settings.predictions
    first = slice_start(file, settings.seed, before, predictions) + before
    return range(first, min(first + predictions, len(file.token_ids)))
