"""Joins the n-gram models to sources and runs: what they train on, score and store."""

DEFAULT_SMOOTHING, DEFAULT_ORDER = "kneser-ney", 5
DEFAULT_TOKENS, MAX_TOKENS = 5_000_000, 200_000_000
MAX_SAMPLE = 100_000  # Tokens.
