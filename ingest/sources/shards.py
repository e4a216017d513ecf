"""Which files of a data set hold its rows, and which of those hold a language's."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ingest import IngestError
from ingest.languages import Language, language_named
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
        self._other_formats = [
            path
            for path, suffixes in tables.items()
            if suffixes not in (preferred, (".json",))  # a stray .json is settings, not rows
        ]
        self._filed = [shard for shard in self._shards if filed_languages(shard)]

    def of(self, language: Language) -> list[str]:
        """The language's folder, where there is one per language, or else everything."""
        if not self._filed:
            return self._shards
        return [shard for shard in self._filed if language in filed_languages(shard)]

    def of_any_language(self) -> list[str]:
        return self._filed or self._shards

    def passed_over(self, language: Language) -> dict[str, str]:
        """The other tables that may have rows in the language, each with why it is no shard."""
        reasons = dict.fromkeys(self._shards if self._filed else (), "not in a language's folder")
        reasons |= dict.fromkeys(self._other_formats, "another format than the shards")
        read = set(self.of(language))
        return {
            path: reason
            for path, reason in reasons.items()
            if path not in read and language in (filed_languages(path) or [language])
        }


def is_table(path: str) -> bool:
    name = PurePosixPath(path).name
    return bool(format_of(name)) and name not in METADATA_FILES and not _BY_PRODUCTS.fullmatch(name)


def filed_languages(shard: str) -> list[Language]:
    """Those that its folders name, as `data/c++` does, or `lang=cpp` from Spark and DuckDB."""
    names = (folder.rpartition("=")[2] for folder in PurePosixPath(shard).parent.parts)
    return [language for language in map(language_named, names) if language]
