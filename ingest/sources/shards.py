"""Which files of a data set hold its rows, and which of those hold a language's."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ingest import IngestError
from ingest.languages import LANGUAGES, Language
from ingest.tables import FORMAT_NAMES, FORMATS, format_of

METADATA_FILES = ("dataset_dict.json", "dataset_info.json", "dataset_infos.json")
# `Dataset.map` leaves its results, which are other rows, beside the saved ones.
_BY_PRODUCTS = re.compile(r"state\.json|cache-[0-9a-f]{16}\w*\.arrow")


class Shards:
    """The tables in the first format that the data set has."""

    def __init__(self, listing: Iterable[str], dataset: str) -> None:
        tables = {path: format_of(path) for path in listing if is_table(path)}
        if not tables:
            raise IngestError(
                f"{dataset} is a data set with no {FORMAT_NAMES} files, and its loading script is "
                "never run. Unpack its archives, or save it with `save_to_disk`, and give that "
                "folder."
            )
        preferred = next(suffixes for suffixes in FORMATS if suffixes in tables.values())
        self._shards = [path for path, suffixes in tables.items() if suffixes == preferred]
        self._others = [
            path
            for path, suffixes in tables.items()
            if suffixes not in (preferred, (".json",))  # a stray .json is settings, not rows
        ]

    def of(self, language: Language) -> list[str]:
        return _for_language(self._shards, language)

    def of_any_language(self) -> list[str]:
        return list(filter(_is_filed, self._shards)) or self._shards

    def in_other_formats(self, language: Language) -> list[str]:
        return _for_language(self._others, language)


def is_table(path: str) -> bool:
    name = PurePosixPath(path).name
    return bool(format_of(name)) and name not in METADATA_FILES and not _BY_PRODUCTS.fullmatch(name)


def is_filed_under(shard: str, language: Language) -> bool:
    """Whether it is in a folder such as `data/c++`, or `lang=cpp` as Spark and DuckDB write."""
    folders = PurePosixPath(shard).parent.parts
    return any(language.is_named(folder.rpartition("=")[2]) for folder in folders)


def _for_language(shards: list[str], language: Language) -> list[str]:
    """The language's folder, where there is one per language, or else everything."""
    if own := [shard for shard in shards if is_filed_under(shard, language)]:
        return own
    return [] if any(map(_is_filed, shards)) else shards


def _is_filed(shard: str) -> bool:
    return any(is_filed_under(shard, language) for language in LANGUAGES.values())
