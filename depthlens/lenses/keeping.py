"""A warehouse keeps a copy of each lens in use, since fitting again would round differently."""

import shutil
from pathlib import Path

from warehouse.layout import LENSES, Warehouse
from warehouse.parts import Label
from warehouse.shelves import Shelf

KIND = "translators"
FILES = ("config.json", "params.pt", "fit.json")


def kept_lens(warehouse: Warehouse, fingerprint: str) -> Path | None:
    """Its folder, verified."""
    files = [Shelf(warehouse, LENSES).file(KIND, fingerprint, name) for name in FILES]
    return files[0].parent if files[0] else None


def keep_lens(warehouse: Warehouse, folder: Path | None, fingerprint: str) -> None:
    if folder is None or kept_lens(warehouse, fingerprint):
        return
    lenses = Shelf(warehouse, LENSES)
    with lenses.stage(KIND) as part:
        for name in FILES:
            if (folder / name).exists():
                shutil.copyfile(folder / name, part.folder / name)
        lenses.publish(part, Label(keys=(fingerprint,)), fingerprint)
