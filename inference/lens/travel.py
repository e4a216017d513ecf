"""How a worker gets its job's lens, which for a 7B model is 2 GB.

It reads the lens's folder if it can. Only if some worker cannot, the job leaves one copy with the
scheduler, in layers, for such workers to fetch.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import distributed
import torch

from inference import InferenceError
from inference.lens.folder import LensFolder
from inference.lens.translators import Lens
from inference.model.traced import TracedModel


@dataclass(frozen=True)
class StoredLens:
    folder: Path | None  # On the job's machine. None for the logit lens.
    fingerprint: str

    def find(self, model: TracedModel, job: str) -> Lens | None:
        """On a worker. None until the `job` has published it."""
        if self.folder is None:
            return Lens()
        with suppress(InferenceError, OSError):
            lens = LensFolder(str(self.folder), self.folder).load(model)
            if lens.fingerprint == self.fingerprint:
                return lens
        return _fetch(distributed.get_client(), job, model.layers - 1, model.width)


def publish(client: distributed.Client, job: str, lens: Lens) -> None:
    assert lens.weights is not None and lens.biases is not None
    for layer, (weight, bias) in enumerate(zip(lens.weights, lens.biases, strict=True)):
        client.publish_dataset([weight.numpy(), bias.numpy()], name=f"{job}/{layer}")


def withdraw(client: distributed.Client, job: str) -> None:
    for name in client.list_datasets():
        if str(name).startswith(f"{job}/"):
            client.unpublish_dataset(name)


def _fetch(client: distributed.Client, job: str, layers: int, width: int) -> Lens | None:
    if f"{job}/{layers - 1}" not in client.list_datasets():
        return None
    weights, biases = torch.empty(layers, width, width), torch.empty(layers, width)
    for layer in range(layers):
        weights[layer], biases[layer] = map(torch.tensor, client.get_dataset(f"{job}/{layer}"))
    return Lens(weights, biases)
