"""`heads`: reading what each head attends to, as the work of a job."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from depthlens.head_studies.structure import open_brackets, token_lines
from depthlens.head_studies.windows import FirstWindows
from depthlens.job.plan import Plan
from depthlens.job.work import DrawnFile, RowMaker
from depthlens.record import tokenizer_of
from depthlens.scoring.work import ScoringWork
from inference.heads.tasks import CodeSlice, FileRoles, RolesTask
from ingest.languages import Language, find_language
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.parts import Label


@dataclass(frozen=True)
class RolesWork:
    windows: FirstWindows
    tokenizer: Tokenizer
    kind = "roles"
    activity = "Reading every head at"

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(FirstWindows(ScoringWork(plan.settings)), tokenizer_of(plan.run))

    def label(self, language: Language) -> Label:
        return Label(language.name)

    def task(self, start_token: int | None) -> RolesTask:
        return RolesTask(self.windows.scoring.task(start_token))

    def targets_of(self, file: DrawnFile) -> int:
        return self.windows.targets_of(file)

    def slice_of(self, file: DrawnFile) -> CodeSlice:
        piece, content = self.windows.slice_of(file), file["content"]
        offsets = self.tokenizer.offsets(content, file["token_ids"])
        own = slice(piece.start, piece.start + len(piece.tokens))
        brackets = open_brackets(content, find_language(file["language"]), offsets)
        return CodeSlice(
            **vars(piece),
            is_visible=np.array(
                [self.tokenizer.token_bytes[t].strip() != b"" for t in piece.tokens]
            ),
            lines=token_lines(content, offsets)[own],
            brackets=brackets[own] - piece.start,
        )

    def row_maker(self, language: Language, tokenizer: Tokenizer, vocabulary_size: int) -> RowMaker:
        def to_rows(
            file: DrawnFile, roles: FileRoles
        ) -> Iterator[tuple[schemas.StoredTable, dict[str, Any]]]:
            yield schemas.ROLE_SUMS, roles.heads

        return to_rows
