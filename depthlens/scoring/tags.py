"""`--tag NAME=GLOB`. Queries match the stored patterns, so tagging needs no new inference."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ingest.tags import path_pattern
from warehouse import schemas
from warehouse.parts import Label
from warehouse.preparing import prepare
from warehouse.runs import StoredRun

type Patterns = dict[str, list[dict[str, Any]]]  # Rows of `tag_patterns`, by tag.


def tag_patterns(tags: Iterable[tuple[str, str]]) -> Patterns:
    patterns: Patterns = defaultdict(list)
    for tag, glob in tags:
        regex, applies = path_pattern(glob)
        place = len(patterns[tag])
        patterns[tag].append({"place": place, "glob": glob, "regex": regex, "applies": applies})
    return patterns


def stored_patterns(run: StoredRun) -> Patterns:
    return tag_patterns((row["tag"], row["glob"]) for row in run.rows(schemas.TAG_PATTERNS))


def store_tags(run: StoredRun, patterns: Patterns) -> None:
    """A tag that is given again gets its new globs, and the run's other tags stay."""
    stored = stored_patterns(run)
    for tag, rows in patterns.items():
        if stored.get(tag) != rows:
            prepare(run.warehouse)
            with run.stage("tags") as part:
                for row in rows:
                    part.append(schemas.TAG_PATTERNS, {"run": run.name, "tag": tag, **row})
                run.publish(part, Label(keys=(tag,)))
            run.remove_replaced("tags")
