"""Merges small parts of results, so that a job that publishes for a week leaves few files."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from warehouse.contents import Share
from warehouse.preparing import prepare
from warehouse.runs import StoredRun
from warehouse.schemas import FILE_KINDS
from warehouse.shelves import copy_rows
from warehouse.upgrades import FORMAT

# Parts of like size are merged once there are this many, so each row is rewritten a few times.
MERGED_AT = 8
SIZE_CLASSES = [256 << 10, 2 << 20, 12 << 20]  # Larger parts stay as they are.
# A damaged part is lost whole, so merged ones are kept modest.
MERGED_BYTES = 96 << 20


def merge_small_parts(run: StoredRun, kind: str, language: str) -> None:
    """What this replaces stays until the next merge, since queries may still be reading it."""
    if not any(_due(_mergeable(run, kind, language))):
        return
    run.remove_replaced(kind)
    while group := next(_due(_mergeable(run, kind, language)), None):
        _merge(run, kind, group)


def compact(run: StoredRun) -> None:
    """Rewrite every part that is small, of an older format, or partly repeated by another."""
    run.require_intact()
    prepare(run.warehouse)
    run.write_receipts()
    for kind in FILE_KINDS:
        _compact_kind(run, kind)


def _compact_kind(run: StoredRun, kind: str) -> None:
    for language in {share.part.label.language for share in run.contents()[kind].shares}:
        shares = _mergeable(run, kind, language)
        for group in _groups([share for share in shares if _is_small(share) or _is_slow(share)]):
            if len(group) > 1 or _is_slow(group[0]):
                _merge(run, kind, group)
    run.remove_replaced(kind)


def has_slow_parts(run: StoredRun, kind: str = "scores") -> bool:
    return any(map(_is_slow, run.contents()[kind].shares))


def _mergeable(run: StoredRun, kind: str, language: str) -> list[Share]:
    """A part whose files wait for their draw is left alone, as a merge would drop them."""
    contents = run.contents()
    drawn = contents["draws"].keys(language)
    return [share for share in contents[kind].of(language) if share.part.keys <= drawn]


def _is_small(share: Share) -> bool:
    return share.part.bytes < SIZE_CLASSES[-1]


def _is_slow(share: Share) -> bool:
    """Queries have to compute its sums."""
    return share.part.version < FORMAT or bool(share.left_out)


def _due(shares: list[Share]) -> Iterator[list[Share]]:
    by_size = defaultdict(list)
    for share in filter(_is_small, shares):
        by_size[bisect_right(SIZE_CLASSES, share.part.bytes)].append(share)
    for alike in by_size.values():
        yield from (group for group in _groups(alike) if len(group) >= MERGED_AT)


def _groups(shares: list[Share]) -> Iterator[list[Share]]:
    """Each of one topic, and of modest size."""
    group: list[Share] = []
    size = 0
    for share in sorted(shares, key=lambda share: share.part.label.variant):
        is_other = group and share.part.label.topic != group[0].part.label.topic
        if is_other or (group and size + share.part.bytes > MERGED_BYTES):
            yield group
            group, size = [], 0
        group.append(share)
        size += share.part.bytes
    if group:
        yield group


def _merge(run: StoredRun, kind: str, shares: list[Share]) -> None:
    keys = tuple(*sorted(share.keys) for share in shares)
    with run.stage(kind) as part:
        copy_rows(shares, part)
        run.publish(part, replace(shares[0].part.label, keys=keys, identity=None))
