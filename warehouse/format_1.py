"""Parts of format 1 have no label: their manifest only lists files. The tables give the rest."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy import pyarrow.parquet as pq  # Slow to import, and newer parts do without.

from warehouse.checksums import digest_of
from warehouse.parts import Label, Part, UnreadablePart, checksums

# In the run's own folder. Since format 2 it is in the record, under its checksum.
SETTINGS = "settings.json"
# The columns of `runs` that made up a run's identity, under the names of their settings.
IDENTITY = {
    **{name: name for name in ("model_fingerprint", "lens_fingerprint", "tokenizer_fingerprint")},
    **{name: name for name in ("context", "stride", "precision", "seed", "null_threshold")},
    "predictions": "predictions_per_file",
}


def parse_manifest(folder: Path, manifest: dict[str, Any]) -> Part:
    part = Part(folder, version=1, written=0, files=checksums(manifest), label=Label())
    return replace(part, label=_label(part))


def was_found_empty(run_folder: Path, language: str, source: str, stamp: str | None) -> bool:
    """Whether a job noted that the source, as it still is, has no usable file in the language."""
    state = hashlib.sha256(repr((source, stamp)).encode()).hexdigest()[:12]
    return (run_folder / "absences" / f"{language}.{state}").exists()


def _label(part: Part) -> Label:
    match part.folder.parent.name:
        case "record":
            [run] = _rows(part, "runs", *IDENTITY.values())
            settings = {setting: run[column] for setting, column in IDENTITY.items()}
            return Label(keys=("record",), identity=digest_of(settings))
        case "draws":
            [draw] = _rows(part, "draws", "language")
            files = _rows(part, "drawn_files", "file_id")
            return Label(draw["language"], tuple(file["file_id"] for file in files))
        case "scores":
            return _keyed(part, "scored_files", "language", "file_id")
        case "training":
            return _keyed(part, "training_files", "language", "language")
        case "counts":
            return _keyed(part, "ngram_unigrams", "language", "language")
        case "baselines":
            return _keyed(part, "ngram_baselines", "language", "baseline")
        case "transfer":
            return _keyed(part, "ngram_transfer", "train_language", "language")
        case "translators":
            return Label(keys=(part.folder.name,))
    return Label()


def _keyed(part: Part, table: str, language: str, key: str) -> Label:
    rows = _rows(part, table, *{language, key})
    if not rows:
        return Label(part.folder.name.partition(".")[0])
    return Label(rows[0][language], tuple(dict.fromkeys(row[key] for row in rows)))


def _rows(part: Part, table: str, *columns: str) -> list[dict[str, Any]]:
    filename = f"{table}.parquet"
    if damage := part.find_damage([filename]):
        raise UnreadablePart(f"is damaged: {damage}")
    with pq.ParquetFile(part.folder / filename) as file:
        return file.read(list(columns), use_threads=False).to_pylist()
