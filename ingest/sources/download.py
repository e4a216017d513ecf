"""A data set in a local folder, such as a download of The Stack."""

from pathlib import Path

from ingest.failures import is_lfs_pointer
from ingest.languages import Language
from ingest.sources.base import printable, stamp_files
from ingest.sources.dataset import DatasetSource
from ingest.sources.layouts import current_snapshot, dataset_files
from ingest.sources.table import local_table
from ingest.tables import ColumnRoles, SourceTable


class DownloadSource(DatasetSource):
    def __init__(self, folder: Path, columns: ColumnRoles) -> None:
        self.name = printable(folder)
        self._root, self._columns = current_snapshot(folder), columns
        self._check_one_shard()

    def stamp(self, language: Language) -> str:
        return stamp_files(self._root / shard for shard in self._shards().of(language))

    def _listing(self) -> list[str]:
        return dataset_files(self._root)

    def _table(self, shard: str) -> SourceTable:
        return local_table(self._root / shard, self._columns)

    def _check_one_shard(self) -> None:
        """Take one that is there: Git LFS may have fetched a single language's."""
        shards = self._shards().of_any_language()

        def has_rows(shard: str) -> bool:
            file = self._root / shard
            return not is_lfs_pointer(file) and bool(self._table(shard).header)

        self._table(next(filter(has_rows, shards), shards[0])).check()
