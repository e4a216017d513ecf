"""Lists tokens in the format that check.py describes: Python's by `tokenize` and `ast`, and those
of the language named as the argument by its tree-sitter grammar."""

import ast
import io
import sys
import tokenize
from collections.abc import Iterator
from pathlib import Path

from tree_sitter import Parser

from ingest.grammar import load_grammar
from ingest.languages import find_language


def python_tokens(text: str) -> Iterator[str]:
    scopes = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError:  # a cleaned file, in which a docstring was a whole body
        nodes = []
    docstrings = {
        (node.body[0].lineno, node.body[0].col_offset)
        for node in nodes
        if isinstance(node, scopes) and ast.get_docstring(node) is not None
    }
    in_docstring = False
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        row, column = token.start
        if token.string.strip():
            in_docstring |= (row, len(token.line[:column].encode())) in docstrings
            yield ("-" if in_docstring or token.type == tokenize.COMMENT else "+") + token.string
        if token.type == tokenize.NEWLINE or token.string == ";":
            in_docstring = False


def grammar_tokens(text: str, name: str) -> Iterator[str]:
    source = text.encode()
    pending = [Parser(load_grammar(find_language(name))).parse(source).root_node]
    while pending:
        node = pending.pop()
        is_comment = node.type in ("comment", "line_comment", "block_comment", "hash_bang_line")
        if node.child_count and not is_comment:
            pending += reversed(node.children)
        elif (spelling := source[node.start_byte : node.end_byte].decode()) and node.parent:
            yield ("-" if is_comment else "+") + spelling


def main(name: str) -> None:
    for path in sys.stdin.read().splitlines():
        text = Path(path).read_text(encoding="utf-8")
        tokens = python_tokens(text) if name == "python" else grammar_tokens(text, name)
        sys.stdout.buffer.write(b"".join(token.encode() + b"\xff" for token in tokens) + b"\xfe")


if __name__ == "__main__":
    main(sys.argv[1])
