"""The files that n-gram models learn from, split into `train` and `heldout`."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from inference.ngram import Counts, Targets
from ingest.selection import CodeFile, Pool
from ingest.sources.base import seeded_hash
from ingest.tokens import Tokenizer
from warehouse.checksums import digest_of

HELDOUT_SHARE = 0.1
TUNING_FILES, TUNING_TARGETS_PER_FILE = 100, 500


class Identities:
    """A file is known by its text, and by its place too, since it may have been edited since."""

    def __init__(self, files: Iterable[tuple[str, str | None, str]] = ()) -> None:
        """`files` are (file_id, repository, path)."""
        files = list(files)
        self.ids = {file_id for file_id, _, _ in files}
        self.places = {(repository, path) for _, repository, path in files}
        self.repositories = {repository for repository, _ in self.places if repository}

    def overlap(self, other: Identities) -> bool:
        return bool(self.ids & other.ids or self.places & other.places)


@dataclass(frozen=True)
class TrainingSet:
    train: Sequence[CodeFile]
    heldout: Sequence[CodeFile]

    @classmethod
    def gather(
        cls,
        pool: Pool,
        tokenizer: Tokenizer,
        seed: int,
        tokens: int,
        avoid: Identities,
    ) -> TrainingSet:
        """Whole files, until they hold `tokens` tokens or the source has no more. They come from
        the repositories of `avoid` only if no other has any."""

        def outside(repositories: Container[str | None]) -> list[CodeFile]:
            files, total = [], 0
            for file in pool.spare(tokenizer, avoid.ids):
                is_edited_copy = (file.repository, file.path) in avoid.places
                if not is_edited_copy and file.repository not in repositories:
                    files.append(file)
                    total += len(file.token_ids)
                if total >= tokens:
                    break
            return files

        return cls.split(outside(avoid.repositories) or outside(()), seed)

    @classmethod
    def split(cls, files: Sequence[CodeFile], seed: int) -> TrainingSet:
        """Hold out whole repositories, or files where there are no two, up to a tenth of the
        tokens. If none is that small, the smallest is held out. A lone file is for training."""
        units = [file.repository or file.file_id for file in files]
        if len(set(units)) == 1:
            units = [file.file_id for file in files]
        sizes: Counter[str] = Counter()
        for unit, file in zip(units, files, strict=True):
            sizes[unit] += len(file.token_ids)
        held, room = set(), HELDOUT_SHARE * sizes.total()
        for unit in sorted(sizes, key=lambda unit: seeded_hash(seed, "heldout", unit)):
            if sizes[unit] <= room:
                held.add(unit)
                room -= sizes[unit]
        if not held and len(sizes) > 1:
            held = {min(sizes, key=sizes.__getitem__)}
        return cls(
            [file for unit, file in zip(units, files, strict=True) if unit not in held],
            [file for unit, file in zip(units, files, strict=True) if unit in held],
        )

    @property
    def digest(self) -> str:
        return digest_of([[file.file_id for file in files] for files in (self.train, self.heldout)])

    def count(self, vocabulary_size: int, order: int) -> Counts:
        return Counts.of((file.token_ids for file in self.train), vocabulary_size, order)

    def tuning_targets(self, context: int) -> list[Targets]:
        """The ends of held-out files, where a context is most likely to be as full as in a run."""
        targets = []
        for file in self.heldout[:TUNING_FILES]:
            positions = np.arange(len(file.token_ids))[-TUNING_TARGETS_PER_FILE:]
            targets.append(Targets(file.token_ids, positions, np.minimum(positions, context)))
        return targets
