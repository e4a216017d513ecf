"""Runs a run's own model and lens on one window, for the Attention page."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from depthlens import UsageError
from depthlens.infer.storing import token_texts
from depthlens.models import load_run
from depthlens.stored import tokenizer_of
from inference import InferenceError
from inference.model.loading import longest_context
from inference.probe import Probe
from inference.readout import null_ratios
from ingest.tokens import Tokenizer
from reports import ReportError
from reports.pages.attention import Window
from warehouse.runs import SETTINGS, Run
from warehouse.store import Warehouse

SHOWN_TOKENS = 28
ONE_AT_A_TIME = Lock()  # Every browser tab is a thread, and a model keeps the state of its pass.


class RunKey(NamedTuple):
    root: Path
    name: str
    created: int  # A deleted run's name can be used again.


def probe_run(warehouse: Warehouse, name: str, window: str | Sequence[int]) -> Window:
    """`window` is text or token ids. The latest model and a few answers are kept."""
    created = (Run.find(warehouse, name).folder / SETTINGS).stat().st_mtime_ns
    with ONE_AT_A_TIME:
        try:
            key = RunKey(warehouse.root, name, created)
            return _probe(key, window if isinstance(window, str) else tuple(window))
        except (InferenceError, UsageError, OSError) as error:
            raise ReportError(str(error)) from None


@lru_cache(maxsize=1)
def _load(key: RunKey) -> tuple[Probe, Tokenizer, float]:
    run = Run(Warehouse(key.root), key.name)
    return Probe(*load_run(run)), tokenizer_of(run), run.settings()["null_threshold"]


@lru_cache(maxsize=8)
def _probe(key: RunKey, window: str | tuple[int, ...]) -> Window:
    probe, tokenizer, threshold = _load(key)
    ids = tokenizer.encode([window])[0] if isinstance(window, str) else np.array(window)
    longest = longest_context(probe.model.config) or len(ids)
    if not 0 < len(ids) <= longest:
        raise ReportError(
            f"The snippet has {len(ids):,} tokens, and the model reads 1 to {longest:,}."
        )
    probed = probe(ids, SHOWN_TOKENS)
    texts = token_texts(tokenizer, len(probe.model.head.weight))

    def spelled(token_ids: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
        tokens = [texts[token_id] for token_id in token_ids]
        return pd.DataFrame({**columns, "token_id": token_ids, "token": tokens})

    rows, layers = np.indices(probed.layer_ids.shape).reshape(2, -1)
    return Window(
        len(ids),
        spelled(ids[probed.positions], position=probed.positions),
        spelled(probed.layer_ids.ravel(), position=probed.positions[rows], layer=layers + 1),
        probed.attention,
        null_ratios(torch.from_numpy(probed.null_weights), threshold)[..., -1].numpy(),
    )
