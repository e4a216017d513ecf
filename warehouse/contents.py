"""Which parts of a run count, and for which of their files. Every reader and job asks here.

Copies, merges and killed jobs can leave a file in several parts, or leave a part out. The rules
below count each file once, or find a fault, and a run with a fault gives no numbers.
"""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from warehouse.layout import LENSES, Warehouse, entries, is_there, read_part
from warehouse.parts import Label, NewerPart, Part, UnreadablePart
from warehouse.schemas import FILE_KINDS, LENS_KINDS, RUN_KINDS

RECORD_AGAIN = "Copy it again, repeat the run's `depthlens infer`, or delete the run."


@dataclass(frozen=True)
class Share:
    """A part, less the files that count elsewhere or not at all."""

    part: Part
    left_out: frozenset[str] = frozenset()

    @property
    def keys(self) -> frozenset[str]:
        return self.part.keys - self.left_out


@dataclass(frozen=True)
class Fault:
    folder: Path  # Of the part, which may be missing.
    problem: str  # Completes a sentence that starts with the part.
    remedy: str | None = None  # Where setting the part aside is not the one.

    def __str__(self) -> str:
        root = shlex.quote(str(self.folder.parents[3]))
        remedy = self.remedy or (
            "Copy it again from a sound warehouse, or run "
            f"`depthlens runs check --set-aside --warehouse {root}` and repeat the command that "
            "made it."
        )
        return f"The part {self.folder} {self.problem}. {remedy}"


@dataclass
class Holding:
    """All parts of one kind."""

    shares: list[Share] = field(default_factory=list)
    replaced: list[Part] = field(default_factory=list)  # Other parts hold all that these do.
    waiting: list[Part] = field(default_factory=list)  # What these build on is not there.
    faults: list[Fault] = field(default_factory=list)
    orphans: list[Fault] = field(default_factory=list)  # Signs that what they build on is lost.

    @property
    def parts(self) -> list[Part]:
        return [*(share.part for share in self.shares), *self.replaced, *self.waiting]

    def of(self, language: str) -> list[Share]:
        return [share for share in self.shares if share.part.label.language == language]

    def keys(self, language: str) -> set[str]:
        return {*share.keys for share in self.of(language)}

    def keys_like(self, label: Label) -> set[str]:
        alike = [share for share in self.shares if share.part.label.topic == label.topic]
        return {*share.keys for share in alike}

    def has_other_design(self, label: Label) -> bool:
        """Whether a part with this label would replace some that count now."""
        stored = (share.part.label for share in self.of(label.language))
        return any(each.variant == label.variant and each.design != label.design for each in stored)


class Contents:
    """One owner's parts at one moment. A kind's manifests are read when it is first asked for."""

    def __init__(self, warehouse: Warehouse, owner: str) -> None:
        self.warehouse, self.owner = warehouse, owner
        self.kinds = LENS_KINDS if owner == LENSES else tuple(RUN_KINDS)
        # Jobs write a part after those that it builds on, and its receipt last. Listing in the
        # opposite order never sees the one without the other.
        self._receipts = self._list(warehouse.receipts)
        self._names = self._list(warehouse.parts)
        self._holdings: dict[str, Holding] = {}

    def __getitem__(self, kind: str) -> Holding:
        if kind not in self._holdings:
            self._holdings[kind] = self._sort_out(kind)
        return self._holdings[kind]

    @property
    def state(self) -> tuple[tuple[str, ...], ...]:
        """Differs whenever a part has come or gone."""
        return tuple(map(tuple, [*self._names.values(), *self._receipts.values()]))

    @property
    def identity(self) -> str | None:
        return next((share.part.label.identity for share in self["record"].shares), None)

    def folders(self, kind: str) -> list[Path]:
        return [self._folder(kind, name) for name in self._names[kind]]

    def faults(self, kind: str) -> list[Fault]:
        """Those that put this kind in doubt: first in what it builds on, then in itself."""
        basis = RUN_KINDS.get(kind)
        built_on_it = [other for other, its_basis in RUN_KINDS.items() if its_basis == kind]
        orphans = [
            orphan
            for other in built_on_it
            if kind != "record" and not set(self._names[other]) <= set(self._receipts[other])
            for orphan in self[other].orphans
        ]
        return [*(self.faults(basis) if basis else []), *self[kind].faults, *orphans]

    def _list(self, tree: Path) -> dict[str, list[str]]:
        return {kind: entries(f"{tree}/{self.owner}/{kind}") for kind in reversed(self.kinds)}

    def _folder(self, kind: str, name: str) -> Path:
        return self.warehouse.parts.joinpath(self.owner, kind, name)

    def _sort_out(self, kind: str) -> Holding:
        holding = Holding()
        parts = list(self._read(kind, holding))
        holding.faults += self._lost(kind, parts)
        if RUN_KINDS.get(kind):
            parts = list(self._of_this_run(parts, holding))
        if RUN_KINDS.get(kind) == "training":
            parts = list(self._of_current_training(parts, holding))
        parts = list(_without_copies(parts, holding))
        if kind == "draws":
            holding.shares += _first_draw_counts(parts, holding)
        elif kind in FILE_KINDS:
            parts = list(_of_newest_design(parts, holding))
            holding.shares += self._of_drawn_files(_newest_counts(parts, holding), holding)
        else:
            holding.shares += _newest_counts(parts, holding)
        if kind == "record" and not parts and not holding.faults and self._has_results():
            holding.faults.append(Fault(self._folder(kind, "0"), "is missing", RECORD_AGAIN))
        return holding

    def _read(self, kind: str, holding: Holding) -> Iterator[Part]:
        for folder in self.folders(kind):
            try:
                yield read_part(folder)
            except NewerPart as error:
                holding.faults.append(Fault(folder, str(error), "Upgrade depthlens."))
            except UnreadablePart as error:
                # It may also be a stray file, or have been replaced just now.
                if is_there(folder) and not folder.is_file():
                    holding.faults.append(Fault(folder, str(error)))

    def _lost(self, kind: str, parts: list[Part]) -> Iterator[Fault]:
        """Parts that have a receipt and are not there, unless others hold all that they did."""
        for name in sorted(set(self._receipts[kind]) - set(self._names[kind])):
            folder = self._folder(kind, name)
            receipt = self.warehouse.receipt(folder)
            if is_there(receipt) and not _is_covered(folder, receipt, parts):
                yield Fault(folder, "is missing")

    def _has_results(self) -> bool:
        return any(self._names.values())

    def _of_this_run(self, parts: list[Part], holding: Holding) -> Iterator[Part]:
        for part in parts:
            if self.identity is None or part.label.identity in (None, self.identity):
                yield part
            else:
                problem = "was made with another model, lens or settings than the rest of its run"
                holding.faults.append(Fault(part.folder, problem))

    def _of_current_training(self, parts: list[Part], holding: Holding) -> Iterator[Part]:
        labels = [share.part.label for share in self["training"].shares]
        current = {label.language: label.training for label in labels}
        for part in parts:
            if part.label.language not in current:
                self._require_receipt(part, "has lost its training files", holding)
            if current.get(part.label.language, "none") == part.label.training:
                yield part
            else:
                holding.waiting.append(part)

    def _of_drawn_files(self, shares: Iterable[Share], holding: Holding) -> Iterator[Share]:
        """After a draw is set aside its results wait, and count again if it is drawn again."""
        drawn: dict[str, set[str]] = defaultdict(set)
        for draw in self["draws"].shares:
            drawn[draw.part.label.language] |= draw.part.keys
        for share in shares:
            undrawn = share.keys - drawn[share.part.label.language]
            if undrawn:
                self._require_receipt(share.part, "has lost the draw of its files", holding)
            if undrawn == share.keys:
                holding.waiting.append(share.part)
            else:
                yield Share(share.part, share.left_out | undrawn)

    def _require_receipt(self, part: Part, problem: str, holding: Holding) -> None:
        """With receipts, a lost part is a fault by itself. Without, this is its only trace."""
        has_receipt = part.folder.name in self._receipts[part.folder.parent.name]
        is_being_fitted = part.label.training is not None  # Its training files come last.
        if not has_receipt and not is_being_fitted:
            holding.orphans.append(Fault(part.folder, problem))


def _is_covered(folder: Path, receipt: Path, parts: list[Part]) -> bool:
    try:
        lost = read_part(folder, receipt)
    except UnreadablePart:
        return False
    held = [part.keys for part in parts if part.label.topic == lost.label.topic]
    is_renamed = any(part.digest == lost.digest for part in parts)
    return is_renamed or (bool(lost.keys) and not lost.keys.difference(*held))


def _without_copies(parts: list[Part], holding: Holding) -> Iterator[Part]:
    """Newest first. Of equals the shortest name comes first, which is the original's."""
    seen = set()
    for part in sorted(parts, key=lambda part: (-part.written, len(part.folder.name))):
        if (part.digest, part.label) in seen:
            holding.replaced.append(part)
        else:
            seen.add((part.digest, part.label))
            yield part


def _of_newest_design(newest_first: list[Part], holding: Holding) -> Iterator[Part]:
    designs: dict[tuple[str, str], str | None] = {}
    for part in newest_first:
        label = part.label
        if designs.setdefault((label.language, label.variant), label.design) == label.design:
            yield part
        else:
            holding.replaced.append(part)


def _newest_counts(newest_first: list[Part], holding: Holding) -> list[Share]:
    shares = []
    taken: dict[object, set[str]] = defaultdict(set)
    for part in newest_first:
        repeated = part.keys & taken[part.label.topic]
        taken[part.label.topic] |= part.keys
        if part.keys and repeated == part.keys:
            holding.replaced.append(part)
        else:
            shares.append(Share(part, repeated))
    return shares[::-1]


def _first_draw_counts(draws: list[Part], holding: Holding) -> Iterator[Share]:
    """Draws of one source nest, so together they hold as many files as the largest says."""
    taken: dict[str, frozenset[str]] = defaultdict(frozenset)
    for part in sorted(draws, key=lambda p: (p.label.files_so_far or 0, p.written, p.folder.name)):
        earlier = taken[part.label.language]
        together = len(earlier | part.keys)
        if together == max(len(earlier), part.label.files_so_far or together):
            taken[part.label.language] |= part.keys
            yield Share(part, part.keys & earlier)
        else:
            problem = "does not continue the other draws of its language"
            holding.faults.append(Fault(part.folder, problem))
