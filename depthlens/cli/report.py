"""`depthlens report` and `depthlens export`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import depthlens
from depthlens.cli.options import RunName, WarehouseDir, option
from depthlens.cli.terminal import say
lazy from depthlens.app import main
lazy from reports.screens.access import ADDRESS, own_token
lazy from reports.screens.server import listen, serve
lazy from warehouse.layout import Warehouse


def report(
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8501,
    warehouse: WarehouseDir = None,
) -> None:
    """Serve the reports to you alone. They show new results as jobs store them."""
    store, token = Warehouse(warehouse), own_token()
    with listen(port) as listener, suppress(KeyboardInterrupt):
        if not store.run_names():
            say(store.first_step())
        print(f"http://{ADDRESS}:{listener.getsockname()[1]}/?token={token}", flush=True)
        say("Open that address in a browser. Ctrl-C stops the reports.")
        serve(lambda: main(store), listener, token)


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    run: RunName = None,
    series: Annotated[
        str | None, option("--series", "NAME", "In place of --run: only this series' comparison.")
    ] = None,
    against: Annotated[
        str | None,
        option("--against", "RUN", "The base. Default: the series' first, or the closest."),
    ] = None,
    beside: Annotated[
        list[str] | None, option("--beside", "RUN", "Another run to compare. Repeatable.")
    ] = None,
    metric: Annotated[
        str | None, option("--metric", "NAME", "To test. Default: the first that differs.")
    ] = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Write a run's tables (CSV, LaTeX), figures (SVG, PDF), settings and one HTML report."""
    print(depthlens.export(**locals()))
