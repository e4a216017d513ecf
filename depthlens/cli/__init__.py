"""The `depthlens` command. Commands import what is heavy themselves, so `--help` is instant."""

import os
import signal
import sys

import typer

from depthlens import UsageError
from depthlens.cli import infer, lens, ngram, report, runs, sql
from inference import InferenceError
from inference.allocator import reuse_freed_memory
from ingest import IngestError
from reports import ReportError
from warehouse import WarehouseError

EXPECTED_ERRORS = (UsageError, IngestError, InferenceError, WarehouseError, ReportError, OSError)
LIBRARY_DEFAULTS = {
    # Idle OpenMP threads spin for so long that two jobs on one CPU slow each other fourfold.
    "GOMP_SPINCOUNT": "2000",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
}

app = typer.Typer(
    help="Where a code model fails, in which language, how sure it was, and what it attended to.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(infer.infer)
app.command()(sql.sql)
app.command()(report.report)
app.command()(report.export)
app.command()(sql.snapshot)
app.command()(runs.runs)
app.add_typer(lens.app, name="lens")
app.add_typer(ngram.app, name="ngram")


def main() -> None:
    for name, value in LIBRARY_DEFAULTS.items():
        os.environ.setdefault(name, value)
    # A scheduler's SIGTERM unwinds like Ctrl-C, so finished work is stored on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    reuse_freed_memory()
    try:
        app(prog_name="depthlens")
    except EXPECTED_ERRORS as error:
        sys.exit(f"depthlens: {error}")
