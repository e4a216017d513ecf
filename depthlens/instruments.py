"""Loads the tokenizer, model and lens that settings name, and holds them to a run's record."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from depthlens.errors import Error
from depthlens.progress import Progress
from depthlens.record import RunRecord, tokenizer_of
from depthlens.settings import RunSettings
from inference.checkpoint import ModelSpec, local_files, tokenizer_location
from ingest.sources.base import stamp_files
from ingest.tokens import Tokenizer
from warehouse.runs import StoredRun
lazy from depthlens.lenses.auto import MoreText
lazy from depthlens.lenses.choosing import choose_lens, lens_of_run
lazy from inference.model import traced

if TYPE_CHECKING:  # A dataclass would load a lazy import that a field's type names.
    from depthlens.lenses.choosing import ChosenLens
    from inference.model.traced import TracedModel


@dataclass(frozen=True)
class Reading:
    """How text becomes windows."""

    tokenizer: Tokenizer
    start_token: int | None

    @classmethod
    def load(cls, settings: RunSettings, bos: str) -> Reading:
        tokenizer = load_tokenizer(settings)
        if bos == "never" or (bos == "auto" and not tokenizer.adds_start_token):
            return cls(tokenizer, None)
        if tokenizer.start_token is None:
            raise Error(f"The tokenizer of {settings.model} has no start token. Use --bos never.")
        return cls(tokenizer, tokenizer.start_token)

    @classmethod
    def of_run(cls, run: StoredRun) -> Reading:
        return cls(tokenizer_of(run), RunRecord.of(run).start_token_id)


@dataclass(frozen=True)
class Instruments:
    reading: Reading
    model: TracedModel
    lens: ChosenLens

    @classmethod
    def of_settings(
        cls, settings: RunSettings, reading: Reading, device: str | None, progress: Progress
    ) -> Instruments:
        return load(model_spec(settings, None, device), settings, reading, progress)

    @classmethod
    def of_run(cls, run: StoredRun, device: str | None, progress: Progress) -> Instruments:
        record = RunRecord.of(run)
        spec = model_spec(record.settings, record, device)
        return load(spec, record.settings, Reading.of_run(run), progress, (run, record))


def load_tokenizer(settings: RunSettings, revision: str | None = None) -> Tokenizer:
    if settings.tokenizer:
        return Tokenizer.load(settings.tokenizer)
    return Tokenizer.load(*tokenizer_location(settings.model, revision or settings.revision))


def model_spec(settings: RunSettings, record: RunRecord | None, device: str | None) -> ModelSpec:
    """A run keeps to the commit that it began with, even if its branch has moved on."""
    revision = record.model_revision if record else settings.revision
    return ModelSpec(settings.model, revision, settings.precision, device)


def load(
    spec: ModelSpec,
    settings: RunSettings,
    reading: Reading,
    progress: Progress,
    begun: tuple[StoredRun, RunRecord] | None = None,
    more_text: MoreText | None = None,
) -> Instruments:
    """For a run that has `begun`, both must have the weights that it was made with.

    A derived run's model comes ablated, so that no command can use the intact one by mistake.
    """
    model = traced.TracedModel.load(spec)
    for note in filter(None, [model.device_note, model.adapter_note]):
        progress.say(note)
    if (reading.start_token or 0) >= model.vocabulary_size:
        raise Error(f"The model {spec.name} lacks its tokenizer's start token. Use --bos never.")
    if begun is None:
        lens = choose_lens(settings.lens, model, reading, progress, more_text)
        return Instruments(reading, model, lens)
    run, record = begun
    found = record.ablation.fingerprint(model.fingerprint)
    _require_unchanged(run, f"model {settings.model}", found, record.model_fingerprint)
    lens = lens_of_run(run.warehouse, record, settings.lens, model, reading, progress)
    _require_unchanged(run, f"lens {settings.lens}", lens.fingerprint, record.lens_fingerprint)
    return Instruments(reading, model.ablated(record.ablation), lens)


def folder_stamp(settings: RunSettings) -> str:
    """Changes when a local model or lens is saved over. Checking it needs no torch."""
    folders = [Path(name) for name in (settings.model, settings.lens) if Path(name).is_absolute()]
    files = [*sorted(folder.glob("*")) for folder in folders]
    weights = local_files(settings.model)
    is_adapted = any(file.name == "adapter_config.json" for file in weights)
    return stamp_files(files + weights if is_adapted else files)


def _require_unchanged(run: StoredRun, what: str, found: str, recorded: str) -> None:
    if found != recorded:
        raise Error(
            f"The {what} no longer has the weights that run {run.name!r} was made with. "
            "Restore them, or start another run with --run NAME."
        )
