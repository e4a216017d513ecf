"""The settings that all results of a run share, and the hardware that is no part of them."""

import hashlib
import json
import re
from dataclasses import MISSING, dataclass, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from depthlens.errors import Error

PRECISIONS = ("fp32", "bf16", "fp16")
BACKENDS = ("auto", "plain")
LARGEST = 2**31 - 1


@dataclass(frozen=True)
class RunSettings:
    """To add a setting, give it the default that runs had before it existed.

    It is stored, and enters a run's name, only where it differs from that. So older runs keep
    their names and their meaning.
    """

    model: str
    lens: str
    context: int
    predictions: int
    stride: int
    precision: str
    seed: int
    null_threshold: float
    revision: str | None = None
    tokenizer: str | None = None  # None is the model's own.
    start_token: bool = False
    min_context: int | None = None  # None is `context`.
    keep_comments: bool = False
    columns: tuple[str, ...] = ()  # Each is ROLE=NAME.
    exclude: str | None = None
    like: str | None = None  # Where the targets are another run's, its `RunRecord.slicing`.
    # A derived run's change to its model.
    ablated_heads: tuple[str, ...] = ()  # Each is LAYER.HEAD.
    skipped_layers: tuple[int, ...] = ()
    fill: str | None = None
    mean_source: str | None = None
    mean_files: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("context", "predictions", "stride", "min_context"):
            require_between(name, getattr(self, name), 1)
        require_between("seed", self.seed, 0)
        for name in ("stride", "min_context"):
            if (getattr(self, name) or 0) > self.context:
                value = getattr(self, name)
                raise Error(f"{name} {value} is more than the context of {self.context}.")
        if self.start_token and self.context < 2:
            raise Error("A context of 1 holds only the start token. Give more, or --bos never.")
        if self.precision not in PRECISIONS:
            raise Error(f"precision is one of {', '.join(PRECISIONS)}, not {self.precision!r}.")
        if not 0 < self.null_threshold < 1:
            raise Error(f"null_threshold lies between 0 and 1, not at {self.null_threshold}.")

    @classmethod
    def from_stated(cls, stated: dict[str, Any]) -> Self:
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value  # JSON has no tuples.
            for name, value in stated.items()
        }
        return cls(**values)

    def stated(self) -> dict[str, Any]:
        """Every setting that is not at its default."""
        return {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.default is MISSING or getattr(self, field.name) != field.default
        }

    @property
    def least_context(self) -> int:
        """How many tokens of a file come before its first target, at least."""
        return self.min_context or self.context

    def run_name(self, source_name: str) -> str:
        """Readable, and different whenever a setting is."""
        identity = json.dumps([self.stated(), source_name], sort_keys=True)
        words = [Path(name).name[:30] for name in (self.model, source_name)]
        words += [f"stride{self.stride}", hashlib.sha256(identity.encode()).hexdigest()[:6]]
        return re.sub(r"[^a-z0-9.]+", "-", "-".join(words).lower()).lstrip("-.")


@dataclass(frozen=True)
class Hardware:
    device: str | None = None
    backend: str = "auto"
    batch_size: int | None = None
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler is not None:
            raise Error("Give --workers or --scheduler, not both.")
        require_between("--workers", self.workers, 1)
        require_between("--batch-size", self.batch_size, 1)
        if self.uses_cluster and not find_spec("distributed"):
            raise Error('Workers need Dask. In the checkout, run: pip install ".[cluster]"')
        if self.backend not in BACKENDS:
            raise Error(f"--backend is {' or '.join(BACKENDS)}, not {self.backend!r}.")

    @property
    def uses_cluster(self) -> bool:
        return bool(self.workers or self.scheduler)


def require_between(name: str, value: int | None, lowest: int, highest: int = LARGEST) -> None:
    if value is not None and not lowest <= value <= highest:
        raise Error(f"{name} must be from {lowest} to {highest:,}, not {value}.")
