"""Which tokens of a drawn file the model gets, and how its scores become stored rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from depthlens.job.work import DrawnFile, RowMaker
from depthlens.record import token_texts
from depthlens.settings import RunSettings
from inference.scoring.tally import FileScores
from inference.scoring.task import ScoringTask
from inference.tasks import Slice
from ingest.languages import Language
from ingest.syntax import TokenSyntax, classify
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.parts import Label


@dataclass(frozen=True)
class ScoringWork:
    settings: RunSettings
    kind = "scores"
    activity = "Scoring"

    def label(self, language: Language) -> Label:
        return Label(language.name)

    def task(self, start_token: int | None) -> ScoringTask:
        settings = self.settings
        return ScoringTask(
            settings.context, settings.stride, settings.seed, settings.null_threshold, start_token
        )

    def targets_of(self, file: DrawnFile) -> int:
        return file["targets"]

    def span_of(self, file: DrawnFile) -> tuple[int, int]:
        """The targets, and as much of what precedes them as a window can hold."""
        first_target = file["slice_start"] + self.settings.least_context
        return max(0, first_target - self.settings.context), first_target + file["targets"]

    def slice_of(self, file: DrawnFile) -> Slice:
        start, stop = self.span_of(file)
        return Slice(file["file_id"], start, file["token_ids"][start:stop], file["targets"])

    def row_maker(self, language: Language, tokenizer: Tokenizer, vocabulary_size: int) -> RowMaker:
        texts = pa.array(token_texts(tokenizer, vocabulary_size))

        def to_rows(
            file: DrawnFile, scores: FileScores
        ) -> Iterator[tuple[schemas.StoredTable, dict[str, Any]]]:
            rows = scores.predictions
            spelt = {
                "target": texts.take(rows["target_id"]),
                "predicted": texts.take(rows["predicted_id"]),
            }
            yield schemas.PREDICTIONS, rows | spelt | self._syntax(file, rows, language, tokenizer)
            yield schemas.HEADS, scores.heads
            scored = {"predictions": file["targets"], "scored_at": datetime.now(UTC)}
            yield schemas.SCORED_FILES, scored | scores.machine

        return to_rows

    def syntax_of(
        self, file: DrawnFile, first: int, stop: int, language: Language, tokenizer: Tokenizer
    ) -> tuple[TokenSyntax, np.ndarray]:
        """Of the tokens at these positions. Also their lengths in bytes."""
        offsets = tokenizer.offsets(file["content"], file["token_ids"])
        cleaned = not self.settings.keep_comments
        syntax = classify(file["content"], language, offsets, first, stop, cleaned=cleaned)
        return syntax, np.diff(offsets)[first:stop]

    def _syntax(
        self, file: DrawnFile, rows: dict[str, np.ndarray], language: Language, tokenizer: Tokenizer
    ) -> dict[str, Any]:
        positions = rows["position"]
        first, stop = int(positions[0]), int(positions[-1]) + 1
        syntax, sizes = self.syntax_of(file, first, stop, language, tokenizer)
        first_seen = positions - rows["context_length"] + self.settings.start_token
        return vars(syntax) | {
            "target_bytes": sizes,
            "lexeme_in_context": syntax.lexeme_last_seen >= first_seen,
        }
