"""`depthlens heads` and `depthlens ablate`."""

from typing import Annotated

import typer

import depthlens
from depthlens.api.heads import CLUSTERS, HEAD_FILES, SWEEP_FILES
from depthlens.cli import options
from depthlens.cli.options import option
from depthlens.cli.runs import fetch_rows, print_query
from depthlens.cli.terminal import resumable, say, suggest_next

RunLanguages = Annotated[
    list[str] | None, option("--lang", "L", "Repeatable. Default: all of the run's.")
]

LEADERS = """
    with scores as (
        unpivot (from head_roles where rows > 0)
        on null_weight, previous_token, duplicate_token, induction, same_line, matching_bracket
        into name role value score
    ),
    means as (select role, layer, head, avg(score) as score from scores group by all)
    select role, array_to_string(
        list(format('{}.{} ({:.2f})', layer, head, score) order by score desc)[:5], '  '
    ) as "leading heads, as a mean over languages"
    from means group by role order by role
"""
CHANGE = """
    format('{:+.2f}', 100 * top1_change) as "Top-1 change, points",
    coalesce(format('{:+.2f} to {:+.2f}', 100 * top1_change_low, 100 * top1_change_high), '')
        as "95% interval",
    format('{:+.4f}', bits_per_byte_change) as "bits/byte change"
"""
SHARES = f"""
    select language, format('{{:.0f}}%', 100 * share) as "heads off", chosen_by, {CHANGE}
    from ablation_curves where scope = 'non_whitespace' and fill = ?
    order by language, share, chosen_by
"""
COSTLIEST = f"""
    select language, heads as head, {CHANGE}
    from ablation_effects
    where chosen_by = 'each_head' and scope = 'non_whitespace' and syntax = 'all' and fill = ?
    qualify row_number() over (partition by language order by bits_per_byte_change desc) <= 5
    order by language, bits_per_byte_change desc
"""
AGAINST_BASE = """
    select language, scope, files,
        format('{:.1f}', 100 * other_value) as "base's Top-1 %",
        format('{:.1f}', 100 * value) as "Top-1 %",
        format('{:+.2f}', 100 * difference) as "change, points",
        coalesce(format('{:+.2f} to {:+.2f}', 100 * difference_low, 100 * difference_high), '')
            as "95% interval"
    from run_differences join scopes using (scope)
    where run = ? and metric = 'top1'
    order by lowest_tier, language
"""


def heads(
    run: options.RunName = None,
    lang: RunLanguages = None,
    files: Annotated[int, typer.Option(metavar="N", help="Per language.")] = HEAD_FILES,
    clusters: Annotated[int, typer.Option(metavar="K", help="How many to find.")] = CLUSTERS,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the clusters.")] = 0,
    device: options.Device = None,
    backend: options.Backend = "auto",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Read what every head attends to, and cluster the heads. Repeating a command resumes it."""
    with resumable():
        read = depthlens.heads(**locals())
    print_query(warehouse, [read.name], LEADERS)
    suggest_next(read.warehouse, ["ablate", "--run", _base_of(read) or read.name])


def ablate(
    run: options.RunName = None,
    heads: Annotated[
        list[str] | None, option("--heads", "L.H,...", "Make a new run with these switched off.")
    ] = None,
    layers: Annotated[
        list[str] | None, option("--layers", "L,...", "Make a new run that skips these blocks.")
    ] = None,
    name: Annotated[str | None, option("--name", "NAME", "Of the new run.")] = None,
    each_head: Annotated[
        bool, typer.Option("--each-head", help="Sweep over single heads, not over shares of them.")
    ] = False,
    fill: Annotated[
        str, option("--fill", "mean|zero", "What takes a head's place. Default: mean.")
    ] = "mean",
    mean_source: Annotated[
        str | None, option("--mean-source", "SRC", "Code for the means. Default: sample:train.")
    ] = None,
    lang: RunLanguages = None,
    files: Annotated[
        int | None, option("--files", "N", f"Of a sweep, per language. Default: {SWEEP_FILES}.")
    ] = None,
    seed: Annotated[int | None, option("--seed", "N", "Of a sweep's random orders.")] = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    batch_size: options.BatchSize = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Switch heads off, in a sweep or in a new run. Repeating a command resumes it."""
    with resumable():
        made = depthlens.ablate(**locals())
    if name is None:
        say("\nOn targets that are not white space:")
        print_query(warehouse, [made.name], COSTLIEST if each_head else SHARES, fill)
    else:
        print_query(warehouse, [made.name, str(_base_of(made))], AGAINST_BASE, made.name)
    suggest_next(made.warehouse)


def _base_of(run: depthlens.Run) -> str | None:
    _, [(base,)] = fetch_rows(run.warehouse, [run.name], "select base_run from runs")
    return base
