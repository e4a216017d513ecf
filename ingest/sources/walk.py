"""Find a language's files in a folder, without what is installed, ignored or linked into it."""

import os
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ingest import IngestError
from ingest.languages import Language
from ingest.sources.base import Skipped, printable
from ingest.sources.gitignore import IgnoreRules

_VERSION_CONTROL = {".git", ".hg", ".svn"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
# Of Jupyter, its language server, VS Code's Local History and Syncthing.
_AUTOSAVE_FOLDERS = {".ipynb_checkpoints", ".virtual_documents", ".history", ".stversions"}
_EMACS_LOCK = ".#"


class Found(NamedTuple):
    location: Path
    path: str  # within the source
    clone: str | None


@dataclass(frozen=True)
class _Folder:
    location: Path
    prefix: str  # of the paths in it
    rules: IgnoreRules  # from above it until it is opened, then with its own
    home: Path  # the root, or the target of the link at the top that led here
    clone: str | None = None  # the outermost repository below the root that it is in


class Walk:
    """The files in a fixed order. A folder that is left out is reported as a whole.

    With `spare_private`, what git ignores and what links bring in from elsewhere is left out.
    """

    def __init__(self, root: Path, language: Language, spare_private: bool) -> None:
        self.files: list[Found] = []
        self.skipped: list[Skipped] = []
        self.clones: set[str] = set()
        self._root, self._language, self._spare_private = root, language, spare_private
        self._visited = set(root.parents)
        self._pending = deque([_Folder(root, "", IgnoreRules.above(root), root)])
        while self._pending:
            self._visit(self._pending.pop())

    def _visit(self, folder: _Folder) -> None:
        try:
            entries = sorted(os.scandir(folder.location), key=lambda entry: entry.name)
            names = {entry.name for entry in entries}
            reason = self._reason_to_leave(folder.location, names)
            rules = folder.rules.inside(folder.location)
        except OSError as error:
            if not folder.prefix:
                raise IngestError(
                    f"Cannot read {printable(self._root)}: {error.strerror}."
                ) from error
            reason = f"unreadable: {error.strerror}"
        if reason:
            self.skipped.append(Skipped(folder.prefix, reason, count=0))
            return
        clone = folder.clone
        if folder.prefix and not clone and ".git" in names:
            clone = folder.prefix.removesuffix("/")
            self.clones.add(clone)
        opened = replace(folder, rules=rules, clone=clone)
        for entry in entries:
            if entry.name not in _VERSION_CONTROL:
                self._take(entry, opened)

    def _take(self, entry: os.DirEntry[str], folder: _Folder) -> None:
        is_folder = _is_folder(entry)
        if not is_folder and not self._language.has_extension(entry.name):
            return
        location = folder.location / entry.name
        path = folder.prefix + printable(entry.name) + "/" * is_folder
        target = Path(os.path.realpath(location)) if entry.is_symlink() else None
        if reason := self._reason_to_pass(location, is_folder, target, folder):
            self.skipped.append(Skipped(path, reason, count=0 if is_folder else 1))
        elif not is_folder:
            self.files.append(Found(location, path, folder.clone))
        elif target:  # last, so that a folder is known by its own name
            home = folder.home if folder.prefix else target
            self._pending.appendleft(replace(folder, location=location, prefix=path, home=home))
        else:
            self._pending.append(replace(folder, location=location, prefix=path))

    def _reason_to_pass(
        self, location: Path, is_folder: bool, target: Path | None, folder: _Folder
    ) -> str | None:
        if location.name in _AUTOSAVE_FOLDERS or location.name.startswith(_EMACS_LOCK):
            return "autosave"
        if not self._spare_private:
            return None
        if folder.rules.ignore(location, is_folder):
            return "git-ignored"
        leads_out = target and not any(map(target.is_relative_to, (self._root, folder.home)))
        # A link anywhere else came with someone's code, and may lead to the user's own files.
        is_users_own = not folder.prefix and not folder.rules.in_repository
        return "link out of the source" if leads_out and not is_users_own else None

    def _reason_to_leave(self, folder: Path, names: set[str]) -> str | None:
        target = folder.resolve()
        if target in self._visited:
            return "link to a folder already covered"
        self._visited.add(target)
        if folder == self._root:
            return None
        if folder.name == "node_modules":
            return "installed packages"
        if names & _ENVIRONMENT_MARKS:
            return "virtual environment"
        return None


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
