"""Creates a run once its model and lens have loaded, or checks them against an existing one."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthlens import UsageError
from depthlens.infer.storing import token_texts
from depthlens.stored import tokenizer_of
from depthlens.study import Study
from ingest.sources.base import stamp_files
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.runs import TOKENIZER, Run

if TYPE_CHECKING:
    from inference.lens.translators import Lens
    from inference.model.traced import TracedModel


def folder_stamp(study: Study) -> str:
    """Changes when a local model or lens is saved over. Checking it needs no torch."""
    folders = [Path(name) for name in (study.model, study.lens) if Path(name).is_absolute()]
    return stamp_files(file for folder in folders for file in sorted(folder.glob("*")))


def open_tokenizer(run: Run, study: Study) -> Tokenizer:
    if run.parts("record"):
        return tokenizer_of(run)
    return Tokenizer.load(study.model, run.settings()["model_revision"] if run.exists() else None)


def write_record(
    run: Run,
    study: Study,
    tokenizer: Tokenizer,
    model: "TracedModel",
    lens: "Lens",
    fitted: list[str],
) -> None:
    size = len(model.head.weight)
    if tokenizer.size > size:
        raise UsageError(
            f"The tokenizer of {study.model} has {tokenizer.size} tokens, the model only {size}."
        )
    identity: dict[str, Any] = study.run_settings() | {
        "model_fingerprint": model.fingerprint,
        "lens_fingerprint": lens.fingerprint,
        "tokenizer_fingerprint": _digest(tokenizer.token_texts),
    }
    notes = {"model_revision": model.revision, "folders": folder_stamp(study), "fitted": fitted}
    run.create(identity | notes)
    run.require(identity)
    if run.parts("record"):
        return
    shape = {
        "layers": model.layers,
        "heads": model.heads,
        "predictions_per_file": study.predictions,
    }
    row = {"run": run.name, "model_revision": model.revision, "created_at": datetime.now(UTC)}
    vocabulary = {
        "run": run.name,
        "token_id": range(size),
        "token": token_texts(tokenizer, size),
        "bytes": [*map(len, tokenizer.token_bytes), *[0] * (size - tokenizer.size)],
    }
    with run.warehouse.stage("record") as part:
        part.append(schemas.RUNS, identity | shape | row)
        part.append(schemas.TOKENS, vocabulary)
        (part.folder / TOKENIZER).write_text(tokenizer.to_json(), encoding="utf-8")
        run.publish(part, "0")


def _digest(texts: list[str]) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]
