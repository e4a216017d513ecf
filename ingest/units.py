"""Finds the lines, statements and blocks of a file that can be asked for as completions."""

import re
from collections.abc import Iterator

import numpy as np
from tree_sitter import Node

from ingest.grammar import parse_section
from ingest.languages import Language
from ingest.lexemes import split_lexemes

# Lines, unlike tokens, are the same for every model. Longer nodes are left out.
MOST_LINES = {"line": 1, "statement": 5, "block": 10}

# Node types. The grammars agree on few, but none of these means something else in another one.
BLOCKS = {"block", "compound_statement", "constructor_body", "lambda_literal", "statement_block"}
# Their children are statements too.
LISTS = {"statement_list", "switch_block_statement_group"}
LISTS |= {"case_statement", "switch_case", "switch_default"}
# These stand among statements, and are none.
NO_STATEMENT = re.compile(
    r"block|.*(label|_clause|_binding|_parameters)|preproc_.*|export_statement"
    r"|(function|class|decorated|struct|module|macro)_(definition|declaration)"
)
SCRIPTS = {"python", "julia", "javascript", "typescript"}  # A file is a list of statements.
# Julia has no node for a body. In these, it is whatever begins below the first line.
JULIA_BODIES = re.compile(
    r"(function|macro)_definition|(for|while|if|try|let|compound)_statement"
    r"|(elseif|else|catch|finally|do)_clause"
)


def find_units(
    kind: str, content: str, language: Language, offsets: np.ndarray, start: int, stop: int
) -> list[tuple[int, int, int]]:
    """(first token, tokens, lines) of each that begins in tokens start..stop-1, in order.

    `offsets` are the n + 1 byte offsets of all n tokens. A unit's tokens end with the one that
    ends its last line. Where a token holds both its beginning and earlier code or a line break,
    it is left out, since no context could end before it.
    """
    source = content.encode()
    found: dict[int, tuple[int, int, int]] = {}
    within = int(offsets[start]), int(offsets[stop])
    spans = _lines(source, *within) if kind == "line" else _nodes(kind, content, language, *within)
    for begin, end in spans:
        first = int(np.searchsorted(offsets, begin, "right")) - 1
        line_end = _line_end(source, end)
        lines = source.count(b"\n", begin, end) + 1
        is_clean = not (
            source[offsets[first] : begin].strip(b" \t") or source[end:line_end].strip()
        )
        if start <= first < stop and is_clean and lines <= MOST_LINES[kind]:
            after = min(int(np.searchsorted(offsets, line_end, "right")), len(offsets) - 1)
            found.setdefault(first, (first, after - first, lines))  # The outermost one.
    return sorted(found.values())


def _line_end(source: bytes, place: int) -> int:
    return end if (end := source.find(b"\n", place)) >= 0 else len(source)


def _lines(source: bytes, start: int, stop: int) -> Iterator[tuple[int, int]]:
    place = source.rfind(b"\n", 0, start) + 1
    while place < stop:
        end = _line_end(source, place)
        if text := source[place:end].lstrip():
            yield end - len(text), end
        place = end + 1


def _nodes(
    kind: str, content: str, language: Language, start: int, stop: int
) -> Iterator[tuple[int, int]]:
    """A long file is parsed in sections, and a node that reaches a cut may not be whole."""
    source = content.encode()
    for first, last in split_lexemes(content, language).sections(start, stop):
        section, is_last = source[first:last], not source[last:].strip()
        for begin, end in _spans(kind, parse_section(section, language), language):
            text = section[begin:end]
            if text.strip() and (is_last or section[end:].strip()):
                yield first + end - len(text.lstrip()), first + begin + len(text.rstrip())


def _spans(kind: str, root: Node, language: Language) -> Iterator[tuple[int, int]]:
    """Outer nodes first, and none with a syntax error."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.named_children)
        body = _body(node, language)
        if kind == "statement":
            yield from ((each.start_byte, each.end_byte) for each in body if _is_statement(each))
        elif body and node != root and not node.has_error:
            if language.name == "julia":
                yield body[0].start_byte, body[-1].end_byte
            elif node.type in BLOCKS:
                yield node.start_byte, node.end_byte


def _is_statement(node: Node) -> bool:
    return not (node.has_error or node.type in LISTS or NO_STATEMENT.fullmatch(node.type))


def _body(node: Node, language: Language) -> list[Node]:
    """The children that stand where statements do, without comments."""
    children = [each for each in node.named_children if not each.is_extra]
    if node.parent is None:
        return children if language.name in SCRIPTS and not node.is_error else []
    if language.name == "julia" and JULIA_BODIES.fullmatch(node.type):
        below = (each for each in children if each.start_point.row > node.start_point.row)
        return [each for each in below if not each.type.endswith(("_clause", "_binding"))]
    if node.type in BLOCKS | LISTS:
        return [each for each in children if each != node.child_by_field_name("value")]
    return []
