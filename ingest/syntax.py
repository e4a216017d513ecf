"""Give each of a model's tokens the syntax class and category of the lexeme that it is part of."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from ingest.grammar import find_roles
from ingest.languages import LANGUAGES, Language
from ingest.lexemes import Lexemes, split_lexemes

_PUNCTUATION = frozenset([*"()[]{},;.:@#\\", "::", "..."])
_MEMBER_ACCESS = frozenset([".", "?."])
# A token of quoted text that is white space, or a quote with no word after it.
_ONLY_DELIMITS = re.compile(rb"""\s*+(?:["'`][^\w\x80-\xff]*+)?""")
_KEPT_ANSWERS = 2**14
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
    span = range(wanted[0], wanted[-1] + 1) if len(wanted) else range(0)
    places = wanted - span.start
    syntax, category = _classify_lexemes(source, language, lexemes, span, places)
    for at in np.flatnonzero(np.isin(wanted, [*lexemes.quoted])).tolist():
        text = source[offsets[start + at] : offsets[start + at + 1]]
        if syntax[at] in ("string", "comment") and _ONLY_DELIMITS.fullmatch(text):
            category[at] = "punctuation"
    earlier = _earlier_occurrences(lexemes.texts, span)[places]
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
    counts = Counter(*language.keywords.split() for language in six)
    return frozenset(word for word, count in counts.items() if 2 * count > len(six))


def _anchors(source: bytes, offsets: np.ndarray) -> np.ndarray:
    """Each token's first byte that is not white space, or else its first byte."""
    visible = np.append(np.flatnonzero(np.frombuffer(source, np.uint8) > ord(" ")), len(source))
    first_visible = visible[np.searchsorted(visible, offsets[:-1])]
    anchors = np.where(first_visible < offsets[1:], first_visible, offsets[:-1])
    return np.minimum(anchors, len(source) - 1)  # an empty token at the very end


def _earlier_occurrences(texts: list[str], span: range) -> np.ndarray:
    """For each index of `span`, the latest one before it with equal text, or -1."""
    latest = dict(zip(texts, range(span.start), strict=False))
    earlier = []
    for index, text in enumerate(texts[span.start : span.stop], span.start):
        earlier.append(latest.get(text, -1))
        latest[text] = index
    return np.array(earlier, np.int64)


def _classify_lexemes(
    source: bytes, language: Language, lexemes: Lexemes, span: range, places: np.ndarray
) -> tuple[list[str], list[str]]:
    """The syntax class and the category of the lexemes at these places in `span`."""
    if not span:
        return [], []
    *starts, stop = lexemes.offsets[span.start : span.stop + 1].tolist()
    roles = find_roles(source, language, lexemes.sections(starts[0], stop), starts[0], stop)
    texts = lexemes.texts[span.start : span.stop]
    before = [lexemes.texts[span.start - 1] if span.start else "", *texts[:-1]]
    quoted = {i - span.start: kind for i, kind in lexemes.quoted.items() if i in span}
    for place in quoted:
        texts[place] = " "  # A long text would stay in the cache.
    are_members = map(_MEMBER_ACCESS.__contains__, before)
    classes = [*map(_classifier(language), texts, map(roles.get, starts), are_members, strict=True)]
    for place, kind in quoted.items():
        classes[place] = _SYNTAX_OF_SCANNED[kind], "user_defined"
    syntax, category = zip(*map(classes.__getitem__, places.tolist()), strict=True)
    return list(syntax), list(category)


@cache
def _classifier(language: Language) -> Callable[[str, str | None, bool], tuple[str, str]]:
    """For a lexeme that is not quoted. Most come again and again, so its answers are kept."""
    known = _known_words(language)

    @lru_cache(maxsize=_KEPT_ANSWERS)
    def class_of(text: str, role: str | None, is_member: bool) -> tuple[str, str]:
        if text in known and (role or not is_member):
            return known[text]
        return _classify_by_shape(text, role, language)

    return class_of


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
