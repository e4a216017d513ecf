"""Packs a run into a zip file, and adds runs from such a file or from another warehouse.

The zip file is itself a warehouse, with one run and its lens.
"""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from warehouse import WarehouseError, schemas
from warehouse.contents import Contents
from warehouse.format_1 import SETTINGS
from warehouse.layout import LENSES, Warehouse
from warehouse.parts import MANIFEST, Part
from warehouse.runs import StoredRun
from warehouse.scans import damage_fault
from warehouse.shelves import Shelf, batches
from warehouse.staging import new_file, replace_text, scratch_folder
from warehouse.upgrades import FORMAT


def pack(run: StoredRun, file: Path) -> None:
    run.require_intact()
    parts = [*_counted(run), *lens_parts(run)]
    # Parquet is compressed already.
    with new_file(file) as staged, zipfile.ZipFile(staged, "w", strict_timestamps=False) as archive:
        archive.writestr(run.warehouse.marker.name, json.dumps({"format": FORMAT}))
        if (run.folder / SETTINGS).exists():
            archive.write(run.folder / SETTINGS, f"parts/{run.name}/{SETTINGS}")
        for part in parts:
            place = part.folder.relative_to(run.warehouse.parts).as_posix()
            archive.write(part.folder / MANIFEST, f"receipts/{place}")
            for name in [MANIFEST, *part.files]:
                archive.write(part.folder / name, f"parts/{place}/{name}")


@contextmanager
def opened(path: Path, staging: Path) -> Iterator[Warehouse]:
    """A warehouse folder as it is, or one unpacked from a zip file into `staging`."""
    if path.is_dir():
        yield Warehouse(path)
        return
    with scratch_folder(staging) as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if 2 * size > shutil.disk_usage(folder).free:
                    raise WarehouseError(f"Importing {path} needs {2 * size:,} free bytes.")
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise WarehouseError(f"{path} is no sound zip file ({error}). Copy it again.") from None
        # A warehouse that was zipped by hand is one folder further down.
        markers = [*folder.glob("warehouse.json"), *folder.glob("*/warehouse.json")]
        yield Warehouse(markers[0].parent if markers else folder)


def require_nested_draws(theirs: StoredRun, ours: StoredRun) -> None:
    """Halves of one run drew the same files, as far as each of them got."""
    their_draws, our_draws = theirs.contents()["draws"], ours.contents()["draws"]
    for language in sorted({share.part.label.language for share in their_draws.shares}):
        their_files, our_files = their_draws.keys(language), our_draws.keys(language)
        if not (their_files <= our_files or our_files <= their_files):
            raise WarehouseError(
                f"Run {ours.name!r} drew other {language} files here than there, so the two are "
                "not halves of one run. Import it under another name, with --as NAME."
            )


def add(theirs: StoredRun, ours: StoredRun) -> None:
    """Copy what `ours` lacks. After a kill, a repeat copies the rest."""
    _copy(lens_parts(theirs), Shelf(ours.warehouse, LENSES))
    if (theirs.folder / SETTINGS).exists() and not ours.contents()["record"].shares:
        settings = (theirs.folder / SETTINGS).read_text(encoding="utf-8")
        replace_text(ours.folder / SETTINGS, settings, ours.warehouse.staging)
    _copy(_counted(theirs), ours)


def lens_parts(run: StoredRun) -> list[Part]:
    """The run's lens and its report cards, verified."""
    [record] = run.rows(schemas.RUNS)
    lens = {name: record[name] for name in ("model_fingerprint", "lens_fingerprint")}
    lenses = Shelf(run.warehouse, LENSES)
    parts = [
        share.part
        for share in lenses.shares(schemas.LENS_CARDS)
        if any(lens in batch.to_pylist() for batch in batches(schemas.LENS_CARDS, [share], [*lens]))
    ]
    for share in lenses.contents()["translators"].shares:
        if record["lens_fingerprint"] in share.keys:
            if damage := share.part.find_damage():
                raise WarehouseError(str(damage_fault(share.part.folder, damage)))
            parts.append(share.part)
    return parts


def _counted(run: StoredRun) -> list[Part]:
    """Each part after those that it builds on."""
    contents = run.contents()
    return [share.part for kind in contents.kinds for share in contents[kind].shares]


def _copy(parts: Iterable[Part], shelf: Shelf) -> None:
    ours = shelf.contents()
    for part in parts:
        kind, name = part.folder.parent.name, part.folder.name
        if _is_held(part, ours):
            continue
        if (shelf.folder / kind / name).exists():  # Format 1 gave different parts one name.
            name = f"{name}.{part.digest[:12]}"
        with scratch_folder(shelf.warehouse.staging) as staged:
            for filename in [MANIFEST, *part.files]:
                shutil.copyfile(part.folder / filename, staged / filename)
            shelf.place(staged, kind, name)


def _is_held(part: Part, ours: Contents) -> bool:
    kind = part.folder.parent.name
    if any(other.digest == part.digest for other in ours[kind].parts):
        return True
    # Of any other kind, both sides' parts are kept. A draw builds on those before it.
    is_interchangeable = kind in ("record", *schemas.FILE_KINDS, "translators")
    return is_interchangeable and bool(part.keys) and part.keys <= ours[kind].keys_like(part.label)
