"""What a run says about itself: its settings, and the model, lens and tokenizer that it met."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from depthlens.errors import Error
from depthlens.settings import RunSettings
from inference.ablation import Ablation, HeadId
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.checksums import digest_of
from warehouse.format_1 import SETTINGS
from warehouse.parts import Label
from warehouse.runs import StoredRun

TOKENIZER = "tokenizer.json"
# Settings that say where something is on one machine. Fingerprints and draws say what it is.
PLACES = ("model", "revision", "tokenizer", "lens", "columns", "exclude", "mean_source")


@dataclass(frozen=True)
class RunRecord:
    """As in `RunSettings`, a default is what held for runs that were stored without the field."""

    settings: RunSettings
    model_fingerprint: str
    lens_fingerprint: str
    tokenizer_fingerprint: str
    model_revision: str | None
    folders: str  # A stamp of the local files that the model and lens came from.
    fitted: list[str]  # The files that the lens was fitted on.
    start_token_id: int | None = None
    tokenizer_adds_start_token: bool | None = None
    finds_repositories: bool = False
    base_run: str | None = None  # Of a derived run.
    mean_windows: list[list[int]] = field(default_factory=list)  # The tokens of its `mean_files`.

    @classmethod
    def read(cls, run: StoredRun) -> Self | None:
        """None if the run has not begun."""
        path = run.file("record", "record", SETTINGS) or run.folder / SETTINGS
        try:
            stored = json.loads(path.read_bytes())
            own = {f.name: stored.pop(f.name) for f in fields(cls) if f.name in stored}
            record = cls(RunSettings.from_stated(stored), **own)
        except FileNotFoundError:
            return None
        except ValueError, TypeError:
            raise Error(
                f"{path} is damaged, or from a newer depthlens. Copy it again, or upgrade."
            ) from None
        if run.contents().identity not in (None, digest_of(record.identity)):
            raise Error(f"{path} does not describe the results beside it. Copy it again.")
        return record

    @classmethod
    def of(cls, run: StoredRun) -> Self:
        run.require_intact("record")
        if record := cls.read(run):
            return record
        raise Error(f"Run {run.name!r} has lost its settings. Repeat its `depthlens infer`.")

    @property
    def ablation(self) -> Ablation:
        heads = tuple(map(HeadId.parse, self.settings.ablated_heads))
        return Ablation(heads, self.settings.skipped_layers, self.mean_windows)

    @property
    def identity(self) -> dict[str, Any]:
        """Results may be mixed only where all of this is equal."""
        fingerprints = ("model_fingerprint", "lens_fingerprint", "tokenizer_fingerprint")
        identity = {k: v for k, v in self.settings.stated().items() if k not in PLACES}
        if self.start_token_id is not None:
            identity["start_token"] = self.start_token_id
        return identity | {name: getattr(self, name) for name in fingerprints}

    @property
    def slicing(self) -> str:
        """Runs for which this is equal score the same part of any file that they share."""
        own = self.settings
        chosen_by = [self.tokenizer_fingerprint, own.seed, own.least_context, own.predictions]
        return own.like or digest_of(chosen_by)[:12]

    def write(
        self, run: StoredRun, tokenizer: Tokenizer, layers: int, heads: int, vocabulary_size: int
    ) -> None:
        """Of jobs that race to begin a run, the first one's record holds."""
        settings, own = self.settings, asdict(self)
        del own["settings"]
        row = asdict(settings) | own
        row |= {
            "run": run.name,
            "layers": layers,
            "heads": heads,
            "created_at": datetime.now(UTC),
            "predictions_per_file": settings.predictions,
            "tokenizer": settings.tokenizer or settings.model,
            "start_token": self.start_token_id,
            "min_context": settings.least_context,
            "excluded_source": settings.exclude,
        }
        row |= {name: [row[name]] for name in ("ablated_heads", "skipped_layers", "mean_files")}
        sizes = [*map(len, tokenizer.token_bytes), *[0] * vocabulary_size]
        tokens = {
            "run": run.name,
            "token_id": range(vocabulary_size),
            "token": token_texts(tokenizer, vocabulary_size),
            "bytes": sizes[:vocabulary_size],
        }
        with run.stage("record") as part:
            part.append(schemas.RUNS, {name: row[name] for name in schemas.RUNS.schema.names})
            part.append(schemas.TOKENS, tokens)
            (part.folder / TOKENIZER).write_text(tokenizer.to_json(), encoding="utf-8")
            (part.folder / SETTINGS).write_text(json.dumps(settings.stated() | own, indent=1))
            run.publish(part, Label(keys=("record",), identity=digest_of(self.identity)), "0")


def stored_tokenizer(run: StoredRun) -> Tokenizer | None:
    path = run.file("record", "record", TOKENIZER)
    return Tokenizer.from_json(path.read_text(encoding="utf-8")) if path else None


def tokenizer_of(run: StoredRun) -> Tokenizer:
    if tokenizer := stored_tokenizer(run):
        return tokenizer
    raise Error(f"Run {run.name!r} has lost its tokenizer. Repeat its `depthlens infer`.")


def token_texts(tokenizer: Tokenizer, vocabulary_size: int) -> list[str]:
    """One for each id of a model. Many pad their output, and a lens may pick those ids."""
    padding = [f"<id {token}>" for token in range(tokenizer.size, vocabulary_size)]
    return tokenizer.token_texts[:vocabulary_size] + padding


def tokenizer_fingerprint(tokenizer: Tokenizer, vocabulary_size: int) -> str:
    texts = tokenizer.token_texts[:vocabulary_size]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


def require_equal(name: str, stored: dict[str, Any], wanted: dict[str, Any], advice: str) -> None:
    for key in dict.fromkeys([*stored, *wanted]):
        if stored.get(key) != wanted.get(key):
            raise Error(
                f"Run {name!r} has {key} {stored.get(key)!r}, not {wanted.get(key)!r}. {advice}"
            )


def is_elsewhere(location: str | None) -> bool:
    """Whether it is a folder of another machine, or one that has been moved."""
    return location is not None and Path(location).is_absolute() and not Path(location).exists()
