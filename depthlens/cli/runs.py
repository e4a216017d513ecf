"""`depthlens runs`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import depthlens
from depthlens import Error, Run, Series
from depthlens.cli.options import WarehouseDir, option
from depthlens.cli.terminal import print_table, say
lazy from warehouse.layout import Warehouse
lazy from warehouse.reader import fetch
lazy from warehouse.repair import listable_runs

Action = Literal["list", "show", "delete", "check", "compact", "export", "import"]

LISTING = """
    select run, model, lens, context, stride, precision,
        array_to_string(languages, ' ') as languages,
        files_scored || '/' || files_drawn as files, predictions,
        coalesce(series, '') as series
    from runs order by created_at
"""
LANGUAGES = """
    select language, source, source_revision, files_scored || '/' || files_drawn as files
    from run_languages order by language
"""
ACCURACY = """
    select label as language, scope, files, accuracy.predictions,
        format('{:.1f}', 100 * top1) as "Top-1 %",
        if(top1_high - top1_low > 1e-6, format('{:.1f} to {:.1f}', 100 * top1_low, 100 * top1_high),
            '') as "95% interval",
        format('{:.1f}', 100 * mrr) as "depth MRR %",
        format('{:.1f}', 100 * inverse_mean_depth) as "1/mean depth %",
        format('{:.1f}', 100 * rank_mrr) as "rank MRR %",
        format('{:.2f}', perplexity) as perplexity,
        format('{:.3f}', bits_per_byte) as "bits/byte"
    from accuracy join run_languages using (run, language) join scopes using (scope)
    order by lowest_tier, label
"""
SERIES = """
    with cells as (
        select run, label, place, metric,
            if(metric = 'top1', format('{:.1f}', 100 * value), format('{:.3f}', value))
            || case
                when p_value is null then ''
                when metric = 'top1' then format('  {:+.1f}, p = {:.2g}', 100 * difference, p_value)
                else format('  {:+.3f}, p = {:.2g}', difference, p_value)
            end as cell
        from series_metrics join run_languages using (run, language)
        where series = ? and scope = 'all'
    )
    select run, label as language,
        max(cell) filter (metric = 'top1') as "Top-1 %, change, corrected p",
        max(cell) filter (metric = 'bits_per_byte') as "bits/byte, change, corrected p"
    from cells group by run, label, place order by label, place
"""


def runs(
    action: Annotated[Action, typer.Argument()] = "list",
    name: Annotated[
        str | None, typer.Argument(help="The run. For import: a zip file, or a warehouse.")
    ] = None,
    file: Annotated[Path | None, typer.Argument(help="export: the zip file to write.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="delete: do not ask.")] = False,
    set_aside: Annotated[
        bool, typer.Option("--set-aside", help="check: move damaged parts out of the views.")
    ] = False,
    run: Annotated[str | None, option("--run", "NAME", "import: only this run.")] = None,
    as_name: Annotated[str | None, option("--as", "NAME", "import: under this name.")] = None,
    warehouse: WarehouseDir = None,
) -> None:
    """List, show, delete, check or compact runs, or move them between warehouses."""
    if (file and action != "export") or ((run or as_name) and action != "import"):
        raise Error("Only `runs export` takes a file, and only `runs import` --run and --as.")
    match action:
        case "list":
            _list(warehouse)
        case "show":
            _show(depthlens.run(name, warehouse=warehouse))
        case "check":
            _check(name, set_aside, warehouse)
        case "compact":
            depthlens.runs_compact(name, warehouse=warehouse)
            say(f"Compacted {name or 'every run'}.")
        case "delete" if name:
            _delete(name, yes, warehouse)
        case "export" if name and file:
            say(f"Wrote {depthlens.runs_export(name, file, warehouse=warehouse)}")
        case "import" if name:
            added = depthlens.runs_import(name, run=run, as_name=as_name, warehouse=warehouse)
            print_query(warehouse, [each.name for each in added], LISTING)
        case _:
            usage = {"delete": "NAME", "export": "NAME FILE.zip", "import": "FILE.zip|WAREHOUSE"}
            raise Error(f"Say which: depthlens runs {action} {usage[action]}")


def print_accuracy(run: Run) -> None:
    print_query(run.warehouse, [run.name], ACCURACY)
    _, [(lens,)] = fetch_rows(run.warehouse, [run.name], "select lens from stored_runs")
    print(
        f"\nDepth is read through the lens {lens!r}. Depth MRR is the mean of 1/depth over right "
        "predictions, and rank MRR that of 1/rank of the true token."
    )


def print_series(series: Series) -> None:
    print_query(series.warehouse, [run.name for run in series], SERIES, series.name)


def print_query(warehouse: Path | None, names: list[str], query: str, *values: object) -> None:
    """The query sees only these runs."""
    print_table(*fetch_rows(warehouse, names, query, *values))


def sources_of(run: Run) -> set[str]:
    _, rows = fetch_rows(run.warehouse, [run.name], "select source from latest_draws")
    return {source for (source,) in rows}


def fetch_rows(
    warehouse: Path | None, names: list[str], query: str, *values: object
) -> tuple[list[str], list[tuple]]:
    """Plain rows, as importing pandas would take longer than the query."""
    return fetch(Warehouse(warehouse), query, values, runs=names)


def _list(warehouse: Path | None) -> None:
    store = Warehouse(warehouse)
    if store.run_names():
        print_query(warehouse, listable_runs(store, say), LISTING)
    else:
        say(store.first_step())


def _show(run: Run) -> None:
    columns, rows = fetch_rows(run.warehouse, [run.name], "from runs")
    settings = [*zip(columns, row, strict=True) for row in rows]
    print_table(["setting", "value"], settings)
    print()
    print_query(run.warehouse, [run.name], LANGUAGES)
    print()
    print_accuracy(run)


def _delete(name: str, yes: bool, warehouse: Path | None) -> None:
    if not yes and not typer.confirm(f"Delete {name} and all its results?", err=True):
        sys.exit("Nothing was deleted.")
    depthlens.runs_delete(name, warehouse=warehouse)
    say(f"Deleted {name}.")


def _check(name: str | None, set_aside: bool, warehouse: Path | None) -> None:
    faults = depthlens.runs_check(name, set_aside=set_aside, warehouse=warehouse)
    if faults:
        print("\n".join(faults))
        sys.exit(1)
    say("Every part in use is intact.")
