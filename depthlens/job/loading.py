"""Gets the tokenizer, the model and an engine ready, in that order, which is that of their cost."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from depthlens import instruments
from depthlens.errors import Error
from depthlens.instruments import Instruments, Reading
from depthlens.job.plan import ANOTHER_RUN, Plan
from depthlens.job.work import Work
from depthlens.lenses.keeping import keep_lens
from depthlens.progress import Progress
from depthlens.record import RunRecord, require_equal, stored_tokenizer, tokenizer_fingerprint
from depthlens.settings import Hardware
from inference.allocator import return_freed_memory, reuse_freed_memory
from inference.checkpoint import ModelSpec
from inference.tasks import Engine, notes_of
from ingest.sources import Source
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.checksums import digest_of
from warehouse.runs import StoredRun
lazy from depthlens.lenses.auto import more_text
lazy from depthlens.lenses.choosing import fitted_files
lazy from depthlens.lenses.excerpts import ExcerptChooser
lazy from inference.cluster import Cluster
lazy from inference.lens.travel import StoredLens
lazy from inference.model.backend import has_quick_bf16
lazy from inference.model.devices import release_memory
lazy from inference.model.loading import check_model
lazy from inference.worker import Recipe

if TYPE_CHECKING:  # A dataclass would load a lazy import that a field's type names.
    from depthlens.lenses.auto import MoreText


@dataclass
class Session:
    """An engine that is known to work, and what the run has to record about it."""

    run: StoredRun
    engine: Engine[Any]
    place: str  # Where it computes.
    has_quicker_bf16: bool  # Than the precision in use, as far as is known here.
    record: RunRecord
    tokenizer: Tokenizer
    lens_folder: Path | None
    layers: int
    heads: int
    vocabulary_size: int
    loaded: Instruments | None  # Until it is released.

    def begin_run(self) -> None:
        """Or hold this session to the record of a run that has begun."""
        run, record = self.run, self.record
        self._require_same_run()
        keep_lens(run.warehouse, self.lens_folder, record.lens_fingerprint)
        if not run.contents()["record"].shares:
            record.write(run, self.tokenizer, self.layers, self.heads, self.vocabulary_size)
        self._require_same_run()  # Another job may have been quicker.
        run.require_intact()
        run.write_receipts()

    def release_model(self) -> None:
        """An engine in this process keeps it. Where workers compute, nothing here needs it."""
        self.loaded = None
        release_memory()

    def _require_same_run(self) -> None:
        if stored := RunRecord.read(self.run):
            require_equal(self.run.name, stored.identity, self.record.identity, ANOTHER_RUN)
        draws = self.run.contents()["draws"].parts  # They outlive a record that was set aside.
        if {part.label.identity for part in draws} - {None, digest_of(self.record.identity)}:
            raise Error(f"Run {self.run.name!r} was made in another way. {ANOTHER_RUN}")


@dataclass(frozen=True)
class Groundwork:
    """What is known before the model is loaded, and is needed to draw files."""

    reading: Reading
    fitted: list[str]  # The ids of the files that the lens saw, or is about to.
    more_text: MoreText | None = None


@runtime_checkable
class _HasSource(Protocol):
    source: Source


def lay_groundwork(plan: Plan, hardware: Hardware, progress: Progress) -> Groundwork:
    """A new run's model gets its quick checks here."""
    settings = plan.settings
    if origin := plan.origin():
        run, record = origin
        revision = record.model_revision
        tokenizer = stored_tokenizer(run) or instruments.load_tokenizer(settings, revision)
        return Groundwork(Reading(tokenizer, record.start_token_id), record.fitted)

    reading = plan.reading or Reading.load(settings, "always" if settings.start_token else "never")
    spec = instruments.model_spec(settings, None, hardware.device)
    width = check_model(spec, settings.context, here=not hardware.scheduler)
    fitted = fitted_files(settings.lens, reading.tokenizer)
    if settings.lens != "auto" or not isinstance(plan, _HasSource):
        return Groundwork(reading, fitted)
    chooser = ExcerptChooser(reading.tokenizer, settings, progress)
    more = more_text(width, plan.source, plan.languages, chooser)
    return Groundwork(reading, [*fitted, *more.excerpts], more)


@contextmanager
def started(
    plan: Plan,
    work: Work,
    groundwork: Groundwork,
    new_files: int,
    hardware: Hardware,
    progress: Progress,
) -> Iterator[Session]:
    reuse_freed_memory()
    origin, reading = plan.origin(), groundwork.reading
    stored = origin[1] if origin else None
    spec = instruments.model_spec(plan.settings, stored, hardware.device)
    earlier = _latest_backend(plan.run) or (_latest_backend(origin[0]) if origin else None)
    targets = plan.targets_left(work) + new_files * plan.settings.predictions
    windows = targets // plan.settings.stride // (hardware.workers or 1)
    spec = replace(
        spec, backend=hardware.backend, earlier_backend=earlier, expected_windows=windows
    )
    # With a scheduler, the device is the workers'. This process only checks the model.
    here = replace(spec, device="cpu") if hardware.scheduler else spec
    loaded = instruments.load(here, plan.settings, reading, progress, origin, groundwork.more_text)
    model = loaded.model
    return_freed_memory()  # Fitting and reading a lens leave much behind.
    with ExitStack() as running:
        session = Session(
            plan.run,
            _start_engine(work, spec, loaded, hardware, progress, running),
            "Dask workers" if hardware.uses_cluster else model.device_name,
            model.precision == "fp32"
            and (bool(hardware.scheduler) or has_quick_bf16(model.device)),
            _record(plan, loaded, groundwork.fitted, stored),
            reading.tokenizer,
            loaded.lens.folder,
            model.layers,
            model.heads,
            model.vocabulary_size,
            loaded,
        )
        del loaded, model
        yield session


def _start_engine(
    work: Work,
    spec: ModelSpec,
    loaded: Instruments,
    hardware: Hardware,
    progress: Progress,
    running: ExitStack,
) -> Engine[Any]:
    task, lens = work.task(loaded.reading.start_token), loaded.lens.translators
    if not hardware.uses_cluster:
        engine = task.start(loaded.model, lens, hardware.batch_size)
        for note in notes_of(engine):
            progress.say(note)
        return engine

    send_model = hardware.scheduler is not None
    stored_lens = StoredLens(loaded.lens.folder, lens.fingerprint)
    recipe = Recipe.of(spec, loaded.model, stored_lens, task, hardware.batch_size, send_model)
    return running.enter_context(
        Cluster(recipe, lens, hardware.workers, hardware.scheduler, progress.say)
    )


def _record(
    plan: Plan, loaded: Instruments, fitted: list[str], origin: RunRecord | None
) -> RunRecord:
    model, tokenizer = loaded.model, loaded.reading.tokenizer
    found: dict[str, Any] = {
        "settings": plan.settings,
        "model_fingerprint": model.fingerprint,
        "lens_fingerprint": loaded.lens.fingerprint,
        "tokenizer_fingerprint": tokenizer_fingerprint(tokenizer, model.vocabulary_size),
        "folders": instruments.folder_stamp(plan.settings),
    }
    if origin:
        return replace(origin, **found)
    return RunRecord(
        **found,
        model_revision=model.revision,
        fitted=fitted,
        start_token_id=loaded.reading.start_token,
        tokenizer_adds_start_token=tokenizer.adds_start_token,
        finds_repositories=True,
    )


def _latest_backend(run: StoredRun) -> str | None:
    newest = run.contents()["scores"].shares[-1:]
    files = run.rows_of(schemas.SCORED_FILES, newest, ["scored_at", "backend"])
    return max(files, key=lambda file: file["scored_at"], default={}).get("backend")
