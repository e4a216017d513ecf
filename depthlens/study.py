"""A study is what a user asks for: the defaults, then a TOML file, then flags."""

import difflib
import operator
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from depthlens.errors import Error
from depthlens.settings import RunSettings, require_between

BUNDLED = Path(__file__).with_name("studies")
BOS_CHOICES = ("auto", "always", "never")
# The keys of a study file. A list holds texts of the form NAME=VALUE.
KEYS: dict[str, type] = {
    **dict.fromkeys(["model", "revision", "tokenizer", "bos", "lens", "precision"], str),
    **dict.fromkeys(["source", "exclude"], str),
    **dict.fromkeys(["files", "context", "min_context", "predictions", "stride", "seed"], int),
    **dict.fromkeys(["column", "tag"], list),
    "keep_comments": bool,
    "null_threshold": float,
}
SAMPLES = ("sample", "sample:train")
# Keys that may be paths, with the words that never are.
LOCATIONS = {
    **{"model": (), "tokenizer": (), "lens": ("auto", "logit")},
    **{"source": SAMPLES, "exclude": SAMPLES},
}
type Values = dict[str, Any]  # Some of `KEYS`, checked.


@dataclass(frozen=True)
class Study:
    """Beside a run's settings, it has what may change from one job on that run to the next."""

    settings: RunSettings  # With `bos` at auto, the tokenizer has yet to decide `start_token`.
    bos: str
    source: str
    files: int
    tags: tuple[tuple[str, str], ...]  # Names and globs.


def load_study(name: str | os.PathLike[str] | None = None, **flags: Any) -> Study:
    """`name` is a bundled study or a file. Flags that are None were not given."""
    return complete_study(asked_values(name, **flags))


def asked_values(name: str | os.PathLike[str] | None = None, **flags: Any) -> Values:
    """What a study and flags say, without any default."""
    values = {}
    if name is not None:
        bundled = {path.stem: path for path in BUNDLED.glob("*.toml")}
        path = bundled.get(str(name), Path(name).expanduser())
        if not path.is_file():
            raise Error(f"There is no study {str(name)!r}. Give default, thesis or a TOML file.")
        values = _read(path)
    given = {key: value for key, value in flags.items() if value is not None}
    return values | _checked(given, Path(), where="")


def complete_study(values: Values) -> Study:
    return _study(_read(BUNDLED / "default.toml") | values)


def pairs(texts: tuple[str, ...], flag: str, form: str) -> list[tuple[str, str]]:
    split = [text.partition("=") for text in texts]
    for name, equals, value in split:
        if not (name and equals):
            raise Error(f"{flag} takes {form}, not {name + equals + value!r}.")
    return [(name, value) for name, _, value in split]


def _study(values: dict[str, Any]) -> Study:
    bos, source, files = (values.pop(key) for key in ("bos", "source", "files"))
    if bos not in BOS_CHOICES:
        raise Error(f"bos is one of {', '.join(BOS_CHOICES)}, not {bos!r}.")
    require_between("files", files, 1)
    tags = pairs(values.pop("tag", ()), "--tag", "NAME=GLOB")
    columns = dict(pairs(values.pop("column", ()), "--column", "ROLE=NAME"))
    values["columns"] = tuple(f"{role}={name}" for role, name in sorted(columns.items()))
    values.setdefault("stride", max(1, values["context"] // 4))
    # Spelling out a default must not make another run.
    for key, default in {"min_context": values["context"], "tokenizer": values["model"]}.items():
        if values.get(key) == default:
            del values[key]
    return Study(RunSettings(**values, start_token=bos == "always"), bos, source, files, (*tags,))


def _read(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise Error(f"The study {path} is not UTF-8, as TOML must be. Save it so.") from None
    except tomllib.TOMLDecodeError as error:
        raise Error(f"The study {path} is not valid TOML: {error}") from None
    for key in values.keys() - KEYS:
        close = difflib.get_close_matches(key, KEYS, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(KEYS)}."
        raise Error(f"Unknown key {key!r} in {path}. {hint}")
    return _checked(values, path.parent, where=f" in {path}")


def _checked(values: dict[str, Any], base: Path, where: str) -> dict[str, Any]:
    checked = {}
    for key, value in values.items():
        typed = _typed(value, KEYS[key])
        if typed is None:
            raise Error(f"{key}{where} must be of type {KEYS[key].__name__}.")
        checked[key] = _located(key, typed, base) if key in LOCATIONS else typed
    return checked


def _typed(value: Any, wanted: type) -> Any:
    """None if it is of another type. Notebooks also give paths, NumPy's numbers and mappings."""
    if isinstance(value, bool) or wanted is bool:
        return value if isinstance(value, bool) and wanted is bool else None
    if wanted is int and isinstance(value, Integral):
        return operator.index(value)
    if wanted is float and isinstance(value, Real):
        return float(value)
    if wanted is str and isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if wanted is list and isinstance(value, Mapping):
        globs = {name: [each] if isinstance(each, str) else each for name, each in value.items()}
        is_text = all(isinstance(each, list | tuple) for each in globs.values())
        return tuple(f"{name}={one}" for name in globs for one in globs[name]) if is_text else None
    if wanted is list and isinstance(value, str | list | tuple):
        texts = (value,) if isinstance(value, str) else tuple(value)
        return texts if all(isinstance(text, str) for text in texts) else None
    return None


def _located(key: str, value: str, base: Path) -> str:
    """Paths become absolute, so that a run means the same from every folder."""
    if not value.strip():
        raise Error(f"{key} is empty.")
    if key not in ("source", "exclude") and "://" in value:  # Not echoed: it may hold a token.
        raise Error(f"{key} is a URL. Give a Hub id such as owner/name, or a folder.")
    # Unlike pathlib these never raise, so a URL with a long token is not echoed in an error.
    path = base / os.path.expanduser(value)  # noqa: PTH111
    if value in LOCATIONS[key] or not os.path.exists(path):  # noqa: PTH110
        return value
    return str(path.resolve() if path.is_dir() else path.absolute())
