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
    twin_id: str  # The id that it has under the other choice about comments.


def prepare(
    file: RawFile | Skipped, language: Language, keep_comments: bool
) -> CleanFile | Skipped:
    if isinstance(file, Skipped):
        return file
    whole, cleaned = unify_line_ends(file.text), clean(file.text, language)
    text, twin = (whole, cleaned) if keep_comments else (cleaned, whole)
    if not text.strip():
        return Skipped(file.path, "empty: no code")
    try:
        data = text.encode()
    except UnicodeEncodeError:  # bytes that did not decode have outlived the comments
        return Skipped(file.path, "wrong encoding: not UTF-8")
    return CleanFile(_id_of(data), data, file, _id_of(twin.encode(errors="surrogatepass")))


def _id_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
