"""A part is a folder that appears whole and never changes. Its manifest says what it is."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from warehouse.checksums import Checksum, digest_of, find_damage
from warehouse.upgrades import FORMAT

MANIFEST = "manifest.json"


class UnreadablePart(Exception):
    """The message completes a sentence that starts with the part."""


class NewerPart(UnreadablePart):
    pass


@dataclass(frozen=True)
class Label:
    """What readers need to know to count everything once, without opening a table."""

    language: str = ""
    # What the part holds, such as file ids or a baseline's name. Where parts of one kind and
    # topic have a key in common, only one of them counts for it.
    keys: tuple[str, ...] = ()
    # A digest of the settings that made it, which all parts of a run must share.
    identity: str | None = None
    # For n-gram parts, a digest of the training files. Only those of the current ones count.
    training: str | None = None
    # For a draw, how many files it and the draws before it hold.
    files_so_far: int | None = None
    # Where a kind holds several results for each file, such as one for each sweep, which this is.
    variant: str = ""
    # A digest of the options that made it. Of one variant, only the newest design's parts count.
    design: str | None = None

    @property
    def topic(self) -> tuple[str, str, str | None]:
        """Parts stand in for each other, and are merged, only where this is equal."""
        return self.language, self.variant, self.design


@dataclass(frozen=True, eq=False)
class Part:
    folder: Path
    version: int
    written: int  # Nanoseconds since 1970.
    files: Mapping[str, Checksum]
    label: Label

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(self.label.keys)

    @cached_property
    def digest(self) -> str:
        """The same for every copy of the part."""
        return digest_of(self.files)

    @cached_property
    def bytes(self) -> int:
        return sum(file.bytes for file in self.files.values())

    def find_damage(self, names: Iterable[str] = (), *, afresh: bool = False) -> str | None:
        """In the named files, or else in all."""
        for name in names or self.files:
            if name not in self.files:
                return f"its manifest does not list {name}"
            if damage := find_damage(f"{self.folder}/{name}", self.files[name], afresh=afresh):
                return f"{name} {damage}"
        return None


def manifest_text(label: Label, files: Mapping[str, Checksum], written: int) -> str:
    fields = {
        "version": FORMAT,
        "written": written,
        "label": asdict(label),
        "files": {name: checksum._asdict() for name, checksum in files.items()},
    }
    return json.dumps({**fields, "checksum": digest_of(fields)})


def parse_manifest(folder: Path, manifest: dict[str, Any]) -> Part:
    fields = {name: value for name, value in manifest.items() if name != "checksum"}
    if digest_of(fields) != manifest["checksum"]:
        raise UnreadablePart(f"is damaged: {MANIFEST} fails its checksum")
    if fields["version"] > FORMAT:
        raise NewerPart(f"has format {fields['version']}, and this depthlens reads up to {FORMAT}")
    label = Label(**fields["label"] | {"keys": tuple(fields["label"]["keys"])})
    return Part(folder, fields["version"], fields["written"], checksums(fields["files"]), label)


def checksums(listed: Mapping[str, Any]) -> dict[str, Checksum]:
    if any(Path(name).name != name for name in listed):
        raise UnreadablePart(f"is damaged: {MANIFEST} lists a file outside it")
    return {name: Checksum(**entry) for name, entry in listed.items()}
