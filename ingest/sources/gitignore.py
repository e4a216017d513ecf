"""The ignore rules in force in a folder, read without git: an unpacked archive has them too."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from ingest.sources.base import RawFile
from ingest.sources.file import read_file


@dataclass(frozen=True)
class IgnoreRules:
    # Innermost first: the length of a folder's path, and the patterns that hold below it.
    levels: tuple[tuple[int, GitIgnoreSpec], ...] = ()

    @classmethod
    def above(cls, folder: Path) -> Self:
        """The rules of the enclosing repository, unless they ignore the folder itself."""
        lineage = [folder, *folder.parents]
        top = next((up for up, each in enumerate(lineage) if (each / ".git").exists()), 0)
        rules = cls()
        for up in range(top, 0, -1):
            rules = rules.inside(lineage[up])
            if rules.ignore(lineage[up - 1], is_folder=True):
                return cls()
        return rules

    def inside(self, folder: Path) -> Self:
        """These rules and the folder's own. A nested repository starts afresh."""
        levels, names = self.levels, [".gitignore"]
        if (folder / ".git").exists():
            levels, names = (), [".git/info/exclude", ".gitignore"]
        for name in names:
            if isinstance(file := read_file(folder / name, name), RawFile):
                levels = ((len(folder.as_posix().rstrip("/")) + 1, _parse(file.text)), *levels)
        return type(self)(levels)

    def ignore(self, path: Path, is_folder: bool) -> bool:
        text = path.as_posix() + "/" * is_folder
        verdicts = (patterns.check_file(text[start:]).include for start, patterns in self.levels)
        return next((verdict for verdict in verdicts if verdict is not None), False)


def _parse(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines()))


def _is_pattern(line: str) -> bool:
    """git passes over a malformed line, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
