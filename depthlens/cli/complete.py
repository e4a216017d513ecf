"""`depthlens complete`."""

from typing import Annotated

import depthlens
from depthlens.cli import options
from depthlens.cli.heads import RunLanguages
from depthlens.cli.options import option
from depthlens.cli.runs import print_query
from depthlens.cli.terminal import resumable, say, suggest_next
from depthlens.completing import TOKEN_LIMITS

LIMITS = ", ".join(f"{limit} for a {unit}" for unit, limit in TOKEN_LIMITS.items())
INTERVAL = "coalesce(format('{{:.1f}} to {{:.1f}}', 100 * {0}_low, 100 * {0}_high), '')"
ACCURACY = f"""
    select language, unit, files, completions,
        round(100 * exact, 1) as "exact %",
        {INTERVAL.format("exact")} as "95% interval",
        round(100 * edit_similarity, 1) as "edit similarity %",
        {INTERVAL.format("edit_similarity")} as "its interval",
        round(100 * reached_limit, 1) as "cut off %"
    from completion_accuracy where scope = 'non_punctuation'
    order by list_position(?, unit), language
"""


def complete(
    run: options.RunName = None,
    unit: Annotated[
        list[str] | None, option("--unit", "|".join(TOKEN_LIMITS), "Repeatable. Default: line.")
    ] = None,
    lang: RunLanguages = None,
    files: Annotated[int | None, option("--files", "N", "Per language. Default: all.")] = None,
    max_tokens: Annotated[int | None, option("--max-tokens", "N", f"Default: {LIMITS}.")] = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    batch_size: Annotated[
        int | None, option("--batch-size", "N", "Windows to write in at once. Default: what fits.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Write whole lines, statements or blocks greedily. Repeating a command resumes it."""
    with resumable():
        done = depthlens.complete(**locals())
    say("\nWithout those that are only punctuation:")
    print_query(warehouse, [done.name], ACCURACY, list(TOKEN_LIMITS))
    named = ["--run", done.name]
    suggest_next(done.warehouse, ["ngram", "fit", *named], ["ngram", "complete", *named])
