"""The engine that reads where each head's attention goes, and how much the head writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from inference.heads.output_sizes import OutputSizes
from inference.heads.tasks import CodeSlice, FileRoles
from inference.model.devices import SMALLER, needing_memory
from inference.model.kernels import attention_rows
from inference.model.traced import TracedModel
from inference.scoring.plan import Window, plan_windows, window_tokens
from inference.scoring.task import ScoringTask
from inference.tasks import Advance, Slice

# Attention is held for this many rows of one layer, so memory grows only as the context does.
ROWS_AT_ONCE = 128
# Gu et al. 2024: a head is a sink in a window whose first rows put this mean on position 0.
SINK_ROWS, SINK_WEIGHT = 64, 0.3


class RoleReader:
    def __init__(self, model: TracedModel, task: ScoringTask) -> None:
        self._model, self._task, self._sizes = model, task, OutputSizes(model)

    def run(self, slices: Iterable[Slice], advance: Advance) -> Iterator[FileRoles]:
        for piece in slices:
            assert isinstance(piece, CodeSlice)
            tally = _RoleTally(self._model)
            for window in plan_windows(piece, self._task):
                self._read(piece, window, tally)
                advance(window.targets)
            columns = tally.columns()
            self._model.require_numbers(columns["null_weight"], columns["output_norm"])
            yield FileRoles(piece.file_id, columns, self._model.machine)

    @torch.no_grad()
    @needing_memory("one window", SMALLER)
    def _read(self, piece: CodeSlice, window: Window, tally: _RoleTally) -> None:
        code = _WindowCode(self._model, piece, window, self._task.start_token)

        def observe(layer: int, query: Tensor, key: Tensor, scale: float) -> None:
            for rows in filter(len, code.rows.split(ROWS_AT_ONCE)):
                tally.add(layer, code, rows, attention_rows(query[0], key[0], scale, rows))

        recorded = self._model.record(code.ids[None], 1, observe)
        on_first = torch.stack(recorded.null_weights)[:, 0, :, :SINK_ROWS]
        tally.sums["sinks"] += on_first.mean(-1) > SINK_WEIGHT
        tally.sums["windows"] += 1
        tally.sums["rows"] += len(code.rows)
        tally.sums["output_norm"] += self._sizes(recorded, code.rows).sum(-1)


class _WindowCode:
    """A window's tokens and their structure, by row."""

    def __init__(
        self, model: TracedModel, piece: CodeSlice, window: Window, start_token: int | None
    ) -> None:
        first = window.last - window.length  # Row 0, as an index into the slice.
        own = np.arange(first, window.last)
        lines, brackets = piece.lines[own], piece.brackets[own] - first
        is_read = piece.is_visible[own] & (own >= window.first - 1)
        if start_token is not None:  # It has the place of a token, and is no part of the code.
            lines[0], is_read[0] = -1, False
            brackets[brackets == 0] = -1
        self.ids = model.as_ids(window_tokens(piece, window, start_token)[:-1])
        self.rows = model.to_device(np.flatnonzero(is_read))
        self.first_position = piece.start + first
        self._lines, self._brackets = model.to_device(lines), model.to_device(brackets)

    def weightings(self, rows: Tensor) -> dict[str, Tensor]:
        """For each score, what attention from these rows to each position counts for: [N, T]."""
        row, to = rows[:, None], torch.arange(len(self.ids), device=rows.device)
        copies = (self.ids == self.ids[row]) & (to > 0) & (to < row)
        return {
            "null_weight": (to == 0).expand_as(copies),
            "previous_token": to == row - 1,
            "duplicate_token": copies,
            "induction": copies.roll(1, dims=1),  # The last column is never a copy.
            "same_line": self._lines == self._lines[row],
            "matching_bracket": to == self._brackets[row],
            "distance": row - to,
        }


class _RoleTally:
    """One file's sums [L, H], and each head's strongest link that is not to position 0."""

    def __init__(self, model: TracedModel) -> None:
        def zeros() -> Tensor:
            return torch.zeros(model.layers, model.heads, dtype=torch.float64, device=model.device)

        names = ["null_weight", "previous_token", "duplicate_token", "induction", "same_line"]
        names += ["matching_bracket", "distance", "entropy"]
        names += ["link_weight", "link_from", "link_to"]
        self.sums = defaultdict(zeros, {name: zeros() for name in names})

    def add(self, layer: int, code: _WindowCode, rows: Tensor, attention: Tensor) -> None:
        """`attention` [H, N, T] is that of these rows."""
        flat = attention.flatten(1)
        for name, weighting in code.weightings(rows).items():
            self.sums[name][layer] += flat @ weighting.flatten().float()
        self.sums["entropy"][layer] += torch.special.entr(flat).sum(1)

        attention[..., 0] = 0
        weight, place = attention.flatten(1).max(1)
        length = attention.shape[-1]
        link = {
            "link_weight": weight,
            "link_from": code.first_position + rows[place // length],
            "link_to": code.first_position + place % length,
        }
        is_stronger = weight > self.sums["link_weight"][layer]
        for name, values in link.items():
            self.sums[name][layer] = torch.where(is_stronger, values, self.sums[name][layer])

    def columns(self) -> dict[str, np.ndarray]:
        layer, head = np.indices(self.sums["rows"].shape).reshape(2, -1)
        sums = {name: values.flatten().cpu().numpy() for name, values in self.sums.items()}
        return {"layer": layer + 1, "head": head, **sums}
