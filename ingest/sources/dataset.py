"""A data set of many shards, read in seeded order up to a budget."""

from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, printable, seeded_hash
from ingest.sources.rows import RowSource, counted_rows, row_as_file
from ingest.sources.shards import Shards, filed_languages
from ingest.tables import SourceRow, SourceTable

# Reading ends with the piece in which either is reached. Neither depends on the size of the draw,
# so that a larger draw keeps the files of a smaller one.
BUDGET_FILES = 20_000
BUDGET_CHARACTERS = 2_000_000_000  # of all rows looked at, whatever their language

type Piece = tuple[
    str, Iterator[SourceRow]
]  # the name and rows of a row group, or of a shard without any


class DatasetSource(RowSource):
    @abstractmethod
    def _listing(self) -> list[str]:
        """The relative path of each file."""

    @abstractmethod
    def _table(self, shard: str) -> SourceTable:
        """The table at one of those paths."""

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        shards = self._shards()
        order = sorted(shards.of(language), key=lambda shard: seeded_hash(seed, "shard", shard))
        files = characters = 0
        foreign: Counter[str] = Counter()
        for piece, rows in _in_turns(self._pieces(shard, seed) for shard in order):
            if files >= BUDGET_FILES or characters >= BUDGET_CHARACTERS:
                yield Skipped("(other rows)", "not read: past the budget for a data set", count=0)
                break
            in_own_folder = language in filed_languages(piece)
            for number, row in enumerate(rows, start=1):
                characters += len(row.code)
                if in_own_folder or self._holds(row, language):
                    files += 1
                    yield row_as_file(row, f"{printable(piece)}:{number}")
                else:
                    foreign[row.foreign_reason()] += 1
        yield from counted_rows(foreign)
        for table, reason in shards.passed_over(language).items():
            yield Skipped(printable(table), reason, count=0)

    def read_all(self, language: Language) -> Iterator[RawFile | Skipped]:
        shards = self._shards()
        for shard in (*shards.of(language), *shards.passed_over(language)):
            in_own_folder = language in filed_languages(shard)
            for row in self._table(shard).rows():
                if in_own_folder or row.may_be_in(language):
                    yield row_as_file(row, f"{printable(shard)}:{row.number}")

    def _shards(self) -> Shards:
        return Shards(self._listing(), self.name)

    def _pieces(self, shard: str, seed: int) -> Iterator[Piece]:
        """The shard's pieces in seeded order. It is opened when the first is asked for."""
        table = self._table(shard)
        indices = {f"{shard}#{index}": index for index in range(table.count_pieces())}
        for name in sorted(indices, key=lambda name: seeded_hash(seed, "piece", name)):
            yield name, table.rows(indices[name])


def _in_turns(shards: Iterable[Iterator[Piece]]) -> Iterator[Piece]:
    """One piece of each shard, then a second of each, so that a budget covers many shards."""
    waiting = deque(shards)
    while waiting:
        shard = waiting.popleft()
        if piece := next(shard, None):
            yield piece
            waiting.append(shard)
