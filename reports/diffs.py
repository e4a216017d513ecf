"""How a completion differs from the true text, line by line and then word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate, chain, repeat
from typing import NamedTuple

WORDS = re.compile(r"\w+|\s+|.", re.DOTALL)


class DiffLine(NamedTuple):
    side: str  # `before` the unit, in `both` texts, or only in the `file` or the `model`'s.
    pieces: list[tuple[str, str]]  # Each with its role: `before`, `same` or `changed`.


def diff_lines(before: str, expected: str, generated: str) -> list[DiffLine]:
    """Like the measures, it ignores white space at the ends of lines.

    The last line of `before` is the beginning of both texts' first.
    """
    *earlier, opening = before.split("\n")
    true, ours = expected.split("\n"), generated.split("\n")
    lines = [DiffLine("before", [(line, "before")]) for line in earlier]
    matcher = SequenceMatcher(None, _stripped(true), _stripped(ours), autojunk=False)

    def add(side: str, own: list[str], numbers: range, counterparts: list[str]) -> None:
        for number, other in zip(numbers, chain(counterparts, repeat("")), strict=False):
            begun = [(opening, "before")] if number == 0 else []
            lines.append(DiffLine(side, [*begun, *_pieces(own[number], other)]))

    for change, true_start, true_stop, start, stop in matcher.get_opcodes():
        side = "both" if change == "equal" else "file"
        add(side, true, range(true_start, true_stop), ours[start:stop])
        if change != "equal":
            add("model", ours, range(start, stop), true[true_start:true_stop])
    return _dedented(lines)


def _dedented(lines: list[DiffLine]) -> list[DiffLine]:
    """Without the indentation that all have, so that fewer of them wrap."""
    texts = ["".join(text for text, _ in line.pieces) for line in lines]
    margin = min((len(text) - len(text.lstrip()) for text in texts if text.strip()), default=0)
    moved = []
    for side, pieces in lines:
        starts = accumulate((len(text) for text, _ in pieces), initial=0)
        cuts = (max(0, margin - start) for start in starts)
        kept = [(text[cut:], role) for (text, role), cut in zip(pieces, cuts, strict=False)]
        moved.append(DiffLine(side, kept))
    return moved


def _stripped(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines]


def _pieces(line: str, other: str) -> Iterator[tuple[str, str]]:
    words = WORDS.findall(line.strip())
    matcher = SequenceMatcher(None, words, WORDS.findall(other.strip()), autojunk=False)
    yield line[: len(line) - len(line.lstrip())], "same"
    for change, start, stop, *_ in matcher.get_opcodes():
        yield "".join(words[start:stop]), "same" if change == "equal" else "changed"
