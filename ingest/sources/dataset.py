"""A data set of many shards, read in seeded order up to a budget."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from ingest import IngestError
from ingest.languages import LANGUAGES, Language
from ingest.sources.base import RawFile, Skipped, Source, printable, seeded_hash
from ingest.sources.rows import RowReader, names_language
from ingest.sources.stream import Piece, pieces

# Reading ends with the piece in which either is reached. Neither depends on the size of the draw,
# so that a larger draw keeps the files of a smaller one.
BUDGET_FILES = 20_000
BUDGET_CHARACTERS = 2_000_000_000  # of all rows looked at, whatever their language

# The first format that a data set has is read: a stray .json beside Parquet shards is no shard.
_FORMATS = ((".parquet",), (".jsonl", ".jsonl.gz", ".json.gz"), (".json",))
_METADATA = ("dataset_info.json", "dataset_infos.json")


class DatasetSource(Source):
    def __init__(self, name: str) -> None:
        self.name = name
        self._reader = RowReader(name)

    @abstractmethod
    def _listing(self) -> list[str]:
        """The relative path of each file."""

    @abstractmethod
    def _address(self, shard: str) -> str:
        """Where `datasets` finds the shard."""

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        files = characters = 0
        shards = sorted(self._shards(language), key=lambda shard: seeded_hash(seed, "shard", shard))
        streams = (pieces(shard, self._address(shard), seed) for shard in shards)
        for place, rows in _in_turns(streams):
            if files >= BUDGET_FILES or characters >= BUDGET_CHARACTERS:
                yield Skipped("(other rows)", "not read: past the budget for a data set")
                return
            in_own_folder = _is_filed_under(place, language)
            for number, row in enumerate(rows, start=1):
                characters += len(self._reader.code(row))
                if in_own_folder or self._reader.holds(row, language):
                    files += 1
                    yield self._reader.file(row, f"{printable(place)}:{number}")

    def _shards(self, language: Language) -> list[str]:
        """The language's folder, where the data set has one per language, or else everything."""
        listing = [path for path in self._listing() if not path.endswith(_METADATA)]
        by_format = ([path for path in listing if path.endswith(ends)] for ends in _FORMATS)
        shards = next(filter(None, by_format), None)
        if not shards:
            raise IngestError(f"{self.name} has no Parquet or JSON files. Choose another source.")
        if own := [shard for shard in shards if _is_filed_under(shard, language)]:
            return own
        languages = LANGUAGES.values()
        if any(_is_filed_under(shard, other) for shard in shards for other in languages):
            return []
        return shards


def _is_filed_under(shard: str, language: Language) -> bool:
    return any(names_language(folder, language) for folder in PurePosixPath(shard).parent.parts)


def _in_turns(shards: Iterable[Iterator[Piece]]) -> Iterator[Piece]:
    """One piece of each shard, then a second of each, so that a budget covers many shards."""
    waiting = deque(shards)
    while waiting:
        shard = waiting.popleft()
        if piece := next(shard, None):
            yield piece
            waiting.append(shard)
