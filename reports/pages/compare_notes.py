"""What the Compare page says in words: its answer, and what limits that."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from reports.metrics import DEPTH_METRICS, METRICS, Metric, listed
from reports.pages.pairing import ROUNDING, Comparison
from reports.panels import Note, counted
from reports.selection import SCOPES
from reports.tables import SIGNIFICANT

# The columns of `runs` that can explain a difference, and what the page calls them.
SETTINGS = {
    "model": "model",
    "model_revision": "model revision",
    "model_fingerprint": "weights",
    "tokenizer_fingerprint": "tokenizer",
    "start_token": "start token",
    "lens": "lens",
    "lens_fingerprint": "lens weights",
    "context": "context",
    "min_context": "least context",
    "predictions_per_file": "predictions per file",
    "stride": "stride",
    "precision": "precision",
    "seed": "seed",
    "null_threshold": "null threshold",
    "keep_comments": "keeping comments",
    "excluded_source": "excluded source",
}


def answer(comparison: Comparison, frame: pd.DataFrame, key: str, scope: str) -> Note:
    """From the rows of one metric and scope, about the run that leads the others on average."""
    metric, names = METRICS[key], comparison.names
    paired = frame[frame["run"] != comparison.base].dropna(subset="difference")
    paired = paired.assign(lead=metric.sign * paired["difference"])
    opening = "" if scope == "all" else f"{SCOPES[scope]}: "
    if paired["lead"].abs().max() <= ROUNDING:
        return Note(f"{opening}The runs have the same {metric.noun}.", is_answer=True)
    best = str(paired.groupby("run", sort=False)["lead"].mean().idxmax())
    if paired["run"].nunique() > 1:
        opening += (
            f"Of the {paired['run'].nunique()} runs beside the base, {names[best]} has the "
            f"{'best' if metric.ahead == 'better' else 'highest'} {metric.noun} on average. "
        )
    sentences = _verdict(paired[paired["run"] == best], metric, names[best], names[comparison.base])
    return Note(opening + " ".join(sentences), is_answer=True)


def _verdict(rows: pd.DataFrame, metric: Metric, run: str, base: str) -> Iterator[str]:
    is_significant = rows["p_value"] < SIGNIFICANT
    for winner, loser, sign in [(run, base, 1), (base, run, -1)]:
        if len(won := rows[is_significant & (sign * rows["lead"] > 0)]):
            sizes = dict.fromkeys(map(metric.size, won["lead"].abs().agg(["min", "max"])))
            yield (
                f"{winner} has {metric.ahead} {metric.noun} than {loser} in "
                f"{listed(list(won['label']))}, by {' to '.join(sizes)}{metric.unit}."
            )
    if not is_significant.any():
        lead = rows["lead"].mean()
        winner, loser = (run, base) if lead > 0 else (base, run)
        yield (
            f"On these files {winner} has {metric.ahead} {metric.noun} than {loser}, by "
            f"{metric.size(lead)}{metric.unit} on average."
        )
    if len(unclear := rows[rows["p_value"] >= SIGNIFICANT]):
        yield f"In {listed(list(unclear['label']))} the difference is not significant."
    if len(untested := rows[rows["p_value"].isna()]):
        yield (
            f"In {listed(list(untested['label']))} the data are too thin for a test, which needs "
            "two files or repositories."
        )


def what_differs(comparison: Comparison) -> Iterator[Note]:
    changed = {key: name for key, name in SETTINGS.items() if comparison.differ_in(key)}
    if len(comparison.challengers) == 1:
        ours, theirs = (comparison.settings[r] for r in (comparison.featured, comparison.base))
        changed = {
            key: f"{name} ({_shown(ours[key])} against {_shown(theirs[key])})"
            for key, name in changed.items()
        }
    sentences = [f"The runs differ in {listed([*changed.values()])}."] if changed else []
    if "model_fingerprint" in changed:
        sentences.append(
            "Each model or checkpoint's depth is read through its own lens, so a change in depth "
            "MRR or mean depth can come from the lens as well as from the model."
        )
    if sentences:
        yield Note(" ".join(sentences))


def _shown(setting: Any) -> str:
    return "none" if pd.isna(setting) else str(setting)


def limits(comparison: Comparison, files: pd.DataFrame, metric: str) -> Iterator[Note]:
    """`files` are the rows of `matched_files` for the runs beside the base."""
    sentences = [*_limits_of_text(comparison, files), *_limits_of_runs(comparison, metric)]
    if sentences:
        yield Note(" ".join(sentences), warning=True)


def _limits_of_text(comparison: Comparison, files: pd.DataFrame) -> Iterator[str]:
    if not files["same_tokenizer"].all():
        yield "Across tokenizers only bits per byte compares, and it is taken on the same bytes."
    whole = files.groupby(["language", "file_id"])["whole_slice"].all()
    if not whole.all():
        yield (
            f"The runs scored different slices in {(~whole).sum():,} of "
            f"{counted(len(whole), 'shared file')}, and differences use only the text that both "
            "have. Runs that are made with infer --like have the same text."
        )
    matched = set(files[files["targets"] > 0]["run"])
    if apart := [comparison.names[run] for run in comparison.challengers if run not in matched]:
        yield f"The base has no target in common with {listed(apart)}."


def _limits_of_runs(comparison: Comparison, metric: str) -> Iterator[str]:
    rows = comparison.settings
    if metric in DEPTH_METRICS and comparison.differ_in("layers"):
        layers = listed([*map(str, dict.fromkeys(row["layers"] for row in rows.values()))])
        yield f"The models have {layers} layers. This metric counts layers, so it favours fewer."
    if metric == "null_ratio" and comparison.differ_in("null_threshold"):
        yield "The null ratios are counted at different thresholds."
    for run, row in rows.items():
        if not row["finished"] and run != comparison.selection.run:
            yield f"{run} is unfinished, so these numbers will change."
