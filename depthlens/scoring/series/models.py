"""Which models `--model`, `--revision` and `--checkpoints` name, and the step of each."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depthlens.errors import Error
from depthlens.study import Values, asked_values

STEP = re.compile(r"(?<![a-z])(?:checkpoint|ckpt|step|iter)[-_]?(\d{1,15})(k?)(?![a-z\d]|\.\d)")


@dataclass(frozen=True)
class Candidate:
    model: str
    revision: str | None

    @property
    def flags(self) -> Values:
        return {"model": self.model} | ({"revision": self.revision} if self.revision else {})

    @property
    def label(self) -> str:
        words = "-".join(filter(None, [Path(self.model).name, self.revision]))
        return re.sub(r"[^a-z0-9._]+", "-", words.lower()).strip("-") or "model"

    @property
    def step(self) -> int | None:
        """From names such as checkpoint-500, step1000 or step-50k."""
        for name in (self.revision or "", Path(self.model).name):
            if found := STEP.search(name.lower()):
                return int(found[1]) * (1000 if found[2] else 1)
        return None


def named_models(models: Sequence[Any], revisions: Sequence[Any]) -> list[Candidate]:
    """Every model at every revision."""
    checked = [
        asked_values(model=model, revision=revision)
        for model in models
        for revision in revisions or [None]
    ]
    return list(dict.fromkeys(Candidate(each["model"], each.get("revision")) for each in checked))


def checkpoints_in(folder: str | os.PathLike[str]) -> list[Candidate]:
    """In the order of their steps."""
    path = Path(folder).expanduser().resolve()
    if not path.is_dir():
        raise Error(f"There is no folder {path}. Give --checkpoints the trainer's output folder.")
    found = [
        Candidate(str(each), None)
        for each in path.iterdir()
        if re.fullmatch(r"checkpoint-[0-9]+", each.name) and each.is_dir()
    ]
    if not found:
        raise Error(
            f"{path} holds no folder named checkpoint-N. Give the folder that does, or name each "
            "model with a --model of its own."
        )
    return sorted(found, key=lambda candidate: candidate.step or 0)
