"""Ask tree-sitter what spelling cannot tell: types, contextual keywords and angle brackets."""

import re
from collections.abc import Iterable
from functools import cache
from pkgutil import resolve_name

import tree_sitter

from ingest.languages import Language


@cache
def load_grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(resolve_name(language.grammar)())


def fixed_tokens(language: Language) -> set[str]:
    """The keywords and symbols that the grammar spells out."""
    grammar = load_grammar(language)
    return {
        grammar.node_kind_for_id(kind) or ""
        for kind in range(grammar.node_kind_count)
        if grammar.node_kind_is_visible(kind) and not grammar.node_kind_is_named(kind)
    }


def find_roles(
    source: bytes, language: Language, sections: Iterable[tuple[int, int]], start: int, stop: int
) -> dict[int, str]:
    """Map the first byte of each `type`, `keyword` and `bracket` in start..stop to that role.

    Each section of `source` is parsed on its own.
    """
    roles = {}
    for first, last in sections:
        cursor = tree_sitter.QueryCursor(_query(language))
        cursor.set_byte_range(max(start - first, 0), stop - first)
        captures = cursor.captures(parse_section(source[first:last], language))
        for role, nodes in sorted(captures.items()):
            roles.update({first + node.start_byte: role for node in nodes})
    return roles


def parse_section(source: bytes, language: Language) -> tree_sitter.Node:
    parser = tree_sitter.Parser(load_grammar(language))
    return parser.parse(_without_macros(source, language)).root_node


def _without_macros(source: bytes, language: Language) -> bytes:
    """Blank out the macros that would mislead the grammar. Every other byte keeps its place."""
    if not language.macros:
        return source
    blanked = bytearray(source)
    for found in re.finditer(language.macros.encode(), source):
        blanked[found.start("macro") : found.end("macro")] = b" " * len(found["macro"])
    return bytes(blanked)


@cache
def _query(language: Language) -> tree_sitter.Query:
    words = sorted(token for token in fixed_tokens(language) if token.isidentifier())
    keywords = " ".join(f'"{word}"' for word in words if len(word) > 1)
    return tree_sitter.Query(load_grammar(language), f"{language.query} [{keywords}] @keyword")
