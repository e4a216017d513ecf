"""Gets the tokenizer, the model and an engine ready, in that order, which is that of their cost."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from depthlens import instruments
from depthlens.errors import Error
from depthlens.instruments import Instruments, Reading
from depthlens.job.plan import ANOTHER_RUN, Plan
from depthlens.job.work import Work
from depthlens.lenses.keeping import keep_lens
from depthlens.progress import Progress
from depthlens.record import RunRecord, require_equal, stored_tokenizer, tokenizer_fingerprint
from depthlens.settings import Hardware
from inference.allocator import reuse_freed_memory
from inference.checkpoint import ModelSpec
from inference.tasks import Engine
from ingest.tokens import Tokenizer
from warehouse import schemas
from warehouse.checksums import digest_of
from warehouse.runs import StoredRun


@dataclass(frozen=True)
class Session:
    """An engine that is known to work, and what the run has to record about it."""

    run: StoredRun
    engine: Engine[Any]
    place: str  # Where it computes.
    record: RunRecord
    tokenizer: Tokenizer
    lens_folder: Path | None
    layers: int
    heads: int
    vocabulary_size: int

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

    def _require_same_run(self) -> None:
        if stored := RunRecord.read(self.run):
            require_equal(self.run.name, stored.identity, self.record.identity, ANOTHER_RUN)
        draws = self.run.contents()["draws"].parts  # They outlive a record that was set aside.
        if {part.label.identity for part in draws} - {None, digest_of(self.record.identity)}:
            raise Error(f"Run {self.run.name!r} was made in another way. {ANOTHER_RUN}")


def open_reading(plan: Plan, hardware: Hardware) -> tuple[Reading, list[str]]:
    """Also the ids of the files that the lens saw. A new run's model gets its quick checks here."""
    settings = plan.settings
    if origin := plan.origin():
        run, record = origin
        revision = record.model_revision
        tokenizer = stored_tokenizer(run) or instruments.load_tokenizer(settings, revision)
        return Reading(tokenizer, record.start_token_id), record.fitted

    from depthlens.lenses.choosing import fitted_files
    from inference.model.loading import check_model

    reading = plan.reading or Reading.load(settings, "always" if settings.start_token else "never")
    spec = instruments.model_spec(settings, None, hardware.device)
    check_model(spec, settings.context, here=not hardware.scheduler)
    return reading, fitted_files(settings.lens, reading.tokenizer)


@contextmanager
def started(
    plan: Plan,
    work: Work,
    reading: Reading,
    fitted: list[str],
    hardware: Hardware,
    progress: Progress,
) -> Iterator[Session]:
    from inference.model.devices import release_memory

    reuse_freed_memory()
    origin = plan.origin()
    stored = origin[1] if origin else None
    spec = instruments.model_spec(plan.settings, stored, hardware.device)
    earlier = _latest_backend(plan.run) or (_latest_backend(origin[0]) if origin else None)
    spec = replace(spec, backend=hardware.backend, earlier_backend=earlier)
    # With a scheduler, the device is the workers'. This process only checks the model.
    here = replace(spec, device="cpu") if hardware.scheduler else spec
    loaded = instruments.load(here, plan.settings, reading, progress, origin)
    model = loaded.model
    with ExitStack() as running:
        session = Session(
            plan.run,
            _start_engine(work, spec, loaded, hardware, progress, running),
            "Dask workers" if hardware.uses_cluster else model.device_name,
            _record(plan, loaded, fitted, stored),
            reading.tokenizer,
            loaded.lens.folder,
            model.layers,
            model.heads,
            model.vocabulary_size,
        )
        del loaded, model
        release_memory()  # Where workers compute, this process no longer needs its model.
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
        return task.start(loaded.model, lens, hardware.batch_size)

    from inference.cluster import Cluster
    from inference.worker import Recipe

    send_model = hardware.scheduler is not None
    recipe = Recipe.of(spec, loaded.model, lens, task, hardware.batch_size, send_model)
    return running.enter_context(
        Cluster(recipe, hardware.workers, hardware.scheduler, progress.say)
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
