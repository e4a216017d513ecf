"""The ignore rules in force in a folder, which an unpacked archive has too."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from ingest.sources.file import text_or_nothing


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
    personal: str = ""  # the user's own list, with which every repository starts
    in_repository: bool = False
    rules: tuple[_Rule, ...] = ()  # the last that matches decides

    @classmethod
    def above(cls, folder: Path) -> Self:
        """The enclosing repository's rules, unless they ignore the folder or all that is in it."""
        lineage = [folder, *folder.parents]
        top = next((up for up, each in enumerate(lineage) if is_repository(each)), 0)
        rules = outside = cls(text_or_nothing(_personal_list(folder)))
        for up in range(top, 0, -1):
            rules = rules.inside(lineage[up])
            if rules.ignore(lineage[up - 1], is_folder=True):
                return outside
        return outside if rules.ignore(folder / "any file", is_folder=False) else rules

    def inside(self, folder: Path) -> Self:
        """These rules and the folder's own. A nested repository starts afresh."""
        base = folder.as_posix().rstrip("/") + "/"
        own = text_or_nothing(folder / ".gitignore")
        if not is_repository(folder):
            return replace(self, rules=(*self.rules, *_parse(own, base)))
        lists = "\n".join([self.personal, text_or_nothing(folder / ".git/info/exclude"), own])
        return replace(self, in_repository=True, rules=tuple(_parse(lists, base)))

    def ignore(self, path: Path, is_folder: bool) -> bool:
        text = path.as_posix()
        matching = (rule for rule in reversed(self.rules) if rule.matches(text, is_folder))
        return next((rule.ignores for rule in matching), False)


def is_repository(folder: Path) -> bool:
    return (folder / ".git").exists()


def _personal_list(folder: Path) -> Path:
    """Where the user's global ignore list is. Only git can follow its settings' includes."""
    command = ["git", "-C", str(folder), "config", "--path", "core.excludesFile"]
    with contextlib.suppress(FileNotFoundError):  # git is not installed
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if answer.returncode == 0:
            return folder / os.fsdecode(answer.stdout).rstrip("\n")
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
    return Path(settings, "git", "ignore")


def _parse(text: str, base: str) -> Iterator[_Rule]:
    for line in text.splitlines():
        folders_only = line.rstrip(" ").endswith("/")
        with contextlib.suppress(ValueError, re.error):  # git passes over a malformed line too
            pattern = GitIgnoreSpecPattern(line.rstrip(" ")[:-1] if folders_only else line)
            if pattern.regex is not None:
                yield _Rule(base, pattern.regex, folders_only, bool(pattern.include))
