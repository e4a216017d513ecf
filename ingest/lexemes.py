"""Cut a file into lexemes: words, numbers, strings, comments, symbols and runs of white space."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from ingest.docstrings import scan_with_docstrings
from ingest.grammar import fixed_tokens
from ingest.languages import Language
from ingest.scanner import Kind, scan

# On some broken code tree-sitter's time and memory grow with the square of its input (32 kB of
# `a<a<...` take 2 GB as Java), so it never gets more than this at once.
SECTION_BYTES = 8192

_NUMBER = r"""
    0[xX] (?: [pP][+-] | [\w.'](?<!\.(?![\da-fA-FpP])) )*
  | (?: \d (?:[\d_]|'\d)* (?:\.(?![.\w])|\.\d[\d_]*+)? | \.\d[\d_]*+ ) (?:[eE][+-]?\d++)?
    (?: (?:[bBoO][\d_]+ | [dDfFijJlLnuU]{1,3}\d*+ | [iu]size) \b )?"""
_LONGEST_PREFIX = 3  # u8R"(...)"


@dataclass(frozen=True)
class Lexemes:
    texts: list[str]  # they join to the file
    offsets: np.ndarray  # n + 1 byte offsets
    quoted: dict[int, Kind]  # by index, those that the scanner found

    def sections(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Yield the byte ranges to parse for bytes start..stop. Cuts depend on the file alone."""
        first = 0
        while self.offsets[first] < stop:
            limit = self.offsets[first] + SECTION_BYTES
            last = int(np.searchsorted(self.offsets, limit, "right")) - 1
            if last == first:
                first += 1  # one huge lexeme, about which a tree has nothing to say
                continue
            if last < len(self.texts):
                last -= _best_cut(self.texts[last : (first + last) // 2 : -1])
            if self.offsets[last] > start:
                yield int(self.offsets[first]), int(self.offsets[last])
            first = last


def _best_cut(texts: list[str]) -> int:
    """The index of the first of the cheapest runs of white space, or else 0."""
    spaces = {text: _cost_of_cut(text) for text in set(texts) if text.isspace()}
    least = min(spaces.values(), default=None)
    return min((texts.index(text) for text, cost in spaces.items() if cost == least), default=0)


def _cost_of_cut(space: str) -> tuple[int, int]:
    """Definitions tend to start after an empty line, and the outer ones are least indented."""
    return -min(space.count("\n"), 2), len(space.rpartition("\n")[2])


def split_lexemes(content: str, language: Language, cleaned: bool = False) -> Lexemes:
    split = _pattern(language).findall
    keywords = language.keywords.split()
    texts: list[str] = []
    quoted: dict[int, Kind] = {}
    position = 0
    find_spans = scan if cleaned else scan_with_docstrings
    for kind, start, end, _ in find_spans(content, language.lexicon):
        texts += split(content, position, start)
        takes_prefix = kind != "comment" and start > position and content[start] in "\"'#"
        prefix = texts[-1] if takes_prefix else ""
        if prefix.isidentifier() and len(prefix) <= _LONGEST_PREFIX and prefix not in keywords:
            start -= len(texts.pop())
        quoted[len(texts)] = kind
        texts.append(content[start:end])
        position = end
    texts += split(content, position)
    spellings = texts if content.isascii() else map(str.encode, texts)
    offsets = np.cumsum(np.fromiter(chain([0], map(len, spellings)), np.int64, len(texts) + 1))
    return Lexemes(texts, offsets, quoted)


@cache
def _pattern(language: Language) -> re.Pattern[str]:
    symbols = fixed_tokens(language) | set(language.operators.split())
    operators = [symbol for symbol in symbols if re.fullmatch(r"[-+*/%=<>!&|^~?:.#]{2,}", symbol)]
    longest_first = "|".join(map(re.escape, sorted(operators, key=len, reverse=True)))
    return re.compile(rf"\s+|{language.lexicon.word}|[(),;]|(?x:{_NUMBER})|{longest_first}|.")
