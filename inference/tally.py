"""What goes into the scorer and what comes out: one file's slice, and its results."""

import hashlib
from dataclasses import dataclass

import numpy as np

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Protocol:
    context: int
    stride: int
    seed: int = 0
    null_threshold: float = 0.9


@dataclass(frozen=True)
class Slice:
    file_id: str
    start: int  # Of the slice in its file.
    tokens: np.ndarray


@dataclass(frozen=True)
class FileScores:
    file_id: str
    predictions: Columns  # One row per target.
    heads: Columns  # One row per layer and head.
    machine: dict[str, str]


class Tally:
    """Gathers a file's windows, in order, and reduces all heads to sums as they arrive."""

    def __init__(self, piece: Slice, protocol: Protocol, layers: int, heads: int) -> None:
        self.piece, self._context, self._heads = piece, protocol.context, heads
        self.targets, self.done = len(piece.tokens) - protocol.context, 0
        self._sampled = sample_heads(piece.file_id, protocol.seed, self.targets, layers, heads)
        self._chunks: list[Columns] = []
        self._sums = np.zeros((2, layers, heads))

    def add(self, rows: Columns) -> None:
        """`ratios` and `weights` are [N, L, H]. The other columns are stored as they are."""
        ratios, weights = rows.pop("ratios"), rows.pop("weights")
        sampled = self._sampled[self.done : self.done + len(ratios), :, None]
        deep = slice((ratios.shape[1] + 1) // 2 - 1, None)  # Layers L/2 to L, counted from 1.
        for index, (name, values) in enumerate({"ratio": ratios, "weight": weights}.items()):
            rows[f"null_{name}s"] = np.take_along_axis(values, sampled, axis=2)[..., 0]
            rows[f"deep_null_{name}"] = values[:, deep].mean(axis=(1, 2))
            self._sums[index] += values.sum(axis=0, dtype=np.float64)
        # Copies, so that a batch's arrays are not kept alive.
        self._chunks.append({name: values.copy() for name, values in rows.items()})
        self.done += len(ratios)

    def finish(self, machine: dict[str, str]) -> FileScores:
        rows = {name: np.concatenate([c[name] for c in self._chunks]) for name in self._chunks[0]}
        rows["position"] = self.piece.start + self._context + np.arange(self.targets)
        rows["target_id"] = self.piece.tokens[self._context :]
        rows["predicted_id"] = rows["layer_ids"][:, -1]
        rows["correct"] = rows["predicted_id"] == rows["target_id"]
        # A target that ties with the prediction still comes second.
        rows["target_rank"] = np.where(rows["correct"], 1, np.maximum(rows["target_rank"], 2))
        rows["depth"], rows["first_depth"] = depths(rows["layer_ids"])
        rows["null_heads"] = self._sampled
        ratios = rows.pop("null_ratios")
        rows["null_rows"] = np.rint(ratios * rows["context_length"][:, None]).astype(np.int32)
        for name in ("null_weights", "deep_null_ratio", "deep_null_weight"):
            rows[name] = _shorten(rows[name])
        return FileScores(self.piece.file_id, rows, self._head_means(ratios), machine)

    def _head_means(self, sampled_ratios: np.ndarray) -> Columns:
        layer, head = np.indices(self._sums.shape[1:]).reshape(2, -1)
        cells = (self._sampled + np.arange(self._sampled.shape[1]) * self._heads).ravel()
        counts = np.bincount(cells, minlength=len(layer))
        totals = np.bincount(cells, sampled_ratios.ravel(), minlength=len(layer))
        ratio, weight = (self._sums / self.targets).reshape(2, -1).astype(np.float32)
        return {
            "layer": layer + 1,
            "head": head,
            "null_ratio": ratio,
            "null_weight": weight,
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
