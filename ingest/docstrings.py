"""Find the strings that are documentation, from their place in the code around them."""

import re
from collections.abc import Iterator

from ingest.lexicon import Lexicon
from ingest.scanner import Span, scan

# These patterns read an outline, in which comments are blanks and strings are runs of `"`.
_FILLERS = {"comment": " ", "string": '"', "name": "?", "unclosed": "?"}

_HEADER = r"\n[ \t\f]*+(?:async[ \t]++)?(?:def|class)\b"
_HEADER_MARK = rf"\(|\)|\[|\]|\{{|\}}|:|{_HEADER}"
_STRING_STATEMENT = r"""(?x) (?:\s|\\\n)*
    ( (?: (?:[rRuU]?"++ (?:[ \t]|\\\n)*)+
        | \( [\s(]*+ (?:[rRuU]?"++ \s*+)+ \) (?:\s*+\))* [ \t]*+ )
      (?: ; | (?=\n|\Z) ) )"""

_DOCUMENTED_BLOCKS = ("begin", "quote", "module", "baremodule", "struct")
_OTHER_BLOCKS = ("function", "macro", "if", "for", "while", "let", "try", "do")
_KEYWORDS = (*_DOCUMENTED_BLOCKS, *_OTHER_BLOCKS, "abstract type", "primitive type", "end")
_BEFORE_EXPRESSION = (
    r"(?=[ \t]*+\n[ \t]*+[^\s)\]},;]|[ \t]++(?!(?:in|isa|where)\b)(?:[^\W\d]|[@$(]))"
    r"(?!\s*+(?:end|else|elseif|catch|finally)\b(?!!))"
)
_BLOCK_MARKS = (
    *(rf"{word}(?![\w!])(?<![\w.:@!]{word})" for word in _KEYWORDS),
    rf'\n[ \t]*+(?P<string>"++){_BEFORE_EXPRESSION}',
    rf'@doc(?<!\.@doc) ++(?:raw|md|doc)?(?P<after_macro>"++){_BEFORE_EXPRESSION}',
)
_OPERATORS = "=*+-/\\^&|?:<>~%∘×"


def scan_with_docstrings(text: str, lexicon: Lexicon) -> list[Span]:
    """List the comments and literals of `text` in order, with each docstring as one comment."""
    spans = scan(text, lexicon)
    docstrings = _find_docstrings(text, spans, lexicon)
    if not docstrings:
        return spans
    spans += [("comment", start, end, False) for start, end in docstrings]
    spans.sort(key=lambda span: (span[1], -span[2], span[0] != "comment"))
    outermost, position = [], 0
    for span in spans:
        if span[1] >= position:
            outermost.append(span)
            position = span[2]
    return outermost


def _find_docstrings(text: str, spans: list[Span], lexicon: Lexicon) -> list[tuple[int, int]]:
    """List the start and end of each docstring, in order."""
    if lexicon.docstrings is None:
        return []
    find = _first_statements if lexicon.docstrings == "first_statement" else _before_definitions
    # With a newline in front, the first line starts like any other.
    return [(start - 1, end - 1) for start, end in find("\n" + _outline(text, spans))]


def _outline(text: str, spans: list[Span]) -> str:
    pieces = []
    position, was_in_string = 0, False
    for kind, start, end, in_string in spans:
        if was_in_string:
            pieces.append('"' * (end - position))  # interpolated code counts as string
        else:
            pieces += text[position:start], _FILLERS[kind] * (end - start)
        position, was_in_string = end, in_string
    return "".join(pieces) + text[position:]


def _first_statements(outline: str) -> Iterator[tuple[int, int]]:
    """Python: a plain string as the first statement of a module, class or function."""
    statement = re.compile(_STRING_STATEMENT)
    for body in (0, *_body_starts(outline)):
        found = statement.match(outline, body)
        if found and found[1].count("(") == found[1].count(")"):
            yield found.span(1)


def _body_starts(outline: str) -> Iterator[int]:
    marks = re.compile(_HEADER_MARK)
    for header in re.finditer(_HEADER, outline):
        depth = 0
        for found in marks.finditer(outline, header.end()):
            mark = found[0]
            if mark in "([{":
                depth += 1
            elif mark in ")]}":
                depth -= 1
            elif mark != ":":
                break  # the next header: this one was never finished
            elif depth == 0:
                yield found.end()
                break


def _before_definitions(outline: str) -> Iterator[tuple[int, int]]:
    """Julia: a string just before an expression, after `@doc` or where definitions stand."""
    for bracket, parenthesis in zip("[]{}", "()()", strict=True):
        outline = outline.replace(bracket, parenthesis)
    takes_docstrings = [True]  # for each open block
    depth = counted = 0
    for found in re.finditer("|".join(_BLOCK_MARKS), outline):
        start = found.start()
        depth += outline.count("(", counted, start) - outline.count(")", counted, start)
        previous, counted = counted, start
        if found.lastgroup == "after_macro":
            yield found.span()
        elif depth > 0:
            continue  # in brackets `end` is an index, `for` a generator and a string an element
        elif found.lastgroup == "string":
            if takes_docstrings[-1] and not _awaits_operand(outline[previous:start]):
                yield found.span("string")
        elif found[0] != "end":
            takes_docstrings.append(found[0] in _DOCUMENTED_BLOCKS)
        elif len(takes_docstrings) > 1:
            takes_docstrings.pop()


def _awaits_operand(code: str) -> bool:
    line = code.rstrip().rpartition("\n")[2]
    operand = line.rstrip(_OPERATORS)
    # An operator with no operand before it is a name, as in `import Base: +, -`.
    is_binary = operand != line and operand.rstrip("! \t")[-1:] not in ("", *",:=")
    return is_binary or line.endswith(",")
