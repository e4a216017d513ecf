"""`ablate` without `--heads`: many trials on a few windows, of which only sums are stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from depthlens.head_studies import trials
from depthlens.head_studies.means import MeanText
from depthlens.head_studies.roles import RolesWork
from depthlens.head_studies.trials import Trial
from depthlens.head_studies.windows import FirstWindows
from depthlens.job.job import carry_out
from depthlens.job.plan import Plan
from depthlens.job.work import DrawnFile, RowMaker
from depthlens.progress import Progress
from depthlens.scoring.work import ScoringWork
from depthlens.settings import Hardware
from inference.heads.tasks import FileTrials, SweepTask, TrialSlice
from ingest.languages import Language
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.checksums import digest_of
from warehouse.parts import Label


def sweep(
    plan: Plan, each_head: bool, means: MeanText, seed: int, hardware: Hardware, progress: Progress
) -> None:
    if each_head:
        chosen = {each.name: trials.single_heads(plan.run) for each in plan.languages}
    else:
        names = [language.name for language in plan.languages]
        ranking = Plan.of_scored(plan.run, names, trials.RANKING_FILES)
        if ranking.targets_left(roles := RolesWork.of(plan)):  # For the sizes of the outputs.
            carry_out(ranking, roles, hardware, progress)
        chosen = {each.name: trials.growing_shares(plan, each, seed) for each in plan.languages}
    tiers = [
        row["tier"] for row in plan.run.rows(schemas.TOKENS, columns=["token_tier(token) as tier"])
    ]
    windows = FirstWindows(ScoringWork(plan.settings))
    work = SweepWork(
        "each_head" if each_head else "shares", chosen, means, windows, np.array(tiers)
    )
    stored = plan.run.contents()[work.kind]
    if replaced := [
        one.label for one in plan.languages if stored.has_other_design(work.label(one))
    ]:
        progress.say(
            f"This replaces the stored sweep for {', '.join(replaced)}, which had another seed, "
            "other files for the means, or its heads in another order."
        )
    carry_out(plan, work, hardware, progress)


@dataclass(frozen=True)
class SweepWork:
    name: str
    trials: dict[str, list[Trial]]  # By language.
    means: MeanText
    windows: FirstWindows
    tiers: np.ndarray  # By token id.
    kind = "sweeps"

    @property
    def activity(self) -> str:
        return f"Running {max(map(len, self.trials.values()))} trials on"

    @property
    def filling(self) -> dict[str, str | None]:
        if not self.means.windows:
            return {"fill": "zero", "mean_source": None, "mean_id": None}
        mean_id = digest_of(self.means.windows)[:12]
        return {"fill": "mean", "mean_source": self.means.source, "mean_id": mean_id}

    def label(self, language: Language) -> Label:
        design = digest_of([self.trials[language.name], self.filling["mean_id"]])
        return Label(language.name, variant=f"{self.name} {self.filling['fill']}", design=design)

    def task(self, start_token: int | None) -> SweepTask:
        return SweepTask(self.windows.scoring.task(start_token), [*self.means.windows.values()])

    def targets_of(self, file: DrawnFile) -> int:
        return self.windows.targets_of(file)

    def slice_of(self, file: DrawnFile) -> TrialSlice:
        heads = tuple(trial.heads for trial in self.trials[file["language"]])
        return TrialSlice(**vars(self.windows.slice_of(file)), trials=heads)

    def row_maker(self, language: Language, tokenizer: Tokenizer, vocabulary_size: int) -> RowMaker:
        described = trials.trial_columns(self.trials[language.name]) | self.filling

        def to_rows(
            file: DrawnFile, scores: FileTrials
        ) -> Iterator[tuple[schemas.StoredTable, dict[str, Any]]]:
            piece = self.windows.slice_of(file)
            first, stop = piece.start + piece.first_target, piece.start + len(piece.tokens)
            syntax, sizes = self.windows.scoring.syntax_of(file, first, stop, language, tokenizer)
            tiers, classes = self.tiers[file["token_ids"][first:stop]], np.array(syntax.syntax)
            for tier, name in sorted(set(zip(tiers.tolist(), syntax.syntax, strict=True))):
                group = (tiers == tier) & (classes == name)
                sums = {"predictions": group.sum(), "bytes": sizes[group].sum()}
                sums |= _trial_sums(scores, group)
                yield (
                    schemas.TRIAL_SUMS,
                    described | {"tier": tier, "syntax": name} | sums,
                )

        return to_rows


def _trial_sums(scores: FileTrials, group: np.ndarray) -> dict[str, Any]:
    hits, loss = scores.hits[:, group].sum(1), scores.losses[:, group].sum(1, dtype=np.float64)
    return {"hits": hits[1:], "loss": loss[1:], "intact_hits": hits[0], "intact_loss": loss[0]}
