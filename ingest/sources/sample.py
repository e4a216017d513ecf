"""The model-written sample that ships with the package."""

from collections.abc import Iterator
from pathlib import Path

from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, Source, stamp_files
from ingest.sources.file import read_file

SAMPLE_SPLITS = {"sample": "test", "sample:train": "train"}


class SampleSource(Source):
    """Known by its short name, which is the same wherever the package is installed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._root = Path(__file__).parents[1] / "sample" / SAMPLE_SPLITS[name]

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        for file in self._files(language):
            yield read_file(file, file.relative_to(self._root).as_posix())

    def stamp(self, language: Language) -> str:
        return stamp_files(self._files(language))

    def _files(self, language: Language) -> list[Path]:
        files = (self._root / language.name).rglob("*")
        return sorted(file for file in files if language.has_extension(file.name))
