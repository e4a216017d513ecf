"""Report cards. They belong to a model and a lens, so every run of those two shows them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from depthlens.instruments import Instruments
from depthlens.lenses.excerpts import Excerpts
from inference.lens.fit import sample_states
from inference.lens.quality import measure
from inference.lens.translators import Lens
from inference.model.devices import needing_memory
from warehouse import schemas
from warehouse.layout import LENSES, Warehouse
from warehouse.parts import Label
from warehouse.shelves import Shelf
from warehouse.writing import to_rows


@dataclass(frozen=True)
class CheckedText:
    language: str
    source: str
    excerpts: Excerpts


def checked_languages(warehouse: Warehouse, instruments: Instruments) -> set[str]:
    """A damaged card does not count, and does not stop a job."""
    lenses = Shelf(warehouse, LENSES)
    sound = [share for share in lenses.contents()["cards"].shares if not share.part.find_damage()]
    ours = instruments.model.fingerprint, instruments.lens.fingerprint
    return {
        card["language"]
        for card in lenses.rows_of(schemas.LENS_CARDS, sound)
        if (card["model_fingerprint"], card["lens_fingerprint"]) == ours
    }


def store_cards(
    warehouse: Warehouse,
    instruments: Instruments,
    lens_name: str,
    texts: Iterable[CheckedText],
    rows: int,
) -> pa.Table:
    """Each on about so many `rows`."""
    cards = [_card(instruments, text, rows) | {"lens": lens_name} for text in texts]
    table = pa.concat_tables(to_rows(schemas.LENS_CARDS, card) for card in cards)
    lenses = Shelf(warehouse, LENSES)
    with lenses.stage("cards") as part:
        part.append(schemas.LENS_CARDS, table)
        lenses.publish(part, Label())
    return table


@needing_memory("checking a lens", "Use --device cpu.")
def _card(instruments: Instruments, text: CheckedText, rows: int) -> dict[str, Any]:
    model, lens = instruments.model, instruments.lens.translators
    excerpts = [*text.excerpts.values()]
    states = sample_states(model, excerpts, rows, instruments.reading.start_token)
    kl, agreement = measure(model.head, lens, states)
    is_logit = lens.weights is None
    logit_kl, logit_agreement = (kl, agreement) if is_logit else measure(model.head, Lens(), states)
    return {
        "model": model.name,
        "model_fingerprint": model.fingerprint,
        "lens_fingerprint": lens.fingerprint,
        "language": text.language,
        "source": text.source,
        "files": len(excerpts),
        "tokens": states.shape[1],
        "layer": range(1, model.layers),
        "kl": kl.numpy(),
        "agreement": agreement.numpy(),
        "logit_kl": logit_kl.numpy(),
        "logit_agreement": logit_agreement.numpy(),
        "checked_at": datetime.now(UTC),
    }
