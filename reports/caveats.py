"""What a reader should know about a run before any of its numbers."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from reports.panels import Note
from reports.selection import Selection


def caveats(selection: Selection) -> Iterator[Note]:
    languages = selection.read("run_languages").frame
    sampled = languages[languages["source"].isin(["sample", "sample:train"])]
    if len(sampled):
        part = "" if len(sampled) == len(languages) else f" for {', '.join(sampled['label'])}"
        yield Note(
            f"This run uses the bundled sample{part}. That code is model-written, and is for "
            "trying the tool, not for conclusions."
        )
    if pd.notna(base := selection.settings["base_run"]):
        yield Note(f"This is run {base} with a changed model: {_ablation(selection.settings)}.")
    if selection.tag:
        yield Note(f"These numbers are for the files with the tag {selection.tag!r} only.")
    unfinished = languages[~languages["finished"]]
    if len(unfinished):
        progress = ", ".join(
            f"{row.label} {row.files_scored:,} of {row.files_drawn:,}"
            for row in unfinished.itertuples()
        )
        yield Note(
            f"This run is unfinished, so its numbers will change. Files scored: {progress}. "
            "If its job has stopped, repeat the command to resume it.",
            warning=True,
        )


def _ablation(run: dict[str, Any]) -> str:
    heads, layers = (", ".join(map(str, run[key])) for key in ("ablated_heads", "skipped_layers"))
    fill = f"the mean over {run['mean_source']}" if run["fill"] == "mean" else "zero"
    changes = [f"heads replaced by {fill} ({heads})"] if heads else []
    changes += [f"layers skipped ({layers})"] if layers else []
    return " and ".join(changes) or "nothing is switched off"


def key_settings(selection: Selection) -> dict[str, str]:
    run = selection.settings
    return {
        "Model": run["model"],
        "Shape": f"{run['layers']} layers × {run['heads']} heads",
        "Source": ", ".join(selection.read("run_languages").frame["source"].unique()),
        "Lens": run["lens"],
        "Start token": "none" if pd.isna(run["start_token"]) else f"id {run['start_token']}",
        "Context": f"{run['context']:,} tokens",
        "Stride": f"{run['stride']:,}",
        "Precision": run["precision"],
        "Predictions": f"{run['predictions']:,}",
    }
