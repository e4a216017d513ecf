"""Give each of a model's tokens the syntax class and category of the lexeme that it is part of."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np

from ingest.grammar import find_roles
from ingest.languages import LANGUAGES, Language
from ingest.lexemes import Lexemes, split_lexemes

_PUNCTUATION = frozenset([*"()[]{},;.:@#\\", "::", "..."])
_MEMBER_ACCESS = (".", "?.")
_SYNTAX_OF_SCANNED = {
    "comment": "comment",
    "name": "identifier",
    "string": "string",
    "unclosed": "string",
}


@dataclass(frozen=True)
class TokenSyntax:
    """One entry per token."""

    syntax: list[str]
    category: list[str]
    lexeme_piece: np.ndarray  # 0 for a lexeme's first token, then 1, 2...
    lexeme_pieces: np.ndarray  # how many tokens the lexeme has, inside the range or not
    lexeme_last_seen: np.ndarray  # the token in which the same text last started, or -1


def classify(
    content: str,
    language: Language,
    offsets: np.ndarray,
    start: int,
    stop: int,
    cleaned: bool = False,
) -> TokenSyntax:
    """Describe tokens start..stop-1, given the n + 1 byte offsets of all n tokens of `content`.

    If it was `cleaned`, a string that has moved up into a removed docstring's place is no comment.
    """
    source = content.encode()
    lexemes = split_lexemes(content, language, cleaned)
    owners = np.searchsorted(lexemes.offsets, _anchors(source, offsets), "right") - 1
    wanted = owners[start:stop]
    # Owners never decrease, so the tokens of a lexeme are one run.
    first_tokens = np.searchsorted(owners, wanted, "left")
    indices: list[int] = wanted.tolist()
    classes = _classify_lexemes(source, language, lexemes, indices)
    syntax = [classes[index][0] for index in indices]
    category = [classes[index][1] for index in indices]
    for at, token in enumerate(range(start, stop)):
        text = source[offsets[token] : offsets[token + 1]]
        if syntax[at] in ("string", "comment") and _only_delimits(text):
            category[at] = "punctuation"
    earlier = _earlier_occurrences(lexemes.texts, indices)
    earlier_tokens = np.searchsorted(offsets, lexemes.offsets[earlier], "right") - 1
    return TokenSyntax(
        syntax=syntax,
        category=category,
        lexeme_piece=np.arange(start, stop) - first_tokens,
        lexeme_pieces=np.searchsorted(owners, wanted, "right") - first_tokens,
        lexeme_last_seen=np.where(earlier < 0, -1, earlier_tokens),
    )


@cache
def common_keywords() -> frozenset[str]:
    """The keywords that more than half of the thesis's six languages reserve."""
    six = [language for language in LANGUAGES.values() if language.default]
    counts = Counter(word for language in six for word in language.keywords.split())
    return frozenset(word for word, count in counts.items() if 2 * count > len(six))


def _anchors(source: bytes, offsets: np.ndarray) -> np.ndarray:
    """Each token's first byte that is not white space, or else its first byte."""
    visible = np.append(np.flatnonzero(np.frombuffer(source, np.uint8) > ord(" ")), len(source))
    first_visible = visible[np.searchsorted(visible, offsets[:-1])]
    anchors = np.where(first_visible < offsets[1:], first_visible, offsets[:-1])
    return np.minimum(anchors, len(source) - 1)  # an empty token at the very end


def _only_delimits(token: bytes) -> bool:
    """Whether a token of quoted text is white space, or a quote with no word after it."""
    return re.fullmatch(rb"""\s*+(?:["'`][^\w\x80-\xff]*+)?""", token) is not None


def _earlier_occurrences(texts: list[str], indices: list[int]) -> np.ndarray:
    """For each of the ascending `indices`, the latest index before it with equal text, or -1."""
    first, last = (indices[0], indices[-1] + 1) if indices else (0, 0)
    latest = dict(zip(texts, range(first), strict=False))
    earlier = {}
    for index in range(first, last):
        earlier[index] = latest.get(texts[index], -1)
        latest[texts[index]] = index
    return np.array([earlier[index] for index in indices], np.int64)


def _classify_lexemes(
    source: bytes, language: Language, lexemes: Lexemes, indices: list[int]
) -> dict[int, tuple[str, str]]:
    if not indices:
        return {}
    start, stop = int(lexemes.offsets[indices[0]]), int(lexemes.offsets[indices[-1] + 1])
    roles = find_roles(source, language, lexemes.sections(start, stop), start, stop)
    known = _known_words(language)
    classes = {}
    for index in set(indices):
        text, role = lexemes.texts[index], roles.get(int(lexemes.offsets[index]))
        is_member = index > 0 and lexemes.texts[index - 1] in _MEMBER_ACCESS
        if kind := lexemes.quoted.get(index):
            classes[index] = _SYNTAX_OF_SCANNED[kind], "user_defined"
        elif text in known and (role or not is_member):
            classes[index] = known[text]
        else:
            classes[index] = _classify_by_shape(text, role, language)
    return classes


@cache
def _known_words(language: Language) -> dict[str, tuple[str, str]]:
    """Words that have one class wherever they stand, even in a macro or in code that is broken."""
    known = dict.fromkeys(language.builtin_names.split(), ("identifier", "language_defined"))
    known |= dict.fromkeys(language.builtin_types.split(), ("type", "language_defined"))
    for word in language.keywords.split():
        known[word] = (
            "keyword",
            "common_structure" if word in common_keywords() else "language_defined",
        )
    return known


def _classify_by_shape(text: str, role: str | None, language: Language) -> tuple[str, str]:
    if text.isspace():
        return "whitespace", "punctuation"
    if text.removeprefix(".")[:1].isdecimal():
        return "number", "user_defined"
    if re.match(language.lexicon.word, text):
        if role == "keyword" or text[0] == "#":
            return "keyword", "language_defined"
        return "type" if role == "type" else "identifier", "user_defined"
    return "punctuation" if role == "bracket" or text in _PUNCTUATION else "operator", "punctuation"
