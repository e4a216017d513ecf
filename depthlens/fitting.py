"""Chooses the files on which a lens is fitted and checked, and keeps the two apart."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any
from uuid import uuid4

import numpy as np

from depthlens import UsageError
from depthlens.cli.terminal import progress_bar, say
from depthlens.infer.drawing import open_pool
from inference.lens.fit import fit_lens, sample_states
from inference.lens.quality import measure
from inference.lens.ridge import WINDOW
from inference.lens.translators import Lens
from inference.model.loading import needing_memory
from inference.model.traced import TracedModel
from ingest.languages import Language
from ingest.selection import slice_start
from ingest.sources import Source
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.store import LENSES, Warehouse

SHORTEST_FILE = 32
HOLD_OUT_EVERY = 8
CHECK_FILES, CHECK_ROWS = 8, 1024

Excerpts = dict[str, np.ndarray]  # By file id.


@dataclass(frozen=True)
class LensData:
    """Files come from the end of the seeded ranking, which draws for runs reach last."""

    tokenizer: Tokenizer
    seed: int

    def for_fitting(
        self, source: Source, languages: list[Language], tokens: int, all_required: bool
    ) -> tuple[Excerpts, Excerpts]:
        """Training and held-out excerpts, with as many training tokens from every language."""
        found = {}
        for language in languages:
            excerpts = self._excerpts(source, language, (), tokens, leave_half=True)
            if len(excerpts) >= 2:
                found[language.name] = excerpts
            elif all_required:
                raise UsageError(_too_few(source, language.label))
            else:
                say(f"{_too_few(source, language.label)} Fitting without it.")
        if not found:
            raise UsageError(_too_few(source, "any language"))
        heldout: Excerpts = {}
        for excerpts in found.values():
            heldout |= {key: excerpts.pop(key) for key in list(excerpts)[::HOLD_OUT_EVERY]}
        share = min(sum(map(len, excerpts.values())) for excerpts in found.values())
        train = {k: ids for excerpts in found.values() for k, ids in _cut(excerpts, share).items()}
        return train, heldout

    def for_checking(self, source: Source, language: Language, fitted: Container[str]) -> Excerpts:
        excerpts = self._excerpts(source, language, fitted, CHECK_FILES * WINDOW, leave_half=False)
        return dict(islice(excerpts.items(), CHECK_FILES))

    def _excerpts(
        self,
        source: Source,
        language: Language,
        exclude: Container[str],
        tokens: int,
        leave_half: bool,
    ) -> Excerpts:
        """One seeded window of each file, until there are enough tokens."""
        excerpts, total = {}, 0
        with open_pool(source, language, self.seed) as pool:
            most = len(pool) // 2 if leave_half and source.name != "sample:train" else None
            for file in islice(pool.spare(self.tokenizer, exclude), most):
                if len(file.token_ids) >= SHORTEST_FILE:
                    start = slice_start(file, self.seed, WINDOW, 0)
                    excerpts[file.file_id] = file.token_ids[start : start + WINDOW]
                    total += len(excerpts[file.file_id])
                if total >= tokens and len(excerpts) >= 2:
                    break
        return excerpts


def fit(
    model: TracedModel, train: Excerpts, heldout: Excerpts, steps: int
) -> tuple[Lens, dict[str, Any]]:
    with progress_bar("Fitting", "steps", len(train) + steps) as bar:
        lens = fit_lens(model, list(train.values()), list(heldout.values()), steps, bar.update)
    tokens = sum(map(len, train.values()))
    return lens, {"tokens": tokens, "steps": steps, "file_ids": [*train, *heldout]}


@needing_memory("checking a lens", "Use --device cpu.")
def report_card(model: TracedModel, lens: Lens, excerpts: Excerpts) -> dict[str, Any]:
    states = sample_states(model, list(excerpts.values()), CHECK_ROWS)
    kl, agreement = measure(model.head, lens, states)
    logit_kl, logit_agreement = measure(model.head, Lens(), states)
    scores = {
        "kl": kl,
        "agreement": agreement,
        "logit_kl": logit_kl,
        "logit_agreement": logit_agreement,
    }
    return {name: values.numpy() for name, values in scores.items()} | {
        "model": model.name,
        "model_fingerprint": model.fingerprint,
        "lens_fingerprint": lens.fingerprint,
        "files": len(excerpts),
        "tokens": states.shape[1],
        "layer": range(1, model.layers),
        "checked_at": datetime.now(UTC),
    }


def store_cards(warehouse: Warehouse, cards: list[dict[str, Any]]) -> None:
    """Cards belong to a lens, so every run that uses it shows them."""
    with warehouse.stage("cards") as part:
        for card in cards:
            part.append(schemas.LENS_CARDS, card)
        part.publish(warehouse.folder(LENSES, "cards", uuid4().hex[:12]))


def _cut(excerpts: Excerpts, tokens: int) -> Excerpts:
    kept = {}
    for file_id, ids in excerpts.items():
        if tokens > 0:
            kept[file_id] = ids[:tokens]
        tokens -= len(ids)
    return kept


def _too_few(source: Source, language: str) -> str:
    return (
        f"{source.name} has too few files in {language}: a fit needs two, "
        "and leaves half of a source to be scored."
    )
