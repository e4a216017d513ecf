"""A quick report card for a run's lens, from a few of the files that the job is about to score."""

from itertools import islice

import numpy as np

from depthlens.instruments import Instruments
from depthlens.job.plan import Plan
from depthlens.lenses.cards import CheckedText, checked_languages, store_cards
from inference.lens.ridge import WARM_UP

# Decoding every layer in full is slow. These rows take a few seconds, and show a bad lens.
ROWS, LEAST_ROWS_PER_LANGUAGE = 128, 48
FILES, TOKENS = 3, 128


def make_first_cards(plan: Plan, instruments: Instruments) -> None:
    """For the languages that lack one. A run never draws a file that its lens was fitted on."""
    if instruments.model.layers < 2:
        return
    checked, texts = checked_languages(plan.run.warehouse, instruments), []
    for language in plan.languages:
        if language.name not in checked:
            files = islice(plan.drawn_files(language), FILES)
            excerpts = {f["file_id"]: _excerpt(f["token_ids"]) for f in files}
            if excerpts := {key: ids for key, ids in excerpts.items() if len(ids) > WARM_UP}:
                source = plan.draws(language)[-1]["source"]
                texts.append(CheckedText(language.name, source, excerpts))
    if texts:
        rows = max(ROWS // len(texts), LEAST_ROWS_PER_LANGUAGE)
        store_cards(plan.run.warehouse, instruments, plan.settings.lens, texts, rows)


def _excerpt(token_ids: np.ndarray) -> np.ndarray:
    """From the middle, since a file's first lines are mostly imports."""
    start = max(0, (len(token_ids) - TOKENS) // 2)
    return token_ids[start : start + TOKENS]
