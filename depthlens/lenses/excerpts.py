"""Chooses the text on which a lens is fitted and checked, and keeps the two apart."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import islice

import numpy as np

from depthlens.errors import Error
from depthlens.progress import Progress
from depthlens.settings import RunSettings
from depthlens.sources import open_pool
from inference.lens.ridge import WINDOW
from ingest.languages import Language
from ingest.selection import slice_start
from ingest.sources import Source
from ingest.tokens import Tokenizer

SHORTEST_FILE = 32
HOLD_OUT_EVERY = 8
CHECK_FILES = 8

type Excerpts = dict[str, np.ndarray]  # By file id.


@dataclass(frozen=True)
class ExcerptChooser:
    """Files come from the end of the seeded ranking, which draws for runs reach last."""

    tokenizer: Tokenizer
    settings: RunSettings
    progress: Progress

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
                raise Error(_too_few(source, language.label))
            else:
                self.progress.say(f"{_too_few(source, language.label)} Fitting without it.")
        if not found:
            raise Error(_too_few(source, "any language"))
        heldout: Excerpts = {}
        for excerpts in found.values():
            heldout |= {key: excerpts.pop(key) for key in list(excerpts)[::HOLD_OUT_EVERY]}
        share = min(sum(map(len, excerpts.values())) for excerpts in found.values())
        train = {k: ids for excerpts in found.values() for k, ids in _cut(excerpts, share).items()}
        return train, heldout

    def for_topping_up(
        self, source: Source, language: Language, fitted: Container[str], tokens: int
    ) -> Excerpts:
        """For a fit that has other text too. There may be fewer tokens, or none."""
        return self._excerpts(source, language, fitted, tokens, leave_half=True)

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
        with open_pool(source, language, self.settings, self.progress) as pool:
            most = len(pool) // 2 if leave_half and source.name != "sample:train" else None
            for file in islice(pool.spare(self.tokenizer, exclude), most):
                if len(file.token_ids) >= SHORTEST_FILE:
                    start = slice_start(file, self.settings.seed, WINDOW, 0)
                    excerpts[file.file_id] = file.token_ids[start : start + WINDOW]
                    total += len(excerpts[file.file_id])
                if total >= tokens and len(excerpts) >= 2:
                    break
        return excerpts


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
