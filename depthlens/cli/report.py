"""`depthlens report` and `depthlens export`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import depthlens
from depthlens.cli.options import RunName, WarehouseDir
from depthlens.cli.terminal import say


def report(
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8501,
    warehouse: WarehouseDir = None,
) -> None:
    """Serve the reports to this machine. They show new results as jobs store them."""
    from reports.screens.server import ADDRESS, listen, serve
    from warehouse.layout import Warehouse

    store = Warehouse(warehouse)
    with listen(port) as listener, suppress(KeyboardInterrupt):
        from depthlens.app import main

        if not store.run_names():
            say(f"There is no run in {store.root} yet. Start one with: depthlens infer")
        print(f"http://{ADDRESS}:{listener.getsockname()[1]}", flush=True)
        say("Open that address in a browser. Ctrl-C stops the reports.")
        serve(lambda: main(store), listener)


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    run: RunName = None,
    warehouse: WarehouseDir = None,
) -> None:
    """Write a run's tables (CSV, LaTeX), figures (SVG, PDF), settings and one HTML report."""
    print(depthlens.export(folder, run=run, warehouse=warehouse))
