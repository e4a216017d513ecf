"""A folder of model files, on this machine or on the Hub. Opening one downloads no file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import huggingface_hub as hub
from huggingface_hub import errors

from inference import InferenceError, first_line

HUB_SECONDS = 30
LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class ModelFolder:
    name: str  # A path, or a Hub id.
    commit: str | None  # None on this machine.
    files: frozenset[str]  # Its own, and those of its subfolders as `subfolder/file`.
    prefix: str = ""  # Of a subfolder, with its slash.
    cached_only: bool = False  # The Hub gave no list, so `files` are those downloaded before.

    @classmethod
    def open(cls, name: str, revision: str | None = None) -> Self:
        path = Path(name)
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()  # A folder that may not be read is not to be looked for on the Hub.
        if path.is_dir():
            if revision:
                raise InferenceError(f"{name} is a folder, and has no revisions. Drop --revision.")
            return cls(name, None, _list_folder(path))
        if path.is_file():
            raise InferenceError(f"The model {name} is a file. Give the folder that holds it.")
        if path.is_absolute() or name.startswith((".", "~")) or name.count("/") > 1:
            raise InferenceError(f"There is no model folder {name}. Check the path.")
        with _asking_the_hub(name, revision):
            try:
                commit = hub.resolve_revision(name, revision=revision).resolved
                # Unlike list_repo_files, this does not keep trying where there is no network.
                listed = hub.model_info(name, revision=commit, timeout=HUB_SECONDS).siblings or []
                return cls(name, commit, frozenset(file.rfilename for file in listed))
            except Exception:  # Offline, or the Hub is down: what was downloaded before will do.
                if not (snapshot := _cached_snapshot(name, revision)):
                    raise
                return cls(name, snapshot.name, _list_folder(snapshot), cached_only=True)

    def __str__(self) -> str:
        return f"{self.name}/{self.prefix[:-1]}" if self.prefix else self.name

    @property
    def is_local(self) -> bool:
        return self.commit is None

    @property
    def subfolders(self) -> list[str]:
        return sorted({file.partition("/")[0] for file in self.files if "/" in file})

    def subfolder(self, name: str) -> Self:
        prefix = f"{name}/"
        files = frozenset(f.removeprefix(prefix) for f in self.files if f.startswith(prefix))
        return replace(self, files=files, prefix=prefix)

    def fetch(self, file: str) -> Path:
        """The file's path on this machine, once it is known to hold its own content."""
        if not self.is_local:
            with _asking_the_hub(self.name, self.commit):
                return Path(
                    hub.hf_hub_download(self.name, self.prefix + file, revision=self.commit)
                )
        path = Path(self.name, self.prefix, file)
        require_content(path)
        return path

    def read_json(self, file: str) -> dict[str, Any]:
        try:
            content = json.loads(self.fetch(file).read_bytes())
        except ValueError:
            content = None
        if not isinstance(content, dict):
            raise InferenceError(f"{file} of {self} is not a JSON object. Copy or save it again.")
        return content


def require_content(path: Path) -> None:
    """git and careless copies leave stand-ins under a file's name."""
    if path.is_symlink() and not path.exists():
        raise InferenceError(
            f"{path} is a link to a file that is gone. Copy the folder again with `cp -L`."
        )
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise InferenceError(
                f"{path} is only a Git LFS pointer. Run `git lfs pull` in {path.parent}."
            )


def _list_folder(folder: Path) -> frozenset[str]:
    paths = [*folder.glob("*"), *folder.glob("*/*")]
    return frozenset(path.relative_to(folder).as_posix() for path in paths if not path.is_dir())


def _cached_snapshot(name: str, revision: str | None) -> Path | None:
    try:
        commit = hub.resolve_revision(name, revision=revision, local_files_only=True).resolved
    except errors.RevisionResolutionError:
        return None
    snapshot = Path(
        hub.constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", commit
    )
    return snapshot if snapshot.is_dir() else None


@contextmanager
def _asking_the_hub(name: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise InferenceError(
            f"The model {name} is gated. Accept its terms on the Hub, and run `hf auth login`."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise InferenceError(
            f"The model {name} has no branch, tag or commit {revision!r}. Check --revision."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InferenceError(
            f"{name} is neither a folder nor a model on the Hub. Check the name; for a private "
            "model, run `hf auth login`."
        ) from error
    except Exception as error:
        raise InferenceError(
            f"{name} is no folder, and the Hub did not give it ({first_line(error)}). Check the "
            "name, the network and HF_HUB_OFFLINE."
        ) from error
