"""The newest commit of a git repository's default branch."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ingest import IngestError
from ingest.failures import without_secrets
from ingest.languages import Language
from ingest.sources.base import RawFile, Skipped, Source, printable
from ingest.sources.folder import FolderSource
from ingest.sources.layouts import is_dataset

_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:", re.IGNORECASE)
_GIT_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",  # give up after a minute without a byte
    "GIT_HTTP_LOW_SPEED_TIME": "60",
}


def is_git_url(spec: str) -> bool:
    return bool(_URL.match(spec))


class GitSource(Source):
    """Cloned once, into a temporary folder that lasts as long as this object."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._checkout: tempfile.TemporaryDirectory[str] | None = None
        self._links: list[str] = []
        self.name = _public(url).rstrip("/")

    def read(self, language: Language, seed: int) -> Iterator[RawFile | Skipped]:
        self._checkout = self._checkout or self._clone()
        root = Path(self._checkout.name).resolve()
        yield from FolderSource(root).read_all(language)  # what is committed is not ignored
        for link in self._links:
            if language.has_extension(link):
                yield Skipped(printable(link), "symbolic link")

    def _clone(self) -> tempfile.TemporaryDirectory[str]:
        checkout = tempfile.TemporaryDirectory(prefix="depthlens-")
        root = Path(checkout.name)
        self._git("clone", "--quiet", "--depth=1", "--", self._url, str(root))
        tracked = self._git("-C", str(root), "ls-files", "-z").split("\0")[:-1]
        if not tracked:
            raise IngestError(f"{self.name} has no file on its default branch. Check the URL.")
        self.revision = self._git("-C", str(root), "rev-parse", "HEAD").strip()
        self._links = [path for path in tracked if (root / path).is_symlink()]
        for link in self._links:  # it could point at the user's own files
            (root / link).unlink()
        if is_dataset(root):
            raise IngestError(
                f"{self.name} is a data set, not source files. "
                "Clone it yourself, with Git LFS if it uses that, and give its folder."
            )
        return checkout

    def _git(self, *arguments: str) -> str:
        try:
            done = subprocess.run(
                ["git", *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=os.environ | _GIT_ENVIRONMENT,
            )
        except FileNotFoundError:
            raise IngestError(f"Reading {self.name} needs git. Install it.") from None
        if done.returncode:
            lines = done.stderr.decode(errors="replace").replace(self._url, self.name).splitlines()
            cause = next(
                (line for line in lines if line.startswith(("fatal", "ssh"))), "git failed"
            )
            raise IngestError(
                f"Cannot clone {self.name} ({without_secrets(cause)}). "
                "Check the URL, and that `git clone` works on it without asking for a password."
            )
        return os.fsdecode(done.stdout)


def _public(url: str) -> str:
    """Over HTTP even the user's name may be a token. Over SSH it is part of the address."""
    scheme, _, rest = url.partition("://")
    if not rest or rest.startswith("/"):  # No host, so an @ belongs to the path.
        return url
    credentials, _, address = rest.rpartition("@")
    user = credentials.partition(":")[0] + "@" if credentials and scheme.lower() == "ssh" else ""
    return f"{scheme}://{user}{address.partition('?')[0]}"
