"""Lenses on disk, in the tuned-lens library's format, and what they were fitted on."""

import json
import shutil
import uuid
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
from inference.lens.translators import Lens
from inference.model.traced import TracedModel

CONFIG, PARAMETERS = "config.json", "params.pt"
FIT_RECORD = "fit.json"  # Ours. The library ignores it.


@dataclass(frozen=True)
class LensFolder:
    name: str
    path: Path

    @classmethod
    def find(cls, name: str) -> Self:
        """A folder, a Hub model repository, or an entry of the tuned-lens library's own Space."""
        if Path(name).is_dir():
            if missing := [file for file in (CONFIG, PARAMETERS) if not Path(name, file).is_file()]:
                raise InferenceError(f"{name} is not a lens: it has no {missing[0]}.")
            return cls(name, Path(name))
        try:
            return cls(name, _download(name))
        except Exception as error:
            raise InferenceError(
                f"The lens {name} is no folder and cannot be downloaded ({first_line(error)}). "
                "Check the name and `hf auth login`, or use --lens auto."
            ) from error

    def fit_record(self) -> dict[str, Any]:
        """Empty for a lens that depthlens did not fit."""
        return self._json(FIT_RECORD) if (self.path / FIT_RECORD).exists() else {}

    def fitted_files(self) -> list[str]:
        return self.fit_record().get("file_ids", [])

    def load(self, model: TracedModel) -> Lens:
        config = self._json(CONFIG)
        try:
            state = torch.load(self.path / PARAMETERS, map_location="cpu", weights_only=True)
        except Exception as error:
            raise InferenceError(
                f"{PARAMETERS} of the lens {self.name} is damaged or holds more than tensors, "
                "so it was not loaded."
            ) from error
        older = "model_config" in config
        try:
            self._require_model(model, config, state, older)
            # Index 0 is the embeddings'. The older layout keeps that one apart.
            keys = [
                f"layer_translators.{k - 1}" if older else str(k) for k in range(1, model.layers)
            ]
            weights = torch.stack([state[f"{key}.weight"] for key in keys])
            biases = torch.stack(
                [state.get(f"{key}.bias", torch.zeros(model.width)) for key in keys]
            )
        except KeyError as error:
            raise InferenceError(f"{self.name} is not a tuned lens: it lacks {error}.") from error
        if not (weights.isfinite().all() and biases.isfinite().all()):
            raise InferenceError(f"The lens {self.name} holds NaN or infinity. Fit it again.")
        return Lens(weights.float(), biases.float())

    def _require_model(
        self, model: TracedModel, config: dict[str, Any], state: dict[str, Any], older: bool
    ) -> None:
        unembedding = model.head.weight.cpu()
        layers = config["num_layers" if older else "num_hidden_layers"]
        if older:
            owner = (config["model_config"] or {}).get("_name_or_path") or "another model"
            theirs = state["unembedding.weight"].float()
            same = theirs.shape == unembedding.shape and theirs.allclose(unembedding, 1e-2, 1e-4)
        else:
            owner = config["base_model_name_or_path"]
            if fitted_for := self.fit_record().get("model_fingerprint"):
                same = fitted_for == model.fingerprint
            elif config.get("unembed_hash"):
                same = config["unembed_hash"] == tensor_hash(unembedding.numpy())
            else:
                same = Path(owner).name == Path(model.name).name
        if not same or (layers, config["d_model"]) != (model.layers, model.width):
            raise InferenceError(
                f"The lens {self.name} was fitted for {owner or 'another model'}, and "
                f"{model.name} has other weights. Use --lens auto, or `depthlens lens fit`."
            )

    def _json(self, filename: str) -> dict[str, Any]:
        try:
            return json.loads((self.path / filename).read_bytes())
        except ValueError as error:
            raise InferenceError(f"{filename} of the lens {self.name} is not JSON.") from error


def save_lens(lens: Lens, model: TracedModel, record: dict[str, Any], destination: Path) -> None:
    """The folder appears whole or not at all. It must not hold anything yet."""
    assert lens.weights is not None and lens.biases is not None
    config = TunedLensConfig(
        base_model_name_or_path=model.name,
        base_model_revision=model.revision,
        d_model=model.width,
        num_hidden_layers=model.layers,
        unembed_hash=tensor_hash(model.head.weight.cpu().numpy()),
    )
    state = {}
    for name, tensors in (("weight", lens.weights), ("bias", lens.biases)):
        for index, tensor in enumerate([torch.zeros_like(tensors[0]), *tensors]):
            state[f"{index}.{name}"] = tensor.cpu().clone()
    staged = destination.with_name(f".{destination.name}.{uuid.uuid4().hex}")
    staged.mkdir(parents=True)
    try:
        with (staged / PARAMETERS).open("wb") as file:
            torch.save(state, file)
        (staged / CONFIG).write_text(json.dumps(config.to_dict(), indent=1))
        record = {**record, "model_fingerprint": model.fingerprint}
        (staged / FIT_RECORD).write_text(json.dumps(record, indent=1))
        staged.rename(destination)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _download(name: str) -> Path:
    try:
        folder = Path(hf_hub_download(name, PARAMETERS)).parent
    except (EntryNotFoundError, RepositoryNotFoundError):
        return load_lens_artifacts(name)[0].parent
    hf_hub_download(name, CONFIG, revision=folder.name)
    # Known to be absent, or else fetched: a failure here must not pass for "no fitted files".
    if try_to_load_from_cache(name, FIT_RECORD, revision=folder.name) is None:
        with suppress(RemoteEntryNotFoundError):
            hf_hub_download(name, FIT_RECORD, revision=folder.name)
    return folder
