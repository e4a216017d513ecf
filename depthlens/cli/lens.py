"""`depthlens lens fit` and `depthlens lens check`."""

from pathlib import Path
from typing import Annotated

import typer

import depthlens
from depthlens.api.lenses import FIT_STEPS, FIT_TOKENS
from depthlens.cli import options
from depthlens.cli.terminal import print_table, say
from ingest.failures import without_secrets
lazy from warehouse.layout import Warehouse

# The flags of `fit` that `check` and `infer` need too.
CARRIED_OVER = ("study", "model", "revision", "tokenizer", "bos", "source")

app = typer.Typer(
    help="Fit a tuned lens, or check one against the logit lens.", no_args_is_help=True
)


@app.command()
def fit(
    source: options.SourceSpec = None,
    column: options.ColumnChoices = None,
    model: options.ModelName = None,
    revision: options.Revision = None,
    tokenizer: options.TokenizerName = None,
    bos: options.Bos = None,
    keep_comments: options.KeepComments = None,
    lang: options.Languages = None,
    study: options.StudyName = None,
    out: Annotated[
        Path | None, options.option("--out", "DIR", "Default: in the warehouse, under lenses/.")
    ] = None,
    tokens: Annotated[int, typer.Option(metavar="N", help="Per language.")] = FIT_TOKENS,
    steps: Annotated[int, typer.Option(metavar="N", help="Of KL refinement.")] = FIT_STEPS,
    seed: options.Seed = None,
    precision: options.Precision = None,
    device: options.Device = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Fit in closed form, then refine on KL. Prints the folder to give to --lens."""
    given = dict(locals())
    folder = depthlens.lens_fit(**given)
    print(folder)
    flags = [f"--{key}={without_secrets(str(given[key]))}" for key in CARRIED_OVER if given[key]]
    flags += [f"--lens={folder}", *(f"--column={each}" for each in column or [])]
    command = Warehouse(warehouse).command("lens", "check", *flags)
    say(f"Give infer the same flags as this, which checks the lens:\n  {command}")


@app.command()
def check(
    run: Annotated[
        str | None, options.option("--run", "NAME", "Take model, lens and sources from a run.")
    ] = None,
    source: options.SourceSpec = None,
    column: options.ColumnChoices = None,
    model: options.ModelName = None,
    revision: options.Revision = None,
    tokenizer: options.TokenizerName = None,
    bos: options.Bos = None,
    lens: options.LensName = None,
    lang: options.Languages = None,
    study: options.StudyName = None,
    seed: options.Seed = None,
    device: options.Device = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Store a report card: KL and agreement on files that the lens was not fitted on."""
    card = depthlens.lens_check(**locals())
    shown = card[["language", "layer", "kl", "logit_kl", "agreement", "logit_agreement"]].round(3)
    print_table(list(shown), shown.itertuples(index=False))
    wins = (card["kl"] < card["logit_kl"]).sum()
    say(f"The lens has a lower KL than the logit lens in {wins} of {len(card)} rows.")
