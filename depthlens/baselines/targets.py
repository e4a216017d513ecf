"""The targets that the transformer scored in one language, and a baseline's rows for them."""

from collections.abc import Iterator, Set
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from depthlens.settings import RunSettings
from inference.ngram import Model, Targets
from inference.ngram.arrays import Floats
from warehouse import schemas
from warehouse.runs import StoredRun
from warehouse.shelves import batches

COLUMNS = [
    *("file_id", "position", "context_length", "target_id", "target_bytes"),
    *("correct", "depth", "syntax", "token_tier(target) as tier", "tier = 0 as whitespace"),
]
TIERS = 3


class RunTargets:
    """Keeps to the files that were scored when it was made, even while `infer` adds more."""

    def __init__(self, run: StoredRun, language: str, settings: RunSettings) -> None:
        self._run, self._language, self._settings = run, language, settings
        self._shares = run.shares(schemas.PREDICTIONS, language)
        self.file_ids = {*share.keys for share in self._shares}

    def baseline_rows(self, model: Model) -> Iterator[tuple[schemas.StoredTable, dict[str, Any]]]:
        rows = self._rows
        predicted, logprobs = model.predict(list(self._targets.values()))
        correct = predicted == rows["target_id"].to_numpy()
        yield (
            schemas.NGRAM_PREDICTIONS,
            {
                "file_id": rows["file_id"].combine_chunks(),
                "position": rows["position"].to_numpy(),
                "predicted_id": predicted,
                "correct": correct,
                "target_logprob": None if logprobs is None else logprobs.astype(np.float32),
            },
        )
        hits = self._by_tier(correct).astype(np.int32)
        losses = None if logprobs is None else self._by_tier(-logprobs)
        by_tier = {"hits": hits.sum(1), "tier_hits": hits, "tier_losses": losses}
        yield schemas.NGRAM_FILES, self._losses(logprobs) | by_tier
        overlap = (
            rows.append_column("shared", pa.array(correct))
            .filter(pc.field("correct"))
            .group_by(["depth", "syntax", "whitespace"], use_threads=False)
            .aggregate([("shared", "count"), ("shared", "sum")])
            .rename_columns({"shared_count": "model_hits", "shared_sum": "shared"})
        )
        yield schemas.NGRAM_OVERLAP, overlap.to_pydict()

    def transfer_columns(self, model: Model, file_ids: Set[str]) -> dict[str, Any]:
        """The summed loss of each of these files."""
        losses = pa.table(self._losses(model.logprobs(list(self._targets.values()))))
        wanted = pa.array([file_id in file_ids for file_id in self._targets])
        return losses.filter(wanted).to_pydict()

    def _by_tier(self, values: np.ndarray) -> np.ndarray:
        """Their sums [files, tiers]."""
        in_tier = self._rows["tier"].to_numpy()[:, None] == np.arange(TIERS)
        own = np.where(in_tier, values[:, None], 0)
        return np.add.reduceat(own, self._starts)

    def _losses(self, logprobs: Floats | None) -> dict[str, Any]:
        sizes = self._rows["target_bytes"].to_numpy()
        return {
            "file_id": list(self._targets),
            "predictions": [len(targets) for targets in self._targets.values()],
            "loss": None if logprobs is None else -np.add.reduceat(logprobs, self._starts),
            "bytes": np.add.reduceat(sizes, self._starts, dtype=np.int32),
        }

    @cached_property
    def _rows(self) -> pa.Table:
        rows = pa.Table.from_batches(batches(schemas.PREDICTIONS, self._shares, COLUMNS))
        return rows.sort_by([("file_id", "ascending"), ("position", "ascending")])

    @cached_property
    def _starts(self) -> np.ndarray:
        """Each file's first row."""
        ends = pc.run_end_encode(self._rows["file_id"].combine_chunks()).run_ends.to_numpy()
        return np.append(0, ends[:-1].astype(np.int64))

    @cached_property
    def _targets(self) -> dict[str, Targets]:
        drawn = self._run.rows(schemas.DRAWN_FILES, self._language, ["file_id", "token_ids"])
        token_ids = {row["file_id"]: row["token_ids"] for row in drawn}
        # The start token is not in the file, and n-grams have none.
        seen = self._rows["context_length"].to_numpy() - self._settings.start_token
        positions = np.split(self._rows["position"].to_numpy(), self._starts[1:])
        lengths = np.split(seen, self._starts[1:])
        file_ids = self._rows["file_id"].take(self._starts).to_pylist()
        return {
            file_id: Targets(token_ids[file_id], *columns)
            for file_id, *columns in zip(file_ids, positions, lengths, strict=True)
        }
