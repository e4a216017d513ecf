"""Where code comes from. `open_source` tells the kinds apart without reading any of them."""

import re
from pathlib import Path

from ingest import IngestError
from ingest.languages import LANGUAGES
from ingest.sources.base import RawFile, Skipped, Source, has_extension
from ingest.sources.download import DownloadSource, is_dataset
from ingest.sources.file import FileSource
from ingest.sources.folder import FolderSource
from ingest.sources.git import GitSource, is_git_url
from ingest.sources.hub import HubSource
from ingest.sources.sample import SAMPLE_SPLITS, SampleSource
from ingest.sources.table import TABLE_SUFFIXES, TableSource

__all__ = ["RawFile", "Skipped", "Source", "open_source"]

_HUB_ID = r"\w[\w.-]*/\w[\w.-]*"
_HUB_URL = (
    rf"(?:hf://|https://(?:[^/]*@)?(?:huggingface|hf)\.co/)datasets/({_HUB_ID})(?:/tree/main)?/?"
)


def open_source(spec: str) -> Source:
    if not spec.strip():
        raise IngestError("The source is empty. Give a folder, a file, a git URL or a data set.")
    if spec in SAMPLE_SPLITS:
        return SampleSource(spec)
    if address := re.fullmatch(_HUB_URL, spec):
        return HubSource(address[1].removesuffix(".git"))
    if is_git_url(spec):
        return GitSource(spec)
    if "://" in spec or re.match(r"[^/]*:[^/]*@", spec):  # not echoed: it may hold a password
        raise IngestError(
            "The source is a URL of a kind that cannot be read. Give a git URL (https, ssh, git "
            "or file) or hf://datasets/OWNER/NAME, or download it."
        )
    try:
        return _open_path(spec)
    except (OSError, RuntimeError) as error:  # no permission, a loop of links, an unknown ~user
        raise IngestError(f"Cannot read {spec!r}: {error}") from error


def _open_path(spec: str) -> Source:
    path = Path(spec).expanduser()
    if path.is_dir():
        path = path.resolve()
        return DownloadSource(path) if is_dataset(path) else FolderSource(path)
    path = path.parent.resolve() / path.name  # a link's own name says what the file is
    is_table = path.suffix.lower() in TABLE_SUFFIXES
    is_code = any(has_extension(path.name, language) for language in LANGUAGES.values())
    if path.is_file():
        if not is_table and not is_code:
            raise IngestError(
                f"{path} is neither code in a known language nor a .parquet or .jsonl file. "
                "Give one of those, or a folder."
            )
        return TableSource(path) if is_table else FileSource(path)
    missing = f"There is no folder or regular file {path}. Check the path"
    if is_table or is_code or not re.fullmatch(_HUB_ID, spec):
        raise IngestError(f"{missing}.")
    if path.parent.is_dir():
        raise IngestError(f"{missing}; for a data set on the Hub, write hf://datasets/{spec}.")
    return HubSource(spec)
