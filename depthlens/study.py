"""A study is the settings of an experiment: the defaults, then a TOML file, then flags."""

import difflib
import hashlib
import json
import os
import re
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_type_hints

from depthlens import UsageError

BUNDLED = Path(__file__).with_name("studies")
PRECISIONS = ("fp32", "bf16", "fp16")
# Settings that may be paths, with the words that never are.
LOCATIONS = {"model": (), "lens": ("auto", "logit"), "source": ("sample", "sample:train")}
LARGEST = 2**31 - 1


@dataclass(frozen=True)
class Study:
    model: str
    lens: str
    source: str
    files: int
    context: int
    predictions: int
    stride: int
    precision: str
    seed: int
    null_threshold: float

    def __post_init__(self) -> None:
        for name in ("files", "context", "predictions", "stride", "seed"):
            lowest, value = 0 if name == "seed" else 1, getattr(self, name)
            if not lowest <= value <= LARGEST:
                raise UsageError(f"{name} must be from {lowest} to {LARGEST}, not {value}.")
        if self.stride > self.context:
            raise UsageError(f"stride {self.stride} is more than the context of {self.context}.")
        if self.precision not in PRECISIONS:
            raise UsageError(
                f"precision is one of {', '.join(PRECISIONS)}, not {self.precision!r}."
            )
        if not 0 < self.null_threshold < 1:
            raise UsageError(f"null_threshold lies between 0 and 1, not at {self.null_threshold}.")

    def run_settings(self) -> dict[str, Any]:
        """What all results in a run share. `files` may grow, and a source is per language."""
        return {key: value for key, value in asdict(self).items() if key not in ("files", "source")}

    def run_name(self, source_name: str) -> str:
        """Readable, and different whenever a setting is."""
        identity = json.dumps([self.run_settings(), source_name], sort_keys=True)
        words = [Path(name).name[:30] for name in (self.model, source_name)]
        words += [f"stride{self.stride}", hashlib.sha256(identity.encode()).hexdigest()[:6]]
        return re.sub(r"[^a-z0-9.]+", "-", "-".join(words).lower()).lstrip("-.")


@dataclass(frozen=True)
class Hardware:
    """Where a study runs. None of this is part of a run's identity."""

    device: str | None = None
    batch_size: int | None = None
    workers: int | None = None
    scheduler: str | None = None


def load_study(name: str | None = None, **flags: Any) -> Study:
    """`name` is a bundled study or a file. Flags that are None were not given."""
    settings = _read(BUNDLED / "default.toml")
    if name is not None:
        bundled = {path.stem: path for path in BUNDLED.glob("*.toml")}
        path = bundled.get(name, Path(name).expanduser())
        if not path.is_file():
            raise UsageError(f"There is no study {name!r}. Give default, thesis or a TOML file.")
        settings |= _read(path)
    settings |= _locate({key: value for key, value in flags.items() if value is not None}, Path())
    settings.setdefault("stride", max(1, settings["context"] // 4))
    return Study(**settings)


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"The study {path} is not UTF-8, as TOML must be. Save it so.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"The study {path} is not valid TOML: {error}") from None
    types = get_type_hints(Study)
    for key, value in settings.items():
        if key not in types:
            close = difflib.get_close_matches(key, types, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(types)}."
            raise UsageError(f"Unknown key {key!r} in {path}. {hint}")
        if type(value) is not types[key]:
            raise UsageError(f"{key} in {path} must be of type {types[key].__name__}.")
    return _locate(settings, path.parent)


def _locate(settings: dict[str, Any], base: Path) -> dict[str, Any]:
    """Paths become absolute, so that a run means the same from every folder."""
    located = dict(settings)
    for key in LOCATIONS.keys() & settings.keys():
        if not settings[key].strip():
            raise UsageError(f"{key} is empty.")
        if key != "source" and "://" in settings[key]:  # Not echoed: it may hold a token.
            raise UsageError(f"{key} is a URL. Give a Hub id such as owner/name, or a folder.")
        # Unlike pathlib these never raise, so a URL with a long token is not echoed in an error.
        path = base / os.path.expanduser(settings[key])  # noqa: PTH111
        if settings[key] not in LOCATIONS[key] and os.path.exists(path):  # noqa: PTH110
            located[key] = str(path.resolve() if path.is_dir() else path.absolute())
    return located
