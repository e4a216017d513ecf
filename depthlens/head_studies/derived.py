"""`ablate --heads`: a whole run on another's targets and through its lens, with parts left out."""

from dataclasses import dataclass, replace

from depthlens.errors import Error
from depthlens.head_studies.means import MeanText, mean_text
from depthlens.job.draws import Stage, StagedDraw
from depthlens.job.job import carry_out
from depthlens.job.plan import Plan, drawn_languages
from depthlens.progress import Progress
from depthlens.record import RunRecord
from depthlens.scoring.tags import store_tags, stored_patterns
from depthlens.scoring.work import ScoringWork
from depthlens.settings import LARGEST, Hardware
from inference.ablation import HeadId, require_heads
from ingest.languages import Language
from ingest.sources import Source
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.contents import Share
from warehouse.runs import StoredRun
from warehouse.shelves import copy_rows


@dataclass(frozen=True)
class Change:
    heads: list[HeadId]
    layers: list[int]
    mean_source: Source | None  # None fills with zero.


def derive_run(
    base: StoredRun,
    name: str,
    change: Change,
    languages: list[str],
    hardware: Hardware,
    progress: Progress,
) -> StoredRun:
    base.require_intact("draws", "tags")
    _require_parts(base, change)
    if not (change.heads or change.layers):
        progress.say("No head or layer is named, so the new run will equal its base.")
    run = StoredRun.named(base.warehouse, name)
    record = _derived_record(base, change, RunRecord.read(run), progress)
    plan = DerivedPlan(
        run, record.settings, drawn_languages(base, languages), LARGEST, base, record
    )
    carry_out(plan, ScoringWork(plan.settings), hardware, progress)
    store_tags(run, stored_patterns(base))
    return run


@dataclass(frozen=True)
class DerivedPlan(Plan):
    """It copies its base's draws, so that it stands alone once it has begun."""

    base: StoredRun
    record: RunRecord  # That which the run has, or is to have.

    @property
    def advice(self) -> str:
        return "Repeat its options, or give another --name."

    def check(self) -> None:
        stored = RunRecord.read(self.run)
        if stored and (stored.base_run != self.base.name or not self._has_only_its_bases_files()):
            raise Error(
                f"Run {self.run.name!r} exists, and is not derived from {self.base.name!r}. "
                "Give another --name."
            )
        super().check()

    def origin(self) -> tuple[StoredRun, RunRecord]:
        return self.base, self.record

    def is_draw_due(self, language: Language) -> bool:
        return bool(self._uncopied(language))

    def draw(
        self, stage: Stage, tokenizer: Tokenizer, fitted: list[str], progress: Progress
    ) -> list[StagedDraw]:
        draws = []
        for language in self.languages:
            for share in self._uncopied(language):
                part, label = stage(), replace(share.part.label, identity=None)
                copy_rows([Share(share.part)], part)
                summary = f"{language.label}: {len(share.keys):,} files from run {self.base.name}."
                draws.append(StagedDraw(part, label, summary))
        return draws

    def _uncopied(self, language: Language) -> list[Share]:
        held = self.run.contents()["draws"].keys(language.name)
        return [s for s in self.base.contents()["draws"].of(language.name) if s.keys - held]

    def _has_only_its_bases_files(self) -> bool:
        """The base's name may since have gone to another run."""
        ours, theirs = self.run.contents()["draws"], self.base.contents()["draws"]
        return all(ours.keys(each.name) <= theirs.keys(each.name) for each in self.languages)


def _require_parts(base: StoredRun, change: Change) -> None:
    [row] = base.rows(schemas.RUNS)
    require_heads(change.heads, row["model"], row["layers"], row["heads"])
    for layer in change.layers:
        if not 1 <= layer <= row["layers"]:
            raise Error(
                f"{row['model']} has no layer {layer}. Its layers are 1 to {row['layers']}."
            )


def _derived_record(
    base: StoredRun, change: Change, begun: RunRecord | None, progress: Progress
) -> RunRecord:
    """A run that has begun keeps its means, even if its base has grown since."""
    source, text = change.mean_source, MeanText()
    if source and change.heads:
        if begun and begun.settings.mean_source == source.name:
            windows = zip(begun.settings.mean_files, begun.mean_windows, strict=True)
            text = MeanText(source.name, dict(windows))
        else:
            text = mean_text(base, source, progress)
    intact = RunRecord.of(base)
    settings = replace(
        intact.settings,
        ablated_heads=tuple(map(str, sorted(set(change.heads)))),
        skipped_layers=tuple(sorted(set(change.layers))),
        fill=("mean" if source else "zero") if change.heads else None,
        mean_source=text.source,
        mean_files=tuple(text.windows),
    )
    record = replace(
        intact, settings=settings, base_run=base.name, mean_windows=list(text.windows.values())
    )
    return replace(record, model_fingerprint=record.ablation.fingerprint(intact.model_fingerprint))
