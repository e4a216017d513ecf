"""Fills a run with a study's predictions."""

from dataclasses import asdict, dataclass
from typing import Any

from depthlens.job.job import carry_out
from depthlens.job.plan import ANOTHER_RUN, Plan, drawn_languages
from depthlens.progress import Progress
from depthlens.record import RunRecord, require_equal
from depthlens.scoring.inheriting import files_wanted, study_like
from depthlens.scoring.like import LikePlan
from depthlens.scoring.plan import StudyPlan
from depthlens.scoring.tags import store_tags, stored_patterns, tag_patterns
from depthlens.scoring.work import ScoringWork
from depthlens.settings import Hardware
from depthlens.study import Study, Values, complete_study
from warehouse.compaction import has_slow_parts
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun


@dataclass(frozen=True)
class Request:
    """One run's worth of `infer`."""

    warehouse: Warehouse
    asked: Values
    languages: list[str]
    name: str | None = None
    like: StoredRun | None = None

    @property
    def study(self) -> Study:
        return study_like(self.like, self.asked) if self.like else complete_study(self.asked)

    @property
    def changes_nothing(self) -> bool:
        """Whether it describes the run that it is like."""
        like = self.like
        if like is None or "source" in self.asked or like.warehouse.root != self.warehouse.root:
            return False
        return not RunRecord.of(like).base_run and _choices(self.study) == self._choices_of(like)

    def plan(self) -> Plan:
        like, study, languages = self.like, self.study, self.languages
        if like is None:
            return StudyPlan.make(self.warehouse, study, languages, self.name)
        if "source" in self.asked:
            languages = languages or [each.name for each in drawn_languages(like, [])]
            return StudyPlan.make(self.warehouse, study, languages, self.name)
        is_itself = (self.name, self.warehouse.root) == (like.name, like.warehouse.root)
        if is_itself or (self.changes_nothing and self.name is None):
            require_equal(like.name, self._choices_of(like), _choices(study), ANOTHER_RUN)
            settings = RunRecord.of(like).settings
            return Plan(like, settings, drawn_languages(like, languages), study.files)
        return LikePlan.make(self.warehouse, like, study, languages, self.name)

    def _choices_of(self, like: StoredRun) -> dict[str, Any]:
        """Its revision is compared by name where the request names one, and else by commit."""
        revision = RunRecord.of(like).settings.revision
        return _choices(
            study_like(like, {"revision": revision} if "revision" in self.asked else {})
        )


def _choices(study: Study) -> dict[str, Any]:
    return asdict(study.settings) | {"bos": study.bos}


def score(request: Request, plan: Plan, hardware: Hardware, progress: Progress) -> StoredRun:
    study, like = request.study, request.like
    inherited, asked = stored_patterns(like) if like else {}, tag_patterns(study.tags)
    if like:
        _remark_on_likeness(like, request, progress)
    carry_out(plan, ScoringWork(plan.settings), hardware, progress)
    store_tags(plan.run, inherited | stored_patterns(plan.run) | asked)
    _remark_on(plan, study, progress)
    return plan.run


def _remark_on_likeness(like: StoredRun, request: Request, progress: Progress) -> None:
    study, lens = request.study, RunRecord.of(like).settings.lens
    if "lens" not in request.asked and study.settings.lens != lens:
        progress.say(f"The lens {lens} is for another model, so this one gets --lens auto.")
    if "source" not in request.asked and study.files > files_wanted(like):
        progress.say(
            f"Run {like.name} has at most {files_wanted(like):,} files in a language. For more, "
            "raise its own --files, with its --source, and then repeat this command."
        )


def _remark_on(plan: Plan, study: Study, progress: Progress) -> None:
    run = plan.run
    if isinstance(plan, StudyPlan) and (changed := plan.changed_languages()):
        labels = ", ".join(language.label for language in changed)
        progress.say(
            f"The source has changed since this run drew its files ({labels}), and "
            "the run keeps them as they were. For a fresh draw, name a new --run."
        )
    if study.bos == "auto" and RunRecord.of(run).tokenizer_adds_start_token is None:
        progress.say(
            "This run began without a start token, and goes on without. If its model expects one, "
            "name a new --run."
        )
    if has_slow_parts(run):
        command = run.warehouse.command("runs", "compact", run.name)
        progress.say(f"Queries on this run get quicker with: {command}")
