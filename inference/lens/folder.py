"""Lenses on disk, in the tuned-lens library's format, and what they were fitted on."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
)
from tuned_lens.load_artifacts import load_lens_artifacts
from tuned_lens.nn.lenses import TunedLensConfig
from tuned_lens.utils import tensor_hash

from inference import InferenceError, first_line
from inference.folders import require_content
from inference.lens import layouts
from inference.lens.translators import Lens
from inference.model.traced import TracedModel

CONFIG, PARAMETERS = "config.json", "params.pt"
FIT_RECORD = "fit.json"  # Ours. The library ignores it.


class DamagedLens(InferenceError):
    """A lens's files are not as they were saved."""


@dataclass(frozen=True)
class LensFolder:
    name: str
    path: Path

    @classmethod
    def find(cls, name: str) -> Self:
        """A folder, a Hub model repository, or an entry of the tuned-lens library's own Space."""
        if Path(name).is_dir():
            if not any(Path(name, file).exists() for file in (PARAMETERS, FIT_RECORD)):
                raise InferenceError(f"{name} is not a lens: it has no {PARAMETERS}.")
            return cls(name, Path(name))
        try:
            return cls(name, _download(name))
        except Exception as error:
            raise InferenceError(
                f"The lens {name} is no folder and cannot be downloaded ({first_line(error)}). "
                "Check the name and `hf auth login`, or use --lens auto."
            ) from error

    @property
    def has_checksum(self) -> bool:
        """Lenses from elsewhere, and those of depthlens 0.1, have none."""
        return "checksum" in self._unverified_record()

    def fit_record(self) -> dict[str, Any]:
        """Empty for a lens that depthlens did not fit. The whole folder is verified first."""
        record = self._unverified_record()
        saved = record.pop("checksum", None)
        if saved and saved != _checksum(self._file(PARAMETERS), self._json(CONFIG), record):
            raise self._damaged("its files fail their checksum")
        return record

    def fitted_files(self) -> list[str]:
        return self.fit_record().get("file_ids", [])

    def load(self, model: TracedModel) -> Lens:
        fitted_for = self.fit_record().get("model_fingerprint")
        config, parameters = self._json(CONFIG), self._file(PARAMETERS)
        try:
            state = torch.load(parameters, map_location="cpu", weights_only=True)
        except Exception as error:
            raise self._damaged(f"{PARAMETERS} is broken, or holds more than tensors") from error
        return layouts.SavedLens(self.name, config, state, fitted_for).lens_for(model)

    def _unverified_record(self) -> dict[str, Any]:
        return self._json(FIT_RECORD) if (self.path / FIT_RECORD).exists() else {}

    def _file(self, filename: str) -> Path:
        if not (path := self.path / filename).is_file():
            raise self._damaged(f"it has no {filename}")
        require_content(path)
        return path

    def _json(self, filename: str) -> dict[str, Any]:
        with suppress(ValueError):
            if isinstance(content := json.loads(self._file(filename).read_bytes()), dict):
                return content
        raise self._damaged(f"{filename} is not a JSON object")

    def _damaged(self, cause: str) -> DamagedLens:
        return DamagedLens(f"The lens {self.name} is damaged: {cause}. Copy or fit it again.")


def save_lens(lens: Lens, model: TracedModel, record: dict[str, Any], folder: Path) -> None:
    """Into an empty folder. `record` says what the lens was fitted on."""
    config = TunedLensConfig(
        base_model_name_or_path=model.name,
        base_model_revision=model.revision,
        d_model=model.width,
        num_hidden_layers=model.layers,
        unembed_hash=tensor_hash(model.head.weight.cpu().numpy()),
    ).to_dict()
    with (folder / PARAMETERS).open("wb") as file:
        torch.save(layouts.library_state(lens), file)
    record = {**record, "model_fingerprint": model.fingerprint}
    record["checksum"] = _checksum(folder / PARAMETERS, config, record)
    (folder / CONFIG).write_text(json.dumps(config, indent=1))
    (folder / FIT_RECORD).write_text(json.dumps(record, indent=1))


def _checksum(parameters: Path, config: dict[str, Any], record: dict[str, Any]) -> str:
    """Of what the JSON files say and not of their bytes, whose line ends git may change."""
    with parameters.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps([config, record]).encode())
    return digest.hexdigest()


def _download(name: str) -> Path:
    try:
        folder = Path(hf_hub_download(name, PARAMETERS)).parent
    except EntryNotFoundError, RepositoryNotFoundError:
        return load_lens_artifacts(name)[0].parent
    hf_hub_download(name, CONFIG, revision=folder.name)
    # Known to be absent, or else fetched: a failure here must not pass for "no fitted files".
    if try_to_load_from_cache(name, FIT_RECORD, revision=folder.name) is None:
        with suppress(RemoteEntryNotFoundError):
            hf_hub_download(name, FIT_RECORD, revision=folder.name)
    return folder
