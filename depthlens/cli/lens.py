"""`depthlens lens fit` and `depthlens lens check`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from depthlens import UsageError
from depthlens.cli import options
from depthlens.cli.terminal import print_table, say

if TYPE_CHECKING:
    from warehouse.runs import Run

app = typer.Typer(
    help="Fit a tuned lens, or check one against the logit lens.", no_args_is_help=True
)


@app.command()
def fit(
    source: options.SourceSpec = None,
    model: options.ModelName = None,
    lang: options.Languages = None,
    study: options.StudyName = None,
    out: Annotated[
        Path | None, options.option("--out", "DIR", "Default: in the warehouse, under lenses/.")
    ] = None,
    tokens: Annotated[int, typer.Option(metavar="N", min=1, help="Per language.")] = 16_384,
    steps: Annotated[int, typer.Option(metavar="N", min=0, help="Of KL refinement.")] = 80,
    seed: options.Seed = None,
    precision: options.Precision = None,
    device: options.Device = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Fit in closed form, then refine on KL. Prints the folder to give to --lens."""
    from depthlens.study import load_study
    from ingest.languages import choose_languages
    from ingest.sources import open_source
    from ingest.tokens import Tokenizer
    from warehouse.store import Warehouse

    settings = load_study(study, source=source, model=model, seed=seed, precision=precision)
    languages = choose_languages(lang)
    code = open_source("sample:train" if settings.source == "sample" else settings.source)
    name = f"{Path(settings.model).name}-{Path(code.name).name.replace(':', '-')}"
    folder = (out or Warehouse(warehouse).root / "lenses" / name).expanduser().absolute()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists, and runs may depend on it. Give another --out DIR.")
    tokenizer = Tokenizer.load(settings.model)

    from depthlens import fitting
    from inference.lens.folder import save_lens
    from inference.model.traced import TracedModel

    data = fitting.LensData(tokenizer, settings.seed)
    train, heldout = data.for_fitting(code, languages, tokens, all_required=bool(lang))
    traced = TracedModel.load(settings.model, None, settings.precision, device)
    folder.parent.mkdir(parents=True, exist_ok=True)  # Fails now, not after the fit.
    lens, record = fitting.fit(traced, train, heldout, steps)
    save_lens(lens, traced, {"source": code.name, "seed": settings.seed, **record}, folder)
    print(folder)
    flags = ["--model", settings.model, "--lens", str(folder)]
    flags += [] if code.name == "sample:train" else ["--source", code.name]
    flags += ["--warehouse", str(warehouse)] if warehouse else []
    say(f"Next: depthlens lens check {shlex.join(flags)}, and infer with the same flags.")


@app.command()
def check(
    run: Annotated[
        str | None, options.option("--run", "NAME", "Take model, lens and sources from a run.")
    ] = None,
    source: options.SourceSpec = None,
    model: options.ModelName = None,
    lens: options.LensName = None,
    lang: options.Languages = None,
    study: options.StudyName = None,
    seed: options.Seed = None,
    device: options.Device = None,
    warehouse: options.WarehouseDir = None,
) -> None:
    """Store a report card: KL and agreement on files that the lens was not fitted on."""
    from functools import cache

    from depthlens import fitting, lenses, models, stored
    from depthlens.study import load_study
    from ingest.languages import choose_languages
    from ingest.sources import open_source
    from ingest.tokens import Tokenizer
    from warehouse.runs import Run
    from warehouse.store import Warehouse

    store = Warehouse(warehouse)
    if run and (model or lens or study):
        raise UsageError("--run fixes the model and lens. Leave out --model, --lens and --study.")
    settings = load_study(study, source=source, model=model, lens=lens, seed=seed)
    found = Run.find(store, run) if run else None
    sources = _sources_of(found) if found and not source else {}
    languages = choose_languages(lang or list(sources))
    if found:
        settings = stored.study_of(found, settings.source)
    tokenizer = stored.tokenizer_of(found) if found else Tokenizer.load(settings.model)
    fitted = set(
        found.settings()["fitted"] if found else lenses.fitted_files(settings.lens, tokenizer)
    )
    data, opened = fitting.LensData(tokenizer, settings.seed), cache(open_source)
    chosen = {}
    for language in languages:
        code = opened(sources.get(language.name, settings.source))
        if excerpts := data.for_checking(code, language, fitted):
            chosen[language.name, code.name] = excerpts
        elif lang:
            raise UsageError(
                f"{code.name} has no {language.label} file that the lens has not seen."
            )
    if not chosen:
        raise UsageError(
            "The source has no file that the lens has not seen. Give another --source."
        )

    store.prepare()
    traced, loaded = models.load_model_and_lens(found, settings, tokenizer, device)
    cards = []
    for (name, origin), excerpts in chosen.items():
        say(f"Checking on {len(excerpts)} {name} files")
        about = {"language": name, "source": origin, "lens": settings.lens}
        cards.append(fitting.report_card(traced, loaded, excerpts) | about)
    fitting.store_cards(store, cards)
    _print_cards(cards)


def _sources_of(run: "Run") -> dict[str, str]:
    from warehouse.schemas import DRAWS

    return {row["language"]: row["source"] for row in run.rows(DRAWS)}


def _print_cards(cards: list[dict[str, Any]]) -> None:
    scores = ["kl", "logit_kl", "agreement", "logit_agreement"]
    rows = [
        [card["language"], layer, *(round(float(card[name][layer - 1]), 3) for name in scores)]
        for card in cards
        for layer in card["layer"]
    ]
    print_table(["language", "layer", *scores], rows)
    wins = sum(int((card["kl"] < card["logit_kl"]).sum()) for card in cards)
    say(f"The lens has a lower KL than the logit lens in {wins} of {len(rows)} rows.")
