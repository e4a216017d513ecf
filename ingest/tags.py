"""Tags that the user gives to files by their paths."""

import re

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from ingest import IngestError


def path_pattern(glob: str) -> tuple[str, bool]:
    """A regular expression for a line such as .gitignore has, and whether it gives the tag.

    A glob that starts with `!` takes the tag away.
    """
    problem = f"{glob!r} is not a pattern of paths. Write one such as 'tests/' or '*_test.go'."
    try:
        pattern = GitIgnoreSpecPattern(glob.removeprefix(".") if glob.startswith("./") else glob)
    except (ValueError, re.error) as error:
        raise IngestError(problem) from error
    if pattern.regex is None or pattern.include is None:  # empty, or a comment
        raise IngestError(problem)
    return pattern.regex.pattern, pattern.include
