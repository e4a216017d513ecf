"""A data set in a local folder, such as a download of The Stack."""

from pathlib import Path

from ingest.languages import LANGUAGES, Language
from ingest.sources.base import printable, stamp_files
from ingest.sources.dataset import DatasetSource


class DownloadSource(DatasetSource):
    def __init__(self, root: Path) -> None:
        super().__init__(printable(root))
        self._root = root

    def stamp(self, language: Language) -> str:
        return stamp_files(self._root / shard for shard in self._shards(language))

    def _listing(self) -> list[str]:
        return _local_shards(self._root)

    def _address(self, shard: str) -> str:
        return str(self._root / shard)


def is_dataset(folder: Path) -> bool:
    return bool(_local_shards(folder))


def _local_shards(root: Path) -> list[str]:
    """The shards of a folder in The Stack's shape, or of one that holds only shards."""
    shards = [
        shard
        for language in LANGUAGES.values()
        for pattern in ("[!.]*.parquet", "data.json")
        for shard in (root / "data" / language.stack_folder).glob(pattern)
    ]
    if not shards and all(path.suffix in (".parquet", ".jsonl") for path in root.glob("[!.]*")):
        shards = list(root.glob("[!.]*"))
    return sorted(shard.relative_to(root).as_posix() for shard in shards)
