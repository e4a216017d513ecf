"""A completion as text, and how close that comes to the true one."""

from collections.abc import Sequence
from typing import Any

from rapidfuzz.distance import Levenshtein

from inference.completion.units import Completion
from ingest.tokens import Tokenizer


def line_breaks(tokenizer: Tokenizer) -> dict[int, int]:
    """By id, for the tokens that hold any."""
    spellings = enumerate(tokenizer.token_bytes)
    return {token: text.count(b"\n") for token, text in spellings if b"\n" in text}


def first_lines(tokenizer: Tokenizer, ids: Sequence[int], lines: int) -> str:
    """Without the break that ends the last one. Ids beyond the tokenizer's read as `<id N>`."""
    spellings = tokenizer.token_bytes
    text = b"".join(spellings[i] if i < len(spellings) else b"<id %d>" % i for i in ids)
    return b"\n".join(text.split(b"\n")[:lines]).decode(errors="replace")


def compared(expected: str, generated: str) -> dict[str, Any]:
    """Both measures ignore white space at either end of each line."""
    true, ours = ("\n".join(map(str.strip, text.split("\n"))) for text in (expected, generated))
    return {"exact": true == ours, "edit_similarity": Levenshtein.normalized_similarity(true, ours)}


def measured(completion: Completion, expected: str, tokenizer: Tokenizer) -> dict[str, Any]:
    """The columns that a model's completions and a baseline's have in common."""
    written = completion.ids[:-1] if completion.ended_text else completion.ids
    generated = first_lines(tokenizer, written, completion.unit.lines)
    return {
        "position": completion.unit.position,
        "context_length": completion.context_length,
        "token_limit": completion.ending.token_limit,
        "generated": generated,
        "generated_ids": completion.ids,
        "reached_limit": completion.reached_limit,
        **compared(expected, generated),
    }


def as_columns(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in rows[0]}
