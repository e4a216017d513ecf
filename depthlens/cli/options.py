"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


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
    option("--source", "SRC", "A folder, file, table, git URL or Hub data set."),
]
ModelName = Annotated[
    str | None, option("--model", "ID|DIR", "A causal language model, or an adapter.")
]
LensName = Annotated[
    str | None, option("--lens", "auto|logit|ID|DIR", "How inner layers are decoded.")
]
Context = Annotated[int | None, option("--context", "N", "Tokens in a window.")]
Seed = Annotated[int | None, option("--seed", "N", "Fixes every random draw.")]
Device = Annotated[str | None, option("--device", "D", "Default: cuda where present, else cpu.")]
Backend = Annotated[str, option("--backend", "auto|plain", "plain uses none of the tuned kernels.")]
BatchSize = Annotated[
    int | None, option("--batch-size", "N", "Windows per forward pass. Default: what fits.")
]
Workers = Annotated[int | None, option("--workers", "N", "Start local Dask workers, one per GPU.")]
Scheduler = Annotated[str | None, option("--scheduler", "ADDRESS", "Use a running Dask cluster.")]
Precision = Annotated[
    str | None, option("--precision", "fp32|bf16|fp16", "Of the blocks' matrix products.")
]
ColumnChoices = Annotated[
    list[str] | None,
    option("--column", "ROLE=NAME", "Of a table: code, path, language, repository or tag."),
]
KeepComments = Annotated[
    bool | None,
    typer.Option(
        "--keep-comments/--remove-comments", help="Default: remove them.", show_default=False
    ),
]
Revision = Annotated[str | None, option("--revision", "REV", "A Hub branch, tag or commit.")]
TokenizerName = Annotated[str | None, option("--tokenizer", "ID|DIR", "Default: the model's.")]
Bos = Annotated[
    str | None,
    option("--bos", "auto|always|never", "A start token in every window. auto asks the tokenizer."),
]
