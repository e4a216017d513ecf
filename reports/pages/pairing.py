"""Which two runs the Compare page shows, and what can fairly be compared between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from reports.pages.overview import SCOPES
from reports.panels import Note, counted
from reports.selection import Selection, run_row


class Metric(NamedTuple):
    name: str
    scale: int
    digits: int
    direction: str


METRICS = {
    "top1": Metric("Top-1 %", 100, 2, "Higher is better."),
    "mrr": Metric("MRR %", 100, 2, "Higher means settled earlier."),
    "inverse_mean_depth": Metric("1/mean depth %", 100, 2, "Higher means settled earlier."),
    "rank_mrr": Metric("Rank MRR %", 100, 2, "Higher is better."),
    "bits_per_byte": Metric("Bits/byte", 1, 3, "Lower is better."),
}
DEPTH_METRICS = ("mrr", "inverse_mean_depth")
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


@dataclass(frozen=True)
class Pair:
    other: str
    metric: str
    scope: str


def choose_pair(selection: Selection) -> tuple[Pair | None, list[Note]]:
    """Runs with the most targets in common come first."""
    columns = "other_run", "same_tokenizer", "same_slice", "targets"
    among_all = replace(selection, others=selection.results.listable_runs())
    shared = among_all.fetch(selection.query("shared_files", *columns)).frame
    if shared.empty:
        return None, [
            Note(
                "No other run has scored any of these files. Score the same source with another "
                "model, lens or stride:",
                "depthlens infer --lens logit",
            )
        ]
    closeness = shared.groupby("other_run")[["same_tokenizer", "targets"]].sum()
    names = closeness.sort_values(["same_tokenizer", "targets"], ascending=False).index
    other = selection.controls.choose("other", "Compare with", {name: name for name in names})
    files = shared[shared["other_run"] == other]
    if not files["targets"].any():
        text = f"The two runs share {counted(len(files), 'file')}, but scored other slices of them."
        return None, [Note(f"{text} Give both the same --seed, --context and --predictions.")]
    pair = Pair(other, "bits_per_byte", "all")
    if files["same_tokenizer"].all():
        labels = {key: metric.name.removesuffix(" %") for key, metric in METRICS.items()}
        metric = selection.controls.choose("metric", "Metric", labels)
        pair = Pair(other, metric, selection.controls.choose("scope", "Targets", SCOPES))
    ours, theirs = selection.settings, run_row(selection.results, other)
    values = {name: (_shown(ours[key]), _shown(theirs[key])) for key, name in SETTINGS.items()}
    changes = [f"{name} ({own} against {its})" for name, (own, its) in values.items() if own != its]
    notes = [Note(f"The runs differ in {', '.join(changes)}.")] if changes else []
    if caveats := " ".join(_caveats(pair, files, ours, theirs)):
        notes.append(Note(caveats, warning=True))
    return pair, notes


def _shown(setting: Any) -> str:
    return "none" if pd.isna(setting) else str(setting)


def _caveats(
    pair: Pair, files: pd.DataFrame, ours: dict[str, Any], theirs: dict[str, Any]
) -> Iterator[str]:
    if not files["same_tokenizer"].all():
        yield (
            "The tokenizers differ, so only bits per byte compares. Each run scored its own slice "
            "of a file: the files are the same, but the scored text and its context are not. That "
            "adds noise, which the intervals include."
        )
    elif not files["same_slice"].all():
        yield (
            f"The runs scored different slices in {(~files['same_slice']).sum():,} of "
            f"{counted(len(files), 'shared file')}. Only the targets that both have are compared."
        )
    if pair.metric in DEPTH_METRICS and ours["layers"] != theirs["layers"]:
        yield (
            f"The models have {ours['layers']} and {theirs['layers']} layers. This metric counts "
            "layers, so it favours the shallower one."
        )
    if not theirs["finished"]:
        yield f"{pair.other} is unfinished, so these numbers will change."
