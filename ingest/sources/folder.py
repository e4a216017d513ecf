"""A folder of source files, which may be a folder of clones."""

from collections.abc import Iterator
from pathlib import Path

from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, Source, printable, stamp_files
from ingest.sources.file import read_file
from ingest.sources.walk import Walk


class FolderSource(Source):
    def __init__(self, root: Path, *, find_repositories: bool = False) -> None:
        self._root, self._find_repositories = root, find_repositories
        self.name = printable(root)

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        return self._read(Walk(self._root, language, spare_private=True))

    def read_all(self, language: Language) -> Iterator[RawFile | Skipped]:
        return self._read(Walk(self._root, language, spare_private=False))

    def stamp(self, language: Language) -> str:
        walk = Walk(self._root, language, spare_private=True)
        return stamp_files(file.location for file in walk.files)

    def _read(self, walk: Walk) -> Iterator[RawFile | Skipped]:
        # Within one repository, only files can be the units of an interval.
        names_clones = self._find_repositories and len(walk.clones) > 1
        yield from walk.skipped
        for file in walk.files:
            yield read_file(file.location, file.path, file.clone if names_clones else None)
