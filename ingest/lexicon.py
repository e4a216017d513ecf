"""The terms in which a language's comments and literals are described.

Patterns are regular expressions in which `.` matches a newline. Each opener starts with a plain
character and looks behind for any prefix, which lets `re` skip quickly to the next candidate.
"""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Quoted:
    """One form of literal, in which comment markers mean nothing."""

    opener: str
    rest: str = ""  # always matches, in the group `hole` or `unclosed` if not up to a closer
    hole_ends: str = ""  # characters that end interpolated code, when outside its own brackets
    only_after: str = ""  # must match at the end of the code before the opener
    is_name: bool = False  # a quoted identifier, not a string


@dataclass(frozen=True, eq=False)  # hashed by identity, which keeps the scanner's caches cheap
class Lexicon:
    """How to tell a language's comments from its code. Earlier literals win over later ones."""

    line_comments: tuple[str, ...]
    literals: tuple[Quoted, ...]
    block_comment: tuple[str, str] | None = ("/*", "*/")
    comments_nest: bool = False
    docstrings: Literal["first_statement", "before_definition"] | None = None
    word: str = r"[^\W\d]\w*"


def string(
    quote: str,
    *,
    prefixes: tuple[str, ...] = (),
    closer: str = "",
    escape: str | None = r"\\.",
    multiline: bool = False,
    hole: str = "",
    hole_ends: str = "}",
) -> Quoted:
    """Describe a string between two `quote`s. Left open, it runs to the end of its line or file."""
    opener = re.escape(quote)
    closer = closer or opener
    stops = [closer, *([hole] if hole else []), *([] if multiline else [r"\n"])]
    text = [rf"[^{quote[0]}\\\n${{]++", *([escape] if escape else []), rf"(?!{'|'.join(stops)})."]
    rest = rf"(?:{'|'.join(text)})*(?:{closer}|(?P<hole>{hole or '(?!)'})|(?P<unclosed>))"
    if prefixes:
        opener += "(?:" + "|".join(f"(?<={prefix}{opener})" for prefix in prefixes) + ")"
    return Quoted(opener, rest, hole_ends)


SLASHES = r"//[^\n]*"
SHEBANG = r"\#(?<!.\#)![^\n]*"

# Exactly one character, so that a Rust lifetime or an apostrophe in `#error` opens nothing.
CHARACTER = Quoted(r"'(?:\\[^\n][\w{}]*+|[^'\\\n])'")

_DIRECTIVES = "define|elif|else|endif|error|if|ifdef|ifndef|include|line|pragma|undef|warning"

C = Lexicon(
    line_comments=(r"//[^\n]*+(?:(?<=\\)\n[^\n]*+)*",),  # a backslash continues it
    literals=(
        Quoted(
            r'"(?:(?<=\bR")|(?<=\b[uUL]R")|(?<=\bu8R"))'
            r'(?P<tag>[^\s()\\]{0,16})\(.*?(?:\)(?P=tag)"|\Z)'
        ),
        string('"'),
        Quoted(r"'(?<!\w')(?:\\[^\n]|[^'\\\n]){1,16}'"),  # 'abcd', but not 1'000'000
        Quoted(r"'(?:(?<=\b[uUL]')|(?<=\bu8')|(?<=\bcase')|(?<=\breturn'))(?:\\[^\n]\w*+|[^\n])'"),
        Quoted(r"<(?:(?<=include <)|(?<=include<))[^>\n]*>?"),
    ),
    word=rf"\#[ \t]*+(?:{_DIRECTIVES})\b|[^\W\d]\w*",
)

ECMASCRIPT = Lexicon(
    line_comments=(r"//(?<!http://)(?<!https://)[^\n]*", SHEBANG),  # JSX text holds bare URLs
    literals=(
        string('"'),
        string("'"),
        string("`", multiline=True, hole=r"\$\{"),
        Quoted(  # a slash opens a regular expression only where an operand is due
            "/",
            r"(?:[^/\\\[\n]++|\\[^\n]|\[(?:[^\]\\\n]++|\\[^\n])*\]?)*/?",
            only_after=r"\A|[(,=:\[&|?{};*%>~^]|(?<![\w)\]])!|(?<!\+)\+|(?<!-)-|\.\.\."
            r"|(?<![\w$.])(?:return|typeof|case|in|of|void|delete|throw|else|do|yield|await|default)",
        ),
    ),
    word=r"(?:[^\W\d]|\$)[\w$]*",
)
