"""Find a file's comments and literals in one pass, whether or not it parses."""

import re
from functools import cache
from typing import Literal

from ingest.lexicon import Lexicon, Quoted

type Kind = Literal["comment", "string", "name", "unclosed"]

# Kind, start, end, and whether interpolated code is open after it. A string with interpolations
# gives one span for each stretch of its text.
type Span = tuple[Kind, int, int, bool]

_LONGEST_KEYWORD = 8


def scan(text: str, lexicon: Lexicon) -> list[Span]:
    """List the comments and literals of `text`, in order."""
    in_code, in_hole, forms = _compile(lexicon)
    spans: list[Span] = []
    holes: list[str | None] = []  # the form that each open hole is in, or None for a bracket
    position = 0
    while found := (in_hole if holes else in_code).search(text, position):
        start, position = found.span()
        rule = found.lastgroup
        kind: Kind = "comment"
        if rule == "block":
            end = _block_end(text, position, lexicon)
            # Nothing says where an unclosed comment was meant to end, so all of it is kept.
            kind, position = ("unclosed", len(text)) if end is None else ("comment", end)
        elif rule is None or rule in forms:
            if rule is None:
                rule = _follow_bracket(found[0], holes, forms)
                if rule is None:
                    continue
            form, rest = forms[rule]
            if form.only_after and not _comes_after(form.only_after, text, start, spans):
                continue
            kind = "name" if form.is_name else "string"
            if body := rest.match(text, position):
                position = body.end()
                if body.lastgroup == "hole":
                    holes.append(rule)
                elif body.lastgroup == "unclosed":
                    kind = "unclosed"
        spans.append((kind, start, position, bool(holes)))
    return spans


_Forms = dict[str, tuple[Quoted, re.Pattern[str]]]


@cache
def _compile(lexicon: Lexicon) -> tuple[re.Pattern[str], re.Pattern[str], _Forms]:
    forms = {
        f"form{index}": (form, re.compile(form.rest, re.DOTALL))
        for index, form in enumerate(lexicon.literals)
    }
    rules = [("block", re.escape(lexicon.block_comment[0]))] if lexicon.block_comment else []
    rules += [(f"line{index}", comment) for index, comment in enumerate(lexicon.line_comments)]
    rules += [(name, form.opener) for name, (form, _) in forms.items()]
    # The naming group comes last, because one in front would stop `re` from skipping ahead.
    openers = "|".join(f"(?:{opener})(?P<{name}>)" for name, opener in rules)
    brackets = r"|\(|\)|\[|\]|\{|\}|:"
    return re.compile(openers, re.DOTALL), re.compile(openers + brackets, re.DOTALL), forms


def _follow_bracket(mark: str, holes: list[str | None], forms: _Forms) -> str | None:
    """Track a bracket in interpolated code. If it ends that code, name the form that resumes."""
    if mark in "([{":
        holes.append(None)
    elif holes[-1] is None:
        if mark != ":":
            holes.pop()
    elif mark in forms[holes[-1]][0].hole_ends:
        return holes.pop()
    return None


def _block_end(text: str, position: int, lexicon: Lexicon) -> int | None:
    depth = 1
    for marker in _block_markers(lexicon).finditer(text, position):
        depth += -1 if marker.lastgroup else 1
        if depth == 0:
            return marker.end()
    return None


@cache
def _block_markers(lexicon: Lexicon) -> re.Pattern[str]:
    assert lexicon.block_comment
    opener, closer = map(re.escape, lexicon.block_comment)
    return re.compile(f"{closer}(?P<closer>)" + (f"|{opener}" if lexicon.comments_nest else ""))


def _comes_after(pattern: str, text: str, end: int, spans: list[Span]) -> bool:
    """Whether the code before `end`, white space and comments aside, ends with `pattern`."""
    earlier = reversed(spans)
    span = next(earlier, None)
    while end:
        if span and span[0] == "comment" and span[2] == end:
            end, span = span[1], next(earlier, None)
        elif text[end - 1].isspace():
            end -= 1
        else:
            break
    return bool(re.compile(rf"(?:{pattern})\Z").search(text, max(end - _LONGEST_KEYWORD, 0), end))
