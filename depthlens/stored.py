"""What a run recorded about itself, as objects again. None of it needs torch."""

from dataclasses import fields
from typing import Any

from depthlens.study import Study
from ingest.tokens import Tokenizer
from warehouse.runs import Run


def tokenizer_of(run: Run) -> Tokenizer:
    return Tokenizer.from_json(run.tokenizer_json())


def study_of(run: Run, source: str = "sample") -> Study:
    settings: dict[str, Any] = run.settings() | {"source": source, "files": 1}
    return Study(**{field.name: settings[field.name] for field in fields(Study)})
