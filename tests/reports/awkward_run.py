"""A run whose tokens look like missing values, markup, formulas and object keys."""

from typed_rows import NOW, add_run, row

from warehouse import schemas
from warehouse.layout import LENSES
from warehouse.parts import Label
from warehouse.shelves import Shelf

BEST = ["null", "None", "NA", "nan", "__proto__", "__init__", "List<T>", "=1+1", "\\", "%"]
WORST = ["$a + $b", "<script>alert(1)</script>", "**b**", "&amp;", "a'b\"", "∈", "#?&=", ";"]
INSTEAD = [" ", "\t", "\n", "_"]
SHOWN_INSTEAD = ["·", "→", "↵", "_"]


def add_awkward_run(warehouse, name, languages=("go", "java"), layers=4):
    """The lists above are in the order of their ranks."""
    ratios = {"null_ratios": [3 / 8] * layers}
    rows = [row(token, **ratios) for rank, token in enumerate(BEST) for _ in range(29 - rank)]
    rows += [
        row(token, False, predicted=INSTEAD[rank % 4], category="punctuation", **ratios)
        for rank, token in enumerate(WORST)
        for _ in range(20 - rank)
    ]
    rows += [row(BEST[0], depth=layers, probability=0.25, deep_null_weight=0.5, **ratios)] * 23
    files = {(language, file): rows for language in languages for file in "fg"}
    record = {"model": "<b>model</b>", "model_fingerprint": name, "lens": "fitted"}
    return add_run(warehouse, files, name, layers, **record)


def add_lens_card(warehouse, run, layers=4):
    card = {"model_fingerprint": run, "lens_fingerprint": "logit", "model": "m", "lens": "logit"}
    card |= {"language": "go", "source": "typed", "files": 3, "tokens": 1234, "checked_at": NOW}
    scores = {"kl": 1.0, "agreement": 0.5, "logit_kl": 2.0, "logit_agreement": 0.25}
    lenses = Shelf(warehouse, LENSES)
    with lenses.stage("cards") as part:
        part.append(schemas.LENS_CARDS, {**card, **scores, "layer": list(range(1, layers))})
        lenses.publish(part, Label())
