"""Where code comes from. `open_source` tells the kinds apart without reading any of them."""

from pathlib import Path

from ingest import IngestError
from ingest.sources.base import RawFile, Skipped, Source
from ingest.sources.file import FileSource
from ingest.sources.folder import FolderSource
from ingest.sources.sample import SAMPLE_SPLITS, SampleSource

__all__ = ["RawFile", "Skipped", "Source", "open_source"]


def open_source(spec: str) -> Source:
    if spec in SAMPLE_SPLITS:
        return SampleSource(spec)
    path = Path(spec).expanduser().resolve()
    if not path.exists():
        raise IngestError(f"There is no folder or file {path}. Check the path.")
    return FolderSource(path) if path.is_dir() else FileSource(path)
