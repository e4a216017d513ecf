"""Tell a downloaded or saved data set from a folder of code that holds some data."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from ingest import IngestError
from ingest.languages import LANGUAGES, language_of_path
from ingest.sources.file import text_or_nothing
from ingest.sources.shards import METADATA_FILES, is_table

_MOST_SCRIPTS = 10  # in a folder that says that it is a data set
_NUMBERED_SHARD = re.compile(r"-\d{5}-of-\d{5}")
_JSON_SHARD = re.compile(r"(?:data|train|test|val|dev|part|shard)(?:idation|id)?(?![a-z])")
_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")
_LOADING_SCRIPT = re.compile(r"^class \w+\((?:\w+\.)*(?:Generator|Arrow)BasedBuilder\)", re.M)
_CARD_KEY = re.compile(
    r"^(?:configs|dataset_info|pretty_name|size_categories|task_categories):", re.MULTILINE
)


def is_dataset(folder: Path) -> bool:
    """Whether it has data, and no more code than the scripts that come with a data set."""
    root = current_snapshot(folder)
    if _has_stack_layout(root):
        return True
    paths: list[str] = []
    scripts: list[str] = []
    for path in _visible_files(root):
        if not language_of_path(path):
            paths.append(path)
        elif path.endswith(".py") and len(scripts) < _MOST_SCRIPTS:
            scripts.append(path)
        else:
            return False
    tables = [path for path in paths if _is_shard(path)]
    if not tables and not any(path.endswith(_ARCHIVES) for path in paths):
        return False
    if not scripts or (tables and _says_it_is_a_dataset(root)):
        return True
    script, *others = scripts
    if others or "/" in script:
        return False
    return any(map(_NUMBERED_SHARD.search, tables)) or bool(
        _LOADING_SCRIPT.search(text_or_nothing(root / script))
    )


def dataset_files(root: Path) -> list[str]:
    """The relative path of each shard."""

    def refuse(error: OSError) -> None:
        raise IngestError(f"Cannot list {error.filename}: {error.strerror}.") from error

    top = "data/" if _has_stack_layout(root) else ""
    return sorted(top + path for path in _visible_files(root / top, refuse) if _is_shard(path))


def current_snapshot(folder: Path) -> Path:
    """The Hub's cache keeps every revision of a data set in one folder."""
    revision = text_or_nothing(folder / "refs" / "main").strip()
    is_cached = folder.name.startswith("datasets--") and revision.isalnum()
    return folder / "snapshots" / revision if is_cached else folder


def _is_shard(path: str) -> bool:
    """A `.json` file is settings, unless it is named like a split or a shard."""
    name = PurePosixPath(path).name.lower()
    if name.endswith(".json") and not (_JSON_SHARD.match(name) or _NUMBERED_SHARD.search(name)):
        return False
    return is_table(path)


def _has_stack_layout(root: Path) -> bool:
    return any(
        any((root / "data" / language.stack_folder).glob(pattern))
        for language in LANGUAGES.values()
        for pattern in ("[!.]*.parquet", "data.json")
    )


def _says_it_is_a_dataset(root: Path) -> bool:
    card = text_or_nothing(root / "README.md")
    front_matter = card.partition("\n---")[0] if card.startswith("---") else ""
    has_metadata = any((root / name).exists() for name in METADATA_FILES)
    is_cached = root.parent.parent.name.startswith("datasets--")
    return has_metadata or is_cached or bool(_CARD_KEY.search(front_matter))


def _visible_files(root: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[str]:
    visited = {os.path.realpath(parent) for parent in root.parents}
    for folder, subfolders, files in os.walk(root, onerror=on_error, followlinks=True):
        if (target := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(target)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        relative = Path(folder).relative_to(root)
        yield from ((relative / name).as_posix() for name in files if not name.startswith("."))
