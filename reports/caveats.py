"""What a reader should know about a run before any of its numbers."""

from collections.abc import Iterator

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


def key_settings(selection: Selection) -> dict[str, str]:
    run = selection.settings
    return {
        "Model": run["model"],
        "Shape": f"{run['layers']} layers × {run['heads']} heads",
        "Lens": run["lens"],
        "Context": f"{run['context']:,} tokens",
        "Stride": f"{run['stride']:,}",
        "Precision": run["precision"],
        "Predictions": f"{run['predictions']:,}",
    }
