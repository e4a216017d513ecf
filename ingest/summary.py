"""One sentence on what became of the files that a draw saw."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ingest.sources.base import Skipped


def summarise(drawn: int, earlier: int, skipped: Sequence[Skipped]) -> str:
    files = [(entry.reason, entry.count) for entry in skipped if entry.count]
    unread = [(entry.reason, 1) for entry in skipped if not entry.count]
    left_out = sum(count for _, count in files)
    seen = drawn + earlier + left_out
    clauses = [f"Saw {seen:,} {'file' if seen == 1 else 'files'} and drew {drawn:,}"]
    if earlier:
        clauses[0] += f", beside {earlier:,} drawn before"
    if files:
        clauses.append(f"left out {_by_kind(files)}")
    if unread:
        clauses.append(f"passed over whole folders or tables, {_by_kind(unread)}")
    return "; ".join(clauses) + "."


def _by_kind(reasons: Iterable[tuple[str, int]]) -> str:
    """A reason is a kind and a detail. The detail is shown where all of its kind share it."""
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for reason, count in reasons:
        reason = re.sub(r"(?s)^duplicate of .*", "duplicate", reason)
        kinds[reason.partition(":")[0]][reason] += count
    totals = {
        next(iter(counts)) if len(counts) == 1 else kind: counts.total()
        for kind, counts in kinds.items()
    }
    return ", ".join(f'{count:,} as "{reason}"' for reason, count in Counter(totals).most_common())
