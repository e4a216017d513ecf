"""Whole lines, statements and blocks, written by a run's model or by its n-gram baselines."""

TOKEN_LIMITS = {"line": 64, "statement": 128, "block": 192}
MOST_TOKENS = 4096
