"""What `--model` names: full weights, and perhaps an adapter on them. Nothing here needs torch."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from inference import InferenceError
from inference.folders import ModelFolder
from inference.weight_files import (
    ADAPTER_CONFIG,
    ADAPTER_WEIGHTS,
    TRAINER_CHECKPOINT,
    adapter_files,
    is_whole_model,
    model_files,
    require_complete,
)

TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", "vocab.txt")


@dataclass(frozen=True)
class ModelSpec:
    """Which model to load, and how to run it."""

    name: str  # A folder or a Hub id.
    revision: str | None = None
    precision: str = "fp32"
    device: str | None = None  # None takes a GPU if there is a usable one.
    backend: str = "auto"  # Or `plain`.
    earlier_backend: str | None = None  # `auto` keeps this one if the machine can run it.
    expected_windows: int = 0  # About how many it will score. Only a long job repays compiling.


@dataclass(frozen=True)
class Checkpoint:
    weights: ModelFolder
    adapter: ModelFolder | None = None

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> Self:
        """Refuses a folder whose files cannot load. Of a Hub model it fetches only JSON files."""
        folder = ModelFolder.open(name, revision)
        adapter = _find_adapter(folder)
        if adapter and not is_whole_model(folder):
            folder = _open_base(adapter)
        found = cls(folder, adapter)
        for part, files in found.files().items():
            if part.is_local:
                for file in files:
                    require_complete(part.fetch(file))
        return found

    @property
    def revision(self) -> str | None:
        """The Hub commit of what was named: the adapter, if there is one."""
        return (self.adapter or self.weights).commit

    def files(self) -> dict[ModelFolder, list[str]]:
        """All that loading reads."""
        files = {self.weights: model_files(self.weights)}
        if self.adapter:
            files.setdefault(self.adapter, []).extend(adapter_files(self.adapter))
        return files


def tokenizer_location(name: str, revision: str | None = None) -> tuple[str, str | None]:
    """The model's own tokenizer; else that of the folder it was saved into; else its base's."""
    named = ModelFolder.open(name, revision)
    for folder in (named, *_saved_into(named)):
        if not folder.files.isdisjoint(TOKENIZER_FILES):
            return folder.name, folder.commit
    base = Checkpoint.find(name, named.commit).weights
    if base != named:
        return tokenizer_location(base.name, base.commit)
    return name, named.commit


def local_files(name: str) -> list[Path]:
    """Every file on this machine that decides the weights. It asks no server, and never fails."""
    if not Path(name).is_dir():
        return []
    folder, paths = ModelFolder.open(name), []
    with suppress(InferenceError, OSError):  # Loading will say what is wrong.
        if adapter := _find_adapter(folder):
            paths += [Path(str(adapter), file) for file in adapter_files(adapter)]
            if not is_whole_model(folder):
                if not Path(base := _base_name(adapter)).is_dir():
                    return paths
                folder = ModelFolder.open(base)
        paths += [Path(folder.name, file) for file in model_files(folder)]
    return paths


def _find_adapter(folder: ModelFolder) -> ModelFolder | None:
    """PEFT saves the adapter named `default` in the folder, and any other in a subfolder."""
    if not folder.files.isdisjoint((ADAPTER_CONFIG, *ADAPTER_WEIGHTS)):
        adapter_files(folder)  # Half an adapter is refused, and not passed over.
        return folder
    if is_whole_model(folder) and not folder.is_local:
        return None  # A Hub id means the model, whichever adapters are published with it.
    names = [
        name
        for name in folder.subfolders
        if ADAPTER_CONFIG in folder.subfolder(name).files and not TRAINER_CHECKPOINT.fullmatch(name)
    ]
    if not names:
        return None
    if len(names) > 1:
        raise InferenceError(
            f"{folder} holds several adapters ({', '.join(names)}). Give the subfolder of one"
            f"{'' if folder.is_local else ', after `hf download`'}."
        )
    adapter = folder.subfolder(names[0])
    if is_whole_model(folder) and not _same_place(_base_name(adapter), folder.name):
        raise InferenceError(
            f"{folder} holds full weights and the adapter {names[0]} of another model, which may "
            f"be merged into them already. Give {adapter}, or move it out of the folder."
        )
    return adapter


def _open_base(adapter: ModelFolder) -> ModelFolder:
    name = _base_name(adapter)
    revision = None if Path(name).is_dir() else adapter.read_json(ADAPTER_CONFIG).get("revision")
    try:
        base = ModelFolder.open(name, revision)
    except InferenceError as error:
        raise InferenceError(
            f"The adapter {adapter} needs the base model that its {ADAPTER_CONFIG} names as "
            f"base_model_name_or_path. {error}"
        ) from error
    saved_together = _same_place(name, str(Path(str(adapter)).parent))
    if ADAPTER_CONFIG in base.files and not (saved_together and is_whole_model(base)):
        raise InferenceError(
            f"The base of the adapter {adapter}, {base}, holds an adapter too. Merge that one, "
            "and name the result as base_model_name_or_path."
        )
    return base


def _base_name(adapter: ModelFolder) -> str:
    if name := adapter.read_json(ADAPTER_CONFIG).get("base_model_name_or_path"):
        return str(name)
    raise InferenceError(
        f"The adapter {adapter} names no base model. Set base_model_name_or_path in its "
        f"{ADAPTER_CONFIG}."
    )


def _saved_into(folder: ModelFolder) -> list[ModelFolder]:
    """Trainer's output folder, for a checkpoint in it."""
    path = Path(folder.name).absolute()
    if folder.is_local and TRAINER_CHECKPOINT.fullmatch(path.name):
        return [ModelFolder.open(str(path.parent))]
    return []


def _same_place(name: str, other: str) -> bool:
    return Path(name).resolve() == Path(other).resolve()
