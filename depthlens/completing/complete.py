"""Runs one job for each kind of unit, and says where a result is not what was asked for."""

from collections.abc import Iterator, Mapping

from depthlens.completing.work import CompletionWork
from depthlens.job.job import carry_out
from depthlens.job.plan import Plan
from depthlens.progress import Progress
from depthlens.record import tokenizer_of
from depthlens.scoring.work import ScoringWork
from depthlens.settings import Hardware
from warehouse import schemas


def complete_units(
    plan: Plan, token_limits: Mapping[str, int], hardware: Hardware, progress: Progress
) -> None:
    scoring, tokenizer = ScoringWork(plan.settings), tokenizer_of(plan.run)
    for unit, limit in token_limits.items():
        work = CompletionWork(unit, limit, scoring, tokenizer)
        stored = plan.run.contents()[work.kind]
        replaced = [one.label for one in plan.languages if stored.has_other_design(work.label(one))]
        if replaced:
            progress.say(
                f"This replaces the stored {unit}s of {', '.join(replaced)}, which had another "
                "--max-tokens."
            )
        carry_out(plan, work, hardware, progress)
        for remark in _lack_of_room(plan, work):
            progress.say(remark)


def _lack_of_room(plan: Plan, work: CompletionWork) -> Iterator[str]:
    """Only the model knows how many tokens it attends to, so this reads what it did."""
    settings = plan.settings
    shortest = settings.context - settings.stride + 1
    shares = [s for s in plan.run.shares(schemas.COMPLETIONS) if s.part.label.variant == work.unit]
    shortened = f"min(context_length) filter (context_length < least(position, {shortest}))"
    columns = ["min(token_limit) as token_limit", f"{shortened} as context"]
    [least] = plan.run.rows_of(schemas.COMPLETIONS, shares, columns)
    if least["token_limit"] and least["token_limit"] < work.token_limit:
        yield f"The model has room for only {least['token_limit']} tokens of a {work.unit}."
    if least["context"]:
        yield (
            f"To leave the model room to write, contexts were cut to {least['context']} tokens. "
            f"The run's own have at least {shortest}."
        )
