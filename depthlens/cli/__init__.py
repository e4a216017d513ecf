"""The `depthlens` command. It turns flags into calls of the Python interface, and prints."""

import os
import signal
import sys

import typer

from depthlens.api.calling import LIBRARY_DEFAULTS
from depthlens.cli import complete, heads, infer, lens, ngram, report, runs, sql
from depthlens.errors import EXPECTED_ERRORS

QUIET_LIBRARIES = {"HF_HUB_VERBOSITY": "error", "TRANSFORMERS_VERBOSITY": "error"}

app = typer.Typer(
    help="Where a code model fails, in which language, how sure it was, and what it attended to.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(infer.infer)
app.command()(heads.heads)
app.command()(heads.ablate)
app.command()(complete.complete)
app.command()(sql.sql)
app.command()(report.report)
app.command()(report.export)
app.command()(sql.snapshot)
app.command()(runs.runs)
app.add_typer(lens.app, name="lens")
app.add_typer(ngram.app, name="ngram")


def main() -> None:
    for name, value in (LIBRARY_DEFAULTS | QUIET_LIBRARIES).items():
        os.environ.setdefault(name, value)
    # A scheduler's SIGTERM unwinds like Ctrl-C, so finished work is stored on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="depthlens")
    except EXPECTED_ERRORS as error:
        sys.exit(f"depthlens: {error}")
