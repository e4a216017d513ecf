"""Where a code model fails, in which language, how sure it was, and what its attention did.

Each command has a function here: `depthlens lens fit` is `depthlens.lens_fit`. They import what
is heavy only when called, and reading results never imports torch.
"""

from depthlens.api.baselines import ngram_fit, ngram_sample, ngram_suggest
from depthlens.api.completing import complete, ngram_complete
from depthlens.api.heads import ablate, heads
from depthlens.api.lenses import lens_check, lens_fit
from depthlens.api.managing import (
    runs,
    runs_check,
    runs_compact,
    runs_delete,
    runs_export,
    runs_import,
)
from depthlens.api.publishing import export, report, snapshot
from depthlens.api.querying import connect, sql
from depthlens.api.results import Run, Series, run, series
from depthlens.api.running import infer, trace
from depthlens.errors import Error
from depthlens.progress import Progress, Silent

__all__ = [
    "Error",
    "Progress",
    "Run",
    "Series",
    "Silent",
    "ablate",
    "complete",
    "connect",
    "export",
    "heads",
    "infer",
    "lens_check",
    "lens_fit",
    "ngram_complete",
    "ngram_fit",
    "ngram_sample",
    "ngram_suggest",
    "report",
    "run",
    "runs",
    "runs_check",
    "runs_compact",
    "runs_delete",
    "runs_export",
    "runs_import",
    "series",
    "snapshot",
    "sql",
    "trace",
]
