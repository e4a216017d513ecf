"""Remove comments and docstrings, and the white space that they leave behind."""

from collections.abc import Iterator

from ingest.docstrings import scan_with_docstrings
from ingest.languages import Language
from ingest.scanner import Span

# Once line ends are unified no text holds a carriage return, so these marks cannot clash.
_GAP = "\rg"
_GAP_OVER_LINES = "\rl"
_NEWLINE_IN_STRING = "\rn"
_BLANKS = " \t\f\v"


def clean(text: str, language: Language) -> str:
    """Return `text` with `\\n` line ends, and without comments, docstrings or trailing blanks.

    A comment between two tokens leaves one space, or a newline if it spanned lines. Lines that
    removal emptied go, lines that were empty stay, and nothing inside a string changes.
    """
    text = unify_line_ends(text)
    spans = scan_with_docstrings(text, language.lexicon)
    marked = "".join(_mark(text, spans))
    return "\n".join(_tidy(marked.split("\n"))).replace(_NEWLINE_IN_STRING, "\n")


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _mark(text: str, spans: list[Span]) -> Iterator[str]:
    """Put gaps in place of comments, and hide the line ends inside strings."""
    position = 0
    for kind, start, end, _ in spans:
        spans_lines = text.find("\n", start, end) >= 0
        if kind == "comment":
            replacement = _GAP + _GAP_OVER_LINES if spans_lines else _GAP
        elif spans_lines:
            replacement = text[start:end].replace("\n", _NEWLINE_IN_STRING)
        else:
            continue
        yield text[position:start]
        yield replacement
        position = end
    yield text[position:]


def _tidy(lines: list[str]) -> list[str]:
    kept: list[str] = []
    for number, line in enumerate(lines, 1):
        if _GAP not in line:
            kept.append(line.rstrip(_BLANKS))
        elif code := "\n".join(filter(None, map(_close_gaps, line.split(_GAP_OVER_LINES)))):
            indent = line[: len(line) - len(line.lstrip(_BLANKS))]
            kept.append(indent + code)
        elif number == len(lines) or (kept and kept[-1].endswith("\\")):
            kept.append("")  # the line before needs its line end, or would continue into the next
    return kept


def _close_gaps(line: str) -> str:
    return " ".join(filter(None, [part.strip(_BLANKS) for part in line.split(_GAP)]))
