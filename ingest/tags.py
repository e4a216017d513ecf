"""Tags that the user gives to files by their paths."""

import re
from collections.abc import Iterable
from functools import cache

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from ingest import IngestError


def matching_tags(path: str, patterns: Iterable[tuple[str, str]]) -> list[str]:
    """The sorted names whose globs match the path.

    The globs of one name act like the lines of a .gitignore file: the last that matches decides,
    and one that starts with `!` takes the tag away.
    """
    verdicts = {}
    for name, glob in patterns:
        pattern = _compile(glob)
        if pattern.match_file(path):
            verdicts[name] = pattern.include
    return sorted(name for name, applies in verdicts.items() if applies)


@cache
def _compile(glob: str) -> GitIgnoreSpecPattern:
    problem = f"{glob!r} is not a pattern of paths. Write one such as 'tests/' or '*_test.go'."
    try:
        pattern = GitIgnoreSpecPattern(glob.removeprefix(".") if glob.startswith("./") else glob)
    except (ValueError, re.error) as error:
        raise IngestError(problem) from error
    if pattern.include is None:  # empty, or a comment
        raise IngestError(problem)
    return pattern
