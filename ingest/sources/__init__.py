"""Where code comes from. `open_source` tells the kinds apart, and never uses the network."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ingest import IngestError
from ingest.languages import language_of_path
from ingest.sources.base import RawFile, Skipped, Source
from ingest.sources.download import DownloadSource
from ingest.sources.file import FileSource
from ingest.sources.folder import FolderSource
from ingest.sources.git import GitSource, is_git_url
from ingest.sources.hub import HubSource
from ingest.sources.layouts import is_dataset
from ingest.sources.rows import RowSource
from ingest.sources.sample import SAMPLE_SPLITS, SampleSource
from ingest.sources.table import TableSource
from ingest.tables import FORMAT_NAMES, ColumnRoles, format_of

__all__ = ["RawFile", "Skipped", "Source", "open_source"]

_HUB_ID = r"\w[\w.-]*/\w[\w.-]*"
_HUB_URL = (
    rf"(?:hf://|https://(?:[^/]*@)?(?:huggingface|hf)\.co/)datasets/({_HUB_ID})(?:/tree/main)?/?"
)


def open_source(
    spec: str, columns: Mapping[str, str] = {}, find_repositories: bool = True
) -> Source:
    """The source that `spec` names. A local table's format and columns are checked at once.

    `columns` maps a role (code, path, language, repository or tag) to a table's column.
    With `find_repositories`, each file in a folder of clones names the clone that it is in.
    """
    source = _open(spec, ColumnRoles(columns), find_repositories)
    if columns and not isinstance(source, RowSource):
        raise IngestError(
            f"{source.name} is read as source files, which have no columns. "
            "Leave out --column, or give a table or the folder that holds the tables."
        )
    return source


def _open(spec: str, columns: ColumnRoles, find_repositories: bool) -> Source:
    if not spec.strip():
        raise IngestError("The source is empty. Give a folder, a file, a git URL or a data set.")
    if spec in SAMPLE_SPLITS:
        return SampleSource(spec)
    if address := re.fullmatch(_HUB_URL, spec):
        return HubSource(address[1].removesuffix(".git"), columns)
    if is_git_url(spec):
        return GitSource(spec)
    if "://" in spec or re.match(r"[^/]*:[^/]*@", spec):  # not echoed: it may hold a password
        raise IngestError(
            "The source is a URL of a kind that cannot be read. Give a git URL (https, ssh, git "
            "or file) or hf://datasets/OWNER/NAME, or download it."
        )
    try:
        return _open_path(spec, columns, find_repositories)
    except (OSError, RuntimeError) as error:  # no permission, a loop of links, an unknown ~user
        raise IngestError(f"Cannot read {spec!r}: {error}") from error


def _open_path(spec: str, columns: ColumnRoles, find_repositories: bool) -> Source:
    path = Path(spec).expanduser()
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()  # Unlike is_dir, it raises any other cause, such as a lack of permission.
    if path.is_dir():
        path = path.resolve()
        if is_dataset(path):
            return DownloadSource(path, columns)
        return FolderSource(path, find_repositories=find_repositories)
    path = path.parent.resolve() / path.name  # a link's own name says what the file is
    is_table = format_of(path.name) is not None
    is_code = language_of_path(path.name) is not None
    if path.is_file():
        if not is_table and not is_code:
            raise IngestError(
                f"{path} is neither code in a known language nor a table ({FORMAT_NAMES}). "
                "Give one of those, or a folder."
            )
        return TableSource(path, columns) if is_table else FileSource(path)
    missing = f"There is no folder or regular file {path}. Check the path"
    if is_table or is_code or not re.fullmatch(_HUB_ID, spec):
        raise IngestError(f"{missing}.")
    if path.parent.is_dir():
        raise IngestError(f"{missing}; for a data set on the Hub, write hf://datasets/{spec}.")
    return HubSource(spec, columns)
