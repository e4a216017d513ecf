"""What to call each run in a narrow list. Default names may differ only in a hash at their end."""

from pathlib import PurePath

import pandas as pd

DEFAULT_NAME = r".*-stride\d+-[0-9a-f]{6}"
SETTINGS = {
    "model": "{}",
    "model_revision": "@{:.7}",
    "lens": "lens {}",
    "precision": "{}",
    "context": "context {}",
    "stride": "stride {}",
    "predictions_per_file": "{} a file",
    "min_context": "from token {}",
    "seed": "seed {}",
    "keep_comments": "comments {}",
}


def run_labels(runs: pd.DataFrame) -> dict[str, str]:
    """From rows of `runs`. Those with default names are called by the settings that differ."""
    unnamed = runs[runs["run"].str.fullmatch(DEFAULT_NAME)]
    differing = [key for key in SETTINGS if unnamed[key].nunique() > 1]
    if "model" in differing and "model_revision" in differing:
        differing.remove("model_revision")
    described = {
        row["run"]: ", ".join(SETTINGS[k].format(PurePath(str(row[k])).name) for k in differing)
        for row in unnamed.to_dict("records")
    }
    descriptions = list(described.values())
    labels = {}
    for run, is_finished in zip(runs["run"], runs["finished"], strict=True):
        label = described.get(run) or run
        if descriptions.count(label) > 1 or (described.get(run) == "" and len(described) > 1):
            label = f"{run[-6:]}: {label}"
        labels[run] = label if is_finished else f"{label} (unfinished)"
    return labels
