"""A loaded model that windows can be run through. The latest one is kept."""

from collections.abc import Callable, Hashable, Sequence
from threading import Lock

import numpy as np
import pandas as pd

from depthlens.errors import Error
from depthlens.instruments import Instruments, Reading, folder_stamp
from depthlens.progress import Progress
from depthlens.record import RunRecord, token_texts
from depthlens.study import Study
from depthlens.tracing.trace import Trace
from inference.inspection import Inspection, Inspector
from reports.tokens import pieces
from warehouse.runs import StoredRun

_latest: dict[Hashable, Tracer] = {}
_loading = Lock()  # Every browser tab is a thread, and two must not each load a model.


class Tracer:
    def __init__(self, instruments: Instruments) -> None:
        self.model, self._reading = instruments.model, instruments.reading
        self.inspect = Inspector(instruments.model, instruments.lens.translators)
        self._texts = token_texts(self._reading.tokenizer, self.model.vocabulary_size)

    def trace(self, code: str) -> Trace:
        ids = self.window(code)
        inspection = self.inspect(ids, attention=False)
        return Trace(
            tokens=self.spelt(ids, position=np.arange(len(ids))),
            layers=self.guesses(inspection),
            null_weights=inspection.null_weights,
            _names=self.names(ids),
            _head_attention=lambda layer, head: self.inspect.head_attention(ids, layer, head),
        )

    def window(self, code_or_ids: str | Sequence[int]) -> np.ndarray:
        """The ids that the model gets, with its start token if it has one."""
        if isinstance(code_or_ids, str):
            if not code_or_ids:
                raise Error("The snippet is empty. Give some code.")
            text = code_or_ids.replace("\r\n", "\n")
            code_or_ids = self._reading.tokenizer.encode([text])[0].tolist()
        start = self._reading.start_token
        ids = np.array([*([] if start is None else [start]), *code_or_ids], np.int64)
        longest = self.model.longest_context or len(ids)
        if not 0 < len(ids) <= longest:
            raise Error(
                f"The snippet has {len(ids):,} tokens, and the model reads 1 to {longest:,}."
            )
        if ids.max() >= self.model.vocabulary_size:
            raise Error(f"The snippet has token {ids.max()}, which the model lacks.")
        return ids

    def guesses(self, inspection: Inspection) -> pd.DataFrame:
        """What each layer expects after the token at each position."""
        rows, layers = np.indices(inspection.layer_ids.shape).reshape(2, -1)
        places = {"position": inspection.positions[rows], "layer": layers + 1}
        frame = self.spelt(inspection.layer_ids.ravel(), **places)
        return frame.assign(probability=inspection.probability.ravel())

    def names(self, ids: Sequence[int] | np.ndarray) -> list[str]:
        """What to call each token of a window, so that its characters are drawn whole."""
        spellings = self._reading.tokenizer.token_bytes
        drawn = pieces([self._texts[i] for i in ids], [len(spellings[i]) for i in ids])
        return [piece.label for piece in drawn]

    def spelt(self, token_ids: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
        tokens = [self._texts[token_id] for token_id in token_ids]
        return pd.DataFrame({**columns, "token_id": token_ids, "token": tokens})


def tracer_of_study(study: Study, device: str | None, progress: Progress) -> Tracer:
    def load() -> Instruments:
        reading = Reading.load(study.settings, study.bos)
        return Instruments.of_settings(study.settings, reading, device, progress)

    return _kept((study.settings, study.bos, device, folder_stamp(study.settings)), load)


def tracer_of_run(run: StoredRun, device: str | None, progress: Progress) -> Tracer:
    """A deleted run's name can be used again, so the key is what the run recorded."""
    key = (repr(RunRecord.of(run)), device)
    return _kept(key, lambda: Instruments.of_run(run, device, progress))


def _kept(key: Hashable, load: Callable[[], Instruments]) -> Tracer:
    with _loading:
        if key not in _latest:
            _latest.clear()
            _latest[key] = Tracer(load())
        return _latest[key]
