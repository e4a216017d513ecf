"""Plan, draw, load, compute, store. All that can be refused is checked before a run appears."""

import time
from collections.abc import Iterator
from typing import Any

from depthlens.job.draws import staged_draws
from depthlens.job.forecast import Forecast
from depthlens.job.loading import Session, lay_groundwork, started
from depthlens.job.plan import Plan
from depthlens.job.rows import RowPool
from depthlens.job.storing import ResultStore
from depthlens.job.work import DrawnFile, Work
from depthlens.progress import Progress
from depthlens.settings import Hardware
from inference.tasks import Advance, Slice
from ingest.languages import Language
lazy from depthlens.job.first_card import make_first_cards


def carry_out(plan: Plan, work: Work, hardware: Hardware, progress: Progress) -> None:
    def wait(language: str) -> None:
        progress.say(f"Another job is writing {language} into {plan.run.name}. Waiting for it.")

    plan.check()
    if plan.is_done(work):
        progress.say(f"Run {plan.run.name} already holds these results.")
        return
    with plan.run.writing([language.name for language in plan.languages], wait):
        plan.check()  # Another job may have begun the run while this one waited.
        groundwork = lay_groundwork(plan, hardware, progress)
        tokenizer, fitted = groundwork.reading.tokenizer, groundwork.fitted
        with staged_draws(plan, tokenizer, fitted, progress) as draws:
            if not draws.has_files and not plan.needs_model(work):
                draws.publish()
                return
            new_files = sum(len(draw.label.keys) for draw in draws.draws)
            with started(plan, work, groundwork, new_files, hardware, progress) as session:
                draws.require_ids_below(session.vocabulary_size)
                session.begin_run()
                draws.publish()
                _check_lens(plan, work, session)
                session.release_model()
                _compute(plan, work, session, progress)


def _check_lens(plan: Plan, work: Work, session: Session) -> None:
    if work.kind == "scores" and session.loaded:
        make_first_cards(plan, session.loaded)


def _compute(plan: Plan, work: Work, session: Session, progress: Progress) -> None:
    total, began = plan.targets_left(work), time.perf_counter()
    progress.say(
        f"{work.activity} {total:,} predictions into run {plan.run.name}, on {session.place}"
    )
    forecast = Forecast(total, session.has_quicker_bf16, progress.say)
    with (
        progress.bar("Computing", "predictions", total) as show,
        RowPool(work, session.tokenizer, session.vocabulary_size) as rows,
        ResultStore(plan.run, work.kind, rows) as store,
    ):

        def advance(targets: int) -> None:
            show(targets)
            forecast.advance(targets)
            store.publish_if_due()

        for language in plan.languages:
            label = work.label(language)
            for file, result in _results(plan, work, session, language, advance):
                store.add(label, file, result)
            store.end_part()
    progress.say(f"Computed and stored in {time.perf_counter() - began:.2f} s")


def _results(
    plan: Plan, work: Work, session: Session, language: Language, advance: Advance
) -> Iterator[tuple[DrawnFile, Any]]:
    in_flight = {}

    def slices() -> Iterator[Slice]:
        for file in plan.files_left(work, language):
            in_flight[file["file_id"]] = file
            yield work.slice_of(file)

    for result in session.engine.run(slices(), advance):
        yield in_flight.pop(result.file_id), result
