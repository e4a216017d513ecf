"""Fills a run with a study's predictions."""

import shlex

from depthlens.job.job import carry_out
from depthlens.progress import Progress
from depthlens.record import RunRecord
from depthlens.scoring.plan import StudyPlan
from depthlens.scoring.tags import store_tags, tag_patterns
from depthlens.scoring.work import ScoringWork
from depthlens.settings import Hardware
from depthlens.study import Study
from warehouse.compaction import has_slow_parts
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun


def score_study(
    warehouse: Warehouse,
    study: Study,
    languages: list[str],
    name: str | None,
    hardware: Hardware,
    progress: Progress,
) -> StoredRun:
    patterns = tag_patterns(study.tags)
    plan = StudyPlan.make(warehouse, study, languages, name)
    carry_out(plan, ScoringWork(plan.settings), hardware, progress)
    store_tags(plan.run, patterns)
    _remark_on(plan, study, progress)
    return plan.run


def _remark_on(plan: StudyPlan, study: Study, progress: Progress) -> None:
    run = plan.run
    if changed := [language.label for language in plan.changed_languages()]:
        progress.say(
            f"The source has changed since this run drew its files ({', '.join(changed)}), and "
            "the run keeps them as they were. For a fresh draw, name a new --run."
        )
    if study.bos == "auto" and RunRecord.of(run).tokenizer_adds_start_token is None:
        progress.say(
            "This run began without a start token, and goes on without. If its model expects one, "
            "name a new --run."
        )
    if has_slow_parts(run):
        command = ["depthlens", "runs", "compact", run.name, f"--warehouse={run.warehouse.root}"]
        progress.say(f"Queries on this run get quicker with: {shlex.join(command)}")
