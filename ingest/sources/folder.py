"""A folder of source files, which may be a folder of clones."""

from collections.abc import Iterator
from pathlib import Path

from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, Source, printable, stamp_files
from ingest.sources.file import read_file
from ingest.sources.walk import Walk


class FolderSource(Source):
    def __init__(
        self, root: Path, *, find_repositories: bool = False, all_committed: bool = False
    ) -> None:
        """`all_committed` says that it is a fresh clone, in which git ignores nothing."""
        self._root = root
        self._find_repositories, self._all_committed = find_repositories, all_committed
        self.name = printable(root)

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        walk = Walk(self._root, language, self._all_committed)
        # Within one repository, only files can be the units of an interval.
        names_clones = self._find_repositories and len(walk.clones) > 1
        yield from walk.skipped
        for file in walk.files:
            yield read_file(file.location, file.path, file.clone if names_clones else None)

    def stamp(self, language: Language) -> str:
        walk = Walk(self._root, language, self._all_committed)
        return stamp_files(file.location for file in walk.files)
