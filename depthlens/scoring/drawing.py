"""Draws the files that a run still wants from its source."""

import uuid
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from depthlens.job.draws import StagedDraw
from depthlens.progress import Progress
from depthlens.sources import open_pool
from ingest.languages import Language
from ingest.selection import CodeFile, cleaned_ids, slice_start
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.parts import Label
from warehouse.writing import PartWriter

if TYPE_CHECKING:
    from depthlens.scoring.plan import StudyPlan


def draw_from_source(
    plan: "StudyPlan",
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
    return StagedDraw(part, label, f"{language.label}: {summary}", highest)


def _file_row(plan: "StudyPlan", file: CodeFile) -> dict[str, object]:
    before, predictions = plan.settings.least_context, plan.settings.predictions
    return vars(file) | {
        "token_ids": [file.token_ids],
        "tags": [list(file.tags)],
        "slice_start": slice_start(file, plan.settings.seed, before, predictions),
        "targets": min(predictions, len(file.token_ids) - before),
    }
