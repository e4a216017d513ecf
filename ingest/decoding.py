"""Bytes to text. Bytes that do not decode stay marked, as they matter only outside comments."""

import codecs


def codec_of(start: bytes) -> str:
    return "utf-16" if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"


def decode(data: bytes) -> str:
    """Each byte that is not UTF-8 becomes half a surrogate pair, which cannot be encoded again."""
    return data.decode(codec_of(data), errors="surrogateescape")
