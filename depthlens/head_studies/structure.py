"""Each token's line, and the bracket that it lies in."""

import numpy as np

from ingest.languages import Language
from ingest.lexemes import split_lexemes

OPENERS = {")": "(", "]": "[", "}": "{"}


def token_lines(content: str, offsets: np.ndarray) -> np.ndarray:
    """The line of each token's first byte that is not white space, or else of its first byte."""
    source = content.encode()
    texts = map(source.__getitem__, map(slice, offsets[:-1], offsets[1:], strict=True))
    leading = [len(text) - len(text.lstrip()) if text.strip() else 0 for text in texts]
    line_ends = np.flatnonzero(np.frombuffer(source, np.uint8) == ord("\n"))
    return np.searchsorted(line_ends, offsets[:-1] + leading)


def open_brackets(content: str, language: Language, offsets: np.ndarray) -> np.ndarray:
    """The token with the innermost bracket that is open where each token begins, or -1.

    So a closing bracket gets its match. Brackets in strings and comments don't count.
    """
    lexemes = split_lexemes(content, language)
    tokens = np.searchsorted(offsets, lexemes.offsets[:-1], "right") - 1
    unclosed: list[tuple[str, int]] = []
    changed_in, innermost = [-1], [-1]
    for text, token in zip(lexemes.texts, tokens.tolist(), strict=True):
        if text in OPENERS.values():
            unclosed.append((text, token))
        elif unclosed and OPENERS.get(text) == unclosed[-1][0]:
            unclosed.pop()
        else:
            continue
        changed_in.append(token)
        innermost.append(unclosed[-1][1] if unclosed else -1)
    return np.array(innermost)[np.searchsorted(changed_in, np.arange(len(offsets) - 1)) - 1]
