"""The ignore rules in force in a folder, read without git: an unpacked archive has them too."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from ingest.sources.base import RawFile
from ingest.sources.file import read_file


@dataclass(frozen=True)
class _Rule:
    base: str  # the folder that it was written in, with a final slash
    regex: re.Pattern[str]
    folders_only: bool
    ignores: bool

    def matches(self, path: str, is_folder: bool) -> bool:
        if self.folders_only and not is_folder:
            return False
        match = self.regex.search(path.removeprefix(self.base))
        # pathspec's one group marks a match through a parent, which the walk has already judged.
        return match is not None and match.lastgroup is None


@dataclass(frozen=True)
class IgnoreRules:
    rules: tuple[_Rule, ...] = ()  # the last that matches decides

    @classmethod
    def above(cls, folder: Path) -> Self:
        """The enclosing repository's rules, unless they ignore the folder or all that is in it."""
        lineage = [folder, *folder.parents]
        top = next((up for up, each in enumerate(lineage) if (each / ".git").exists()), 0)
        rules = cls()
        for up in range(top, 0, -1):
            rules = rules.inside(lineage[up])
            if rules.ignore(lineage[up - 1], is_folder=True):
                return cls()
        return cls() if rules.ignore(folder / "any file", is_folder=False) else rules

    def inside(self, folder: Path) -> Self:
        """These rules and the folder's own. A nested repository starts afresh."""
        rules, names = self.rules, [".gitignore"]
        if (folder / ".git").exists():
            rules, names = (), [".git/info/exclude", ".gitignore"]
        for name in names:
            if isinstance(file := read_file(folder / name, name), RawFile):
                rules += tuple(_parse(file.text, folder.as_posix().rstrip("/") + "/"))
        return type(self)(rules)

    def ignore(self, path: Path, is_folder: bool) -> bool:
        text = path.as_posix()
        matching = (rule for rule in reversed(self.rules) if rule.matches(text, is_folder))
        return next((rule.ignores for rule in matching), False)


def _parse(text: str, base: str) -> Iterator[_Rule]:
    for line in text.splitlines():
        folders_only = line.rstrip(" ").endswith("/")
        with contextlib.suppress(ValueError, re.error):  # git passes over a malformed line too
            pattern = GitIgnoreSpecPattern(line.rstrip(" ")[:-1] if folders_only else line)
            if pattern.regex is not None:
                yield _Rule(base, pattern.regex, folders_only, bool(pattern.include))
