"""Scores the models of a series in turn. The first draws the files, and the rest are like it."""

import gc
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from depthlens.errors import Error
from depthlens.job.plan import Plan, latest_draws
from depthlens.progress import Progress
from depthlens.record import RunRecord, is_elsewhere
from depthlens.scoring.infer import Request, score
from depthlens.scoring.like import LikePlan, have_same_sources
from depthlens.scoring.series.members import join, members_of
from depthlens.scoring.series.models import Candidate, checkpoints_in, named_models
from depthlens.settings import Hardware
from depthlens.sources import open_code
from depthlens.study import Values
from ingest.sources import Source
from warehouse.checksums import digest_of
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun, check_name

LONGEST_NAME = 100


def score_models(
    series: str | None,
    models: Sequence[Any],
    revisions: Sequence[Any],
    checkpoints: str | os.PathLike[str] | None,
    request: Request,
    hardware: Hardware,
    progress: Progress,
) -> tuple[str, list[StoredRun]]:
    """Returns the series' name, and the runs of these models."""
    if checkpoints is not None and revisions and not models:
        raise Error("--revision belongs to a --model, and --checkpoints has only folders.")
    candidates = _candidates(models, revisions, checkpoints, request)
    if request.name and (checkpoints is not None or len(candidates) > 1):
        raise Error("--run names one run. For several models, give --series NAME instead.")
    request = replace(request, asked=_without(request.asked, "model", "revision"))
    if series is None:
        namesake = Path(candidates[-1].model).parent if checkpoints else candidates[0].model
        series = _default_name(request, str(namesake))
    return series, _score_each(
        check_name(series, "series"), candidates, request, hardware, progress
    )


def _candidates(
    models: Sequence[Any],
    revisions: Sequence[Any],
    checkpoints: str | os.PathLike[str] | None,
    request: Request,
) -> list[Candidate]:
    if checkpoints is not None:
        return named_models(models, revisions) + checkpoints_in(checkpoints)
    if models:
        return named_models(models, revisions or [request.asked.get("revision")])
    if request.like and "model" not in request.asked:
        implied = RunRecord.of(request.like).settings
    else:
        implied = request.study.settings
    return named_models([implied.model], revisions or [implied.revision])


def _default_name(request: Request, model: str) -> str:
    """As a run of that model would be called, so that repeating a command finds the series."""
    study = replace(request, asked=request.asked | {"model": model}).study
    if request.like and "source" not in request.asked:
        return study.settings.run_name(f"like-{request.like.name}")
    return study.settings.run_name(open_code(study.source, study.settings).name)


def _score_each(
    series: str,
    candidates: Sequence[Candidate],
    request: Request,
    hardware: Hardware,
    progress: Progress,
) -> list[StoredRun]:
    runs = []
    for number, candidate in enumerate(candidates, start=1):
        progress.say(f"Series {series}, model {number} of {len(candidates)}: {candidate.label}")
        leader = _leader(request.warehouse, series)
        own = _own_request(series, candidate, request, leader)
        plan = own.plan()
        if leader and not _has_text_of(leader, plan):
            raise _other_text(series, leader)
        if leader and "source" in request.asked:
            source = _source_of(series, leader, request)
            plan = plan.with_source(source) if isinstance(plan, LikePlan) else plan
        runs.append(score(own, plan, hardware, progress))
        join(plan.run, series, candidate.step)
        gc.collect()  # A model's blocks form a cycle, and would still be there beside the next.
    return runs


def _leader(warehouse: Warehouse, series: str) -> StoredRun | None:
    """The first to have joined. One whose record was set aside has to begin again."""
    first = next(iter(members_of(warehouse, series)), None)
    return first if first and RunRecord.read(first) else None


def _own_request(
    series: str, candidate: Candidate, request: Request, leader: StoredRun | None
) -> Request:
    request = replace(request, asked=request.asked | candidate.flags)
    name = request.name or _member_name(series, candidate, request)
    run = StoredRun.named(request.warehouse, name)
    record, has_source = RunRecord.read(run), "source" in request.asked
    if record and record.settings.like is None:  # It drew its own files.
        if not has_source and latest_draws(run):
            request = replace(request, like=run)
    elif leader and has_source:
        request = replace(request, asked=_without(request.asked, "source", "column"), like=leader)
    elif leader:
        request = replace(request, like=request.like or leader)
    # A run that exists joins as it is, and is not scored again under another name.
    return request if request.changes_nothing else replace(request, name=name)


def _member_name(series: str, candidate: Candidate, request: Request) -> str:
    """SERIES-MODEL, with a hash if that is too long or belongs to a model of the same name."""
    name = f"{series}-{candidate.label}"
    if len(name) <= LONGEST_NAME:
        record = RunRecord.read(StoredRun.named(request.warehouse, name))
        taken_by = record.settings.model if record else candidate.model
        if taken_by == candidate.model or is_elsewhere(taken_by):
            return name
    digest = digest_of([series, candidate.model, candidate.revision])[:6]
    return f"{series[:50]}-{candidate.label[-40:]}-{digest}"


def _source_of(series: str, leader: StoredRun, request: Request) -> Source:
    """That which is asked for, which must be the series' own."""
    study = replace(request, like=leader).study
    source = open_code(study.source, study.settings)
    if source.name not in {draw["source"] for draw in latest_draws(leader).values()}:
        raise _other_text(series, leader)
    return source


def _has_text_of(leader: StoredRun, plan: Plan) -> bool:
    if isinstance(plan, LikePlan):
        slicing, files_from = plan.settings.like, plan.pattern
    else:
        slicing, files_from = RunRecord.of(plan.run).slicing, plan.run
    return slicing == RunRecord.of(leader).slicing and have_same_sources(files_from, leader)


def _without(values: Values, *keys: str) -> Values:
    return {key: value for key, value in values.items() if key not in keys}


def _other_text(series: str, leader: StoredRun) -> Error:
    return Error(
        f"The runs of series {series!r} score the text of {leader.name!r}, and this one would not. "
        "Keep to its --source, --seed, --min-context and --predictions, or name another --series."
    )
