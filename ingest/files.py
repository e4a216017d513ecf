"""A file's text as a model sees it, and the id that follows from that text."""

import hashlib
from dataclasses import dataclass

from ingest.cleaning import clean, unify_line_ends
from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped


@dataclass(frozen=True)
class CleanFile:
    file_id: str
    data: bytes
    raw: RawFile


def prepare(
    file: RawFile | Skipped, language: Language, keep_comments: bool
) -> CleanFile | Skipped:
    if isinstance(file, Skipped):
        return file
    text = unify_line_ends(file.text) if keep_comments else clean(file.text, language)
    if not text.strip():
        return Skipped(file.path, "empty: no code")
    try:
        data = text.encode()
    except UnicodeEncodeError:  # bytes that did not decode have outlived the comments
        return Skipped(file.path, "wrong encoding: not UTF-8")
    return CleanFile(hashlib.sha256(data).hexdigest()[:16], data, file)
