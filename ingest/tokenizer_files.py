"""The files that describe a tokenizer, in a folder or on the Hub."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import huggingface_hub as hub
lazy from huggingface_hub import errors

from ingest import IngestError
from ingest.failures import LFS_ADVICE, explain_hub_failure, is_lfs_pointer, patiently


@dataclass(frozen=True)
class TokenizerFiles:
    name: str
    revision: str | None

    def find(self, file_name: str, *, must_know: bool = True) -> Path | None:
        """The file, or None if there is none.

        Offline, the cache may not know whether there is one. That is an error if `must_know`.
        """
        if not Path(self.name).is_dir():
            return self._download(file_name, must_know)
        file = Path(self.name, file_name)
        if is_lfs_pointer(file):
            raise IngestError(f"Cannot load the tokenizer in {file}: {LFS_ADVICE}")
        return file if file.exists() else None

    def settings(self, file_name: str, *, must_know: bool = True) -> dict[str, Any]:
        file = self.find(file_name, must_know=must_know)
        try:
            return dict(json.loads(file.read_bytes())) if file else {}
        except (TypeError, ValueError) as error:
            raise IngestError(
                f"Cannot load the tokenizer of {self.name}: its {file_name} is damaged ({error})."
            ) from error

    def _download(self, file_name: str, must_know: bool) -> Path | None:

        def request() -> str:
            return hub.hf_hub_download(self.name, file_name, revision=self.revision)

        try:
            return Path(patiently(request))
        except errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:  # of the Hub's client or the HTTP library under it
            if isinstance(error, errors.LocalEntryNotFoundError):
                cached = hub.try_to_load_from_cache(self.name, file_name, revision=self.revision)
                if cached is hub._CACHED_NO_EXIST or not must_know:
                    return None
            cause = explain_hub_failure(error, self.name)
            raise IngestError(
                f"Cannot load the tokenizer of {self.name} ({file_name}): {cause}"
            ) from error
