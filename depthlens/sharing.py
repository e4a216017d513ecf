"""`runs export` and `runs import`: what has to hold before a run is packed or added."""

from pathlib import Path

from depthlens.errors import EXPECTED_ERRORS, Error
from depthlens.instruments import Instruments
from depthlens.lenses.keeping import keep_lens, kept_lens
from depthlens.progress import Progress
from depthlens.record import RunRecord, require_equal
from warehouse import moving
from warehouse.layout import Warehouse
from warehouse.preparing import prepare
from warehouse.runs import StoredRun


def export_run(run: StoredRun, file: Path, progress: Progress) -> None:
    record = RunRecord.of(run)
    if record.settings.lens != "logit" and not kept_lens(run.warehouse, record.lens_fingerprint):
        try:  # Format 1 kept no copy of a lens that the user gave.
            lens = Instruments.of_run(run, "cpu", progress).lens
            prepare(run.warehouse)
            keep_lens(run.warehouse, lens.folder, lens.fingerprint)
        except EXPECTED_ERRORS as error:
            progress.say(f"The run is packed without its lens, {record.settings.lens}. {error}")
    moving.pack(run, file)


def import_runs(
    origin: Path, warehouse: Warehouse, only: str | None, as_name: str | None
) -> list[str]:
    """Every run is checked before any is added. Returns the names that they have here."""
    if not origin.exists():
        raise Error(f"There is no file or folder {origin}.")
    prepare(warehouse)
    with moving.opened(origin, warehouse.staging) as other:
        if not other.run_names():
            raise Error(f"{origin} holds no run. Give a file from `runs export`, or a warehouse.")
        names = [StoredRun.find(other, only).name] if only else other.run_names()
        if as_name and len(names) > 1:
            raise Error(f"--as names one run. With --run, choose one of: {', '.join(names)}")
        pairs = [(StoredRun(other, n), StoredRun.named(warehouse, as_name or n)) for n in names]
        for theirs, ours in pairs:
            _require_fit(theirs, ours, origin)
        for theirs, ours in pairs:
            moving.add(theirs, ours)
    return [ours.name for _, ours in pairs]


def _require_fit(theirs: StoredRun, ours: StoredRun, origin: Path) -> None:
    for fault in theirs.faults(afresh=True):
        part = fault.folder.relative_to(theirs.warehouse.root)
        raise Error(f"In {origin}, the part {part} {fault.problem}. Ask for a sound copy.")
    incoming = RunRecord.of(theirs)
    moving.lens_parts(theirs)  # Verifies them.
    ours.require_intact()
    if existing := RunRecord.read(ours):
        advice = "Import it under another name, with --as NAME."
        require_equal(ours.name, existing.identity, incoming.identity, advice)
        moving.require_nested_draws(theirs, ours)
