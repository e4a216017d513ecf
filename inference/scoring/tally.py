"""One file's scores, gathered window by window."""

import hashlib
from dataclasses import dataclass

import numpy as np

from inference.scoring.plan import Window
from inference.tasks import Slice

type Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class FileScores:
    file_id: str
    predictions: Columns  # One row per target.
    heads: Columns  # One row per layer and head.
    machine: dict[str, str]


class Tally:
    """Takes a file's windows in any order, and reduces all heads to sums as they arrive."""

    def __init__(self, piece: Slice, seed: int, layers: int, heads: int) -> None:
        self._piece, self._heads, self._targets_left = piece, heads, piece.targets
        self._sampled = sample_heads(piece.file_id, seed, piece.targets, layers, heads)
        self._chunks: dict[int, Columns] = {}  # By their first target.
        self._sums = {"ratio": np.zeros((layers, heads)), "weight": np.zeros((layers, heads))}

    @property
    def is_complete(self) -> bool:
        return not self._targets_left

    def add(self, window: Window, rows: Columns) -> None:
        """`ratios` and `weights` are [N, L, H]. The other columns are stored as they are."""
        first = window.first - self._piece.first_target
        sampled = self._sampled[first : first + window.targets, :, None]
        for measure, sums in self._sums.items():
            values = rows.pop(f"{measure}s")
            deep = values[:, (len(sums) + 1) // 2 - 1 :]  # Layers L/2 to L, counted from 1.
            rows[f"null_{measure}s"] = np.take_along_axis(values, sampled, axis=2)[..., 0]
            rows[f"deep_null_{measure}"] = deep.mean(axis=(1, 2))
            sums += values.sum(axis=0, dtype=np.float64)
        rows["context_length"] = np.arange(window.length - window.targets, window.length) + 1
        # Copies, so that a step's arrays are not kept alive.
        self._chunks[first] = {name: values.copy() for name, values in rows.items()}
        self._targets_left -= window.targets

    def finish(self, machine: dict[str, str]) -> FileScores:
        piece, chunks = self._piece, [self._chunks[first] for first in sorted(self._chunks)]
        rows = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
        rows["position"] = piece.start + np.arange(piece.first_target, len(piece.tokens))
        rows["target_id"] = piece.tokens[piece.first_target :]
        rows["predicted_id"] = rows["layer_ids"][:, -1]
        rows["correct"] = rows["predicted_id"] == rows["target_id"]
        # A target that ties with the prediction still comes second.
        rows["target_rank"] = np.where(rows["correct"], 1, np.maximum(rows["target_rank"], 2))
        rows["depth"], rows["first_depth"] = depths(rows["layer_ids"])
        rows["null_heads"] = self._sampled
        ratios = rows.pop("null_ratios")
        rows["null_rows"] = (ratios * rows["context_length"][:, None]).round().astype(np.int32)
        for name in ("null_weights", "deep_null_ratio", "deep_null_weight"):
            rows[name] = _shorten(rows[name])
        return FileScores(piece.file_id, rows, self._head_means(ratios), machine)

    def _head_means(self, sampled_ratios: np.ndarray) -> Columns:
        layer, head = np.indices(self._sums["ratio"].shape).reshape(2, -1)
        means = {name: sums.ravel() / self._piece.targets for name, sums in self._sums.items()}
        # Each sampled head as its row of the result.
        cells = (self._sampled + np.arange(self._sampled.shape[1]) * self._heads).ravel()
        counts = np.bincount(cells, minlength=len(layer))
        totals = np.bincount(cells, sampled_ratios.ravel(), minlength=len(layer))
        return {
            "layer": layer + 1,
            "head": head,
            "null_ratio": means["ratio"].astype(np.float32),
            "null_weight": means["weight"].astype(np.float32),
            "sampled": counts,
            "sampled_null_ratio": (totals / np.maximum(counts, 1)).astype(np.float32),
        }


def depths(layer_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`depth` and `first_depth` from [N, L]. Layers a b a a give 3 and 1."""
    agrees = layer_ids == layer_ids[:, -1:]
    settled = np.logical_and.accumulate(agrees[:, ::-1], axis=1).sum(axis=1)
    return layer_ids.shape[1] - settled + 1, agrees.argmax(axis=1) + 1


def sample_heads(file_id: str, seed: int, targets: int, layers: int, heads: int) -> np.ndarray:
    """From a hash, which unlike a random generator is the same in every NumPy release."""
    noise = hashlib.shake_128(f"{seed}/heads/{file_id}".encode()).digest(4 * targets * layers)
    return (np.frombuffer(noise, "<u4") % heads).astype(np.int16).reshape(targets, layers)


def _shorten(values: np.ndarray) -> np.ndarray:
    """Round to 16 significant bits. The last byte is kernel noise, and would not compress."""
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x80) & np.uint32(0xFFFFFF00)).view(np.float32)
