"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from depthlens import UsageError


def option(flag: str, metavar: str, description: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=description, show_default=False)


WarehouseDir = Annotated[
    Path | None, option("--warehouse", "DIR", "Default: $DEPTHLENS_WAREHOUSE, then data/.")
]
RunName = Annotated[str | None, option("--run", "NAME", "Needed when there are several runs.")]
Languages = Annotated[
    list[str] | None,
    option("--lang", "L", "java, python, cpp, go, kotlin or julia. Repeatable; default: all."),
]
StudyName = Annotated[
    str | None, option("--study", "NAME|FILE", "default, thesis or a TOML file of settings.")
]
SourceSpec = Annotated[
    str | None,
    option("--source", "SRC", "A folder, file, .parquet, .jsonl, git URL or Hub data set."),
]
ModelName = Annotated[str | None, option("--model", "ID|DIR", "A causal language model.")]
LensName = Annotated[
    str | None, option("--lens", "auto|logit|ID|DIR", "How inner layers are decoded.")
]
Context = Annotated[int | None, option("--context", "N", "Tokens in a window.")]
Seed = Annotated[int | None, option("--seed", "N", "Fixes every random draw.")]
Device = Annotated[str | None, option("--device", "D", "Default: cuda where present, else cpu.")]
Precision = Annotated[
    str | None, option("--precision", "fp32|bf16|fp16", "Of the blocks' matrix products.")
]


def require_positive(flags: dict[str, int | None]) -> None:
    for flag, value in flags.items():
        if value is not None and value < 1:
            raise UsageError(f"{flag} must be at least 1, not {value}.")
