"""From a source of code to cleaned, tokenised and drawn files."""


class IngestError(Exception):
    """A language, source or tokenizer cannot be used. The message says why, in one line."""
