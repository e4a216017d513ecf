"""A folder of source files, without what is installed or built in it."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from ingest import IngestError
from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, Source, has_extension, printable, stamp_files
from ingest.sources.file import read_file
from ingest.sources.gitignore import IgnoreRules

_VERSION_CONTROL = {".git", ".hg", ".svn"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


class FolderSource(Source):
    def __init__(self, root: Path) -> None:
        self._root = root
        self.name = printable(root)

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        for found in self._walk(language):
            yield found if isinstance(found, Skipped) else read_file(found, self._relative(found))

    def stamp(self, language: Language) -> str:
        return stamp_files(found for found in self._walk(language) if isinstance(found, Path))

    def _walk(self, language: Language) -> Iterator[Path | Skipped]:
        """The language's files, in a fixed order. A folder left out is reported as a whole."""
        pending = deque([(self._root, IgnoreRules.above(self._root))])
        visited = set(self._root.parents)
        while pending:
            folder, rules = pending.pop()
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
                reason = self._reason_to_leave(folder, entries, visited)
                rules = rules.inside(folder)
            except OSError as error:
                if folder == self._root:
                    raise IngestError(f"Cannot read {self.name}: {error.strerror}.") from error
                reason = f"unreadable: {error.strerror}"
            if reason:
                yield Skipped(self._relative(folder) + "/", reason)
                continue
            for entry in entries:
                is_folder = _is_folder(entry)
                if entry.name in _VERSION_CONTROL:
                    continue
                if not is_folder and not has_extension(entry.name, language):
                    continue
                path = folder / entry.name
                if rules.ignore(path, is_folder):
                    yield Skipped(self._relative(path) + "/" * is_folder, "git-ignored")
                elif not is_folder:
                    yield path
                elif entry.is_symlink():  # last, so that a folder is known by its own name
                    pending.appendleft((path, rules))
                else:
                    pending.append((path, rules))

    def _reason_to_leave(
        self, folder: Path, entries: list[os.DirEntry[str]], visited: set[Path]
    ) -> str | None:
        target = folder.resolve()
        if target in visited:
            return "link to a folder already covered"
        visited.add(target)
        if folder == self._root:
            return None
        if folder.name == "node_modules":
            return "installed packages"
        if any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
            return "virtual environment"
        return None

    def _relative(self, path: Path) -> str:
        return printable(path.relative_to(self._root).as_posix())


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
