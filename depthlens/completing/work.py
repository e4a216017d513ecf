"""`complete`: one kind of unit in every scored slice, as the work of a job."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from depthlens.completing.measures import as_columns, first_lines, line_breaks, measured
from depthlens.job.work import DrawnFile, RowMaker
from depthlens.scoring.work import ScoringWork
from inference.completion.task import CompletionTask, FileCompletions, UnitSlice
from inference.completion.units import Completion, Ending, Unit
from inference.scoring.tally import depths
from ingest.languages import Language, find_language
from ingest.tokens import Tokenizer
from ingest.units import find_units
from warehouse import schemas
from warehouse.parts import Label

NO_MISTAKE = dict.fromkeys(["wrong_position", "wrong_probability", "wrong_depth", "wrong_syntax"])


@dataclass(frozen=True)
class CompletionWork:
    unit: str
    token_limit: int
    scoring: ScoringWork
    tokenizer: Tokenizer
    kind = "completions"

    @property
    def activity(self) -> str:
        return f"Completing each {self.unit} among"

    def label(self, language: Language) -> Label:
        return Label(language.name, variant=self.unit, design=f"{self.token_limit} tokens")

    def task(self, start_token: int | None) -> CompletionTask:
        ending = Ending(line_breaks(self.tokenizer), self.token_limit)
        return CompletionTask(self.scoring.task(start_token), ending)

    def targets_of(self, file: DrawnFile) -> int:
        return self.scoring.targets_of(file)

    def slice_of(self, file: DrawnFile) -> UnitSlice:
        piece, ids = self.scoring.slice_of(file), file["token_ids"]
        first, stop = piece.start + piece.first_target, piece.start + len(piece.tokens)
        offsets = self.tokenizer.offsets(file["content"], ids)
        language = find_language(file["language"])
        found = find_units(self.unit, file["content"], language, offsets, first, stop)
        return UnitSlice(
            **vars(piece),
            units=tuple(map(Unit._make, found)),
            following=ids[stop : stop + self.token_limit],
        )

    def row_maker(self, language: Language, tokenizer: Tokenizer, vocabulary_size: int) -> RowMaker:
        def to_rows(
            file: DrawnFile, result: FileCompletions
        ) -> Iterator[tuple[schemas.StoredTable, dict[str, Any]]]:
            if rows := [self._row(file["token_ids"], each) for each in result.completions]:
                self._add_syntax(file, language, rows)
                yield schemas.COMPLETIONS, {"unit": self.unit, **as_columns(rows)}

        return to_rows

    def _row(self, file_ids: np.ndarray, completion: Completion) -> dict[str, Any]:
        unit = completion.unit
        true = file_ids[unit.position : unit.position + unit.tokens].tolist()
        expected = first_lines(self.tokenizer, true, unit.lines)
        row = measured(completion, expected, self.tokenizer) | {
            "expected": expected,
            "expected_tokens": unit.tokens,
            "lines": unit.lines,
            "only_punctuation": not any(map(str.isalnum, expected)),
            "mean_probability": fmean(completion.probabilities),
            "lowest_probability": min(completion.probabilities),
        }
        return row | NO_MISTAKE | ({} if row["exact"] else _first_mistake(completion, true))

    def _add_syntax(self, file: DrawnFile, language: Language, rows: list[dict[str, Any]]) -> None:
        if wrong := [row for row in rows if row["wrong_position"] is not None]:
            positions = [row["wrong_position"] for row in wrong]
            first, stop = min(positions), max(positions) + 1
            classes, _ = self.scoring.syntax_of(file, first, stop, language, self.tokenizer)
            for row, position in zip(wrong, positions, strict=True):
                row["wrong_syntax"] = classes.syntax[position - first]


def _first_mistake(completion: Completion, true: Sequence[int]) -> dict[str, Any]:
    """Nothing, where it followed the file as far as either of them goes."""
    if completion.wrong_layer_ids is None:
        return {}
    index = next(at for at, token in enumerate(true) if token != completion.ids[at])
    [depth], _ = depths(np.array([completion.wrong_layer_ids]))
    return {
        "wrong_position": completion.unit.position + index,
        "wrong_probability": completion.probabilities[index],
        "wrong_depth": int(depth),
    }
