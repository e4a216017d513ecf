"""How tokens are shown: white space visible, characters whole, categories in colour."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

MARKS = {" ": "·", "\t": "→", "\n": "↵"}
CATEGORIES = {
    "user_defined": "User-defined",
    "language_defined": "Language-defined",
    "common_structure": "Common structure",
    "punctuation": "Punctuation",
}
# How the vocabulary spells a byte that is not a whole character.
_LOOSE_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])|<0x([0-9A-F]{2})>")


@dataclass(frozen=True)
class Piece:
    """A token among its neighbours. A tokenizer may split one character over several."""

    text: str  # The characters that begin in it, so the texts in a row give the code.
    label: str  # What to call it where it stands alone. … marks a part of a character.


def characters(token: str) -> Iterator[tuple[str, bool]]:
    """What to show for each character, and whether that is a stand-in."""
    for character in token:
        if character in MARKS:
            yield MARKS[character], True
        elif character.isprintable():
            yield character, False
        else:
            yield ascii(character)[1:-1], True


def visible(token: str) -> str:
    """For charts and widgets, where stand-ins cannot be dimmed."""
    return "".join(shown for shown, _ in characters(token))


def pieces(tokens: Iterable[str], sizes: Iterable[int]) -> list[Piece]:
    """Of consecutive tokens, with their lengths in bytes."""
    spellings = [_spelling(token, size) for token, size in zip(tokens, sizes, strict=True)]
    code = b"".join(spellings)

    def boundary(offset: int, step: int) -> int:
        while 0 < offset < len(code) and code[offset] & 0xC0 == 0x80:  # Inside a character.
            offset += step
        return offset

    found = []
    for start, stop in pairwise(accumulate(map(len, spellings), initial=0)):
        first, last = boundary(start, -1), boundary(stop, 1)
        text, label = (
            code[begin:last].decode(errors="backslashreplace")
            for begin in (boundary(start, 1), first)
        )
        found.append(Piece(text, label if (first, last) == (start, stop) else f"{label}…"))
    return found


def _spelling(token: str, size: int) -> bytes:
    """The size tells a loose byte from code that has those very letters."""
    if len(letters := token.encode()) == size:
        return letters
    return _LOOSE_BYTE.sub(lambda byte: bytes([int(byte[1] or byte[2], 16)]), letters)
