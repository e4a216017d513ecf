"""How tokens are shown: white space visible, categories in the thesis's colours."""

from collections.abc import Iterator

MARKS = {" ": "·", "\t": "→", "\n": "↵"}
CATEGORIES = {
    "user_defined": "User-defined",
    "language_defined": "Language-defined",
    "common_structure": "Common structure",
    "punctuation": "Punctuation",
}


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
