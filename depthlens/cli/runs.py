"""`depthlens runs`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from depthlens import UsageError
from depthlens.cli.options import WarehouseDir
from depthlens.cli.terminal import print_table, say

if TYPE_CHECKING:
    from warehouse.runs import Run
    from warehouse.store import Warehouse

LISTING = """
    select run, model, lens, context, stride, precision,
        array_to_string(languages, ' ') as languages,
        files_scored || '/' || files_drawn as files, predictions
    from runs order by created_at
"""
LANGUAGES = """
    select language, source, source_revision, files_scored || '/' || files_drawn as files
    from run_languages where run = ? order by language
"""
ACCURACY = """
    select label as language, scope, files, accuracy.predictions,
        format('{:.1f}', 100 * top1) as "Top-1 %",
        coalesce(format('{:.1f} to {:.1f}', 100 * top1_low, 100 * top1_high), '') as "95% interval",
        format('{:.1f}', 100 * mrr) as "MRR %",
        format('{:.1f}', 100 * inverse_mean_depth) as "1/mean depth %",
        format('{:.1f}', 100 * rank_mrr) as "rank MRR %",
        format('{:.2f}', perplexity) as perplexity,
        format('{:.3f}', bits_per_byte) as "bits/byte"
    from accuracy join run_languages using (run, language) join scopes using (scope)
    where run = ? order by lowest_tier, label
"""


def runs(
    action: Annotated[Literal["list", "show", "delete", "check"], typer.Argument()] = "list",
    name: Annotated[str | None, typer.Argument(help="The run.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="delete: do not ask.")] = False,
    set_aside: Annotated[
        bool, typer.Option("--set-aside", help="check: move damaged parts out of the views.")
    ] = False,
    warehouse: WarehouseDir = None,
) -> None:
    """List, show or delete runs, or check every stored file against its checksum."""
    from warehouse.runs import Run, run_names
    from warehouse.store import Warehouse

    store = Warehouse(warehouse)
    if action == "show":
        _show(Run.find(store, name))
    elif action == "delete":
        if name is None:
            raise UsageError("Name the run: depthlens runs delete NAME")
        _delete(Run.find(store, name), yes)
    elif action == "check":
        _check(store, Run.find(store, name).name if name else "*", set_aside)
    elif run_names(store):
        print_query(store, LISTING)
    else:
        say(f"There is no run in {store.root}. Start one with: depthlens infer")


def print_accuracy(run: "Run") -> None:
    print_query(run.warehouse, ACCURACY, run.name)


def print_query(store: "Warehouse", query: str, *parameters: object) -> None:
    from warehouse.reader import fetch

    print_table(*fetch(store, query, parameters))


def _show(run: "Run") -> None:
    from warehouse.reader import fetch

    columns, rows = fetch(run.warehouse, "from runs where run = ?", [run.name])
    print_table(
        ["setting", "value"], [pair for row in rows for pair in zip(columns, row, strict=True)]
    )
    print()
    print_query(run.warehouse, LANGUAGES, run.name)
    print()
    print_accuracy(run)


def _delete(run: "Run", yes: bool) -> None:
    if not yes and not typer.confirm(f"Delete {run.name} and all its results?", err=True):
        sys.exit("Nothing was deleted.")
    run.delete()
    say(f"Deleted {run.name}.")


def _check(store: "Warehouse", owner: str, set_aside: bool) -> None:
    damaged = store.damaged_parts(owner, thorough=True)
    for part, damage in damaged.items():
        print(f"{part}: {damage}" + (f"; moved to {store.set_aside(part)}" if set_aside else ""))
    if not damaged:
        say(f"All {len(store.parts(owner=owner))} parts are intact.")
    elif set_aside:
        store.prepare()
        say("Repeat the commands that made those parts to compute them again.")
    else:
        sys.exit("To take these out of the views, run: depthlens runs check --set-aside")
