"""Feeds a run's unscored files to the model, here or on workers, and its results to the store."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np

from depthlens.cli.terminal import progress_bar, say
from depthlens.infer.drawing import Drawing
from depthlens.infer.record import write_record
from depthlens.infer.storing import ScoreStore
from depthlens.models import load_model_and_lens
from depthlens.study import Hardware, Study
from inference.model.loading import release_memory
from inference.scorer import Scorer
from inference.tally import Protocol, Slice
from ingest.tokens import Tokenizer
from warehouse.runs import Run

if TYPE_CHECKING:
    from inference.cluster import Cluster


class Scoring:
    _scorer: "Scorer | Cluster"

    def __init__(self, run: Run, study: Study, tokenizer: Tokenizer) -> None:
        self._run, self._study, self._tokenizer = run, study, tokenizer

    def start(self, stack: ExitStack, hardware: Hardware, fitted: list[str]) -> None:
        """The run is created last, when the model, lens and cluster are known to work."""
        study, remote = self._study, hardware.scheduler is not None
        device = "cpu" if remote else hardware.device
        model, lens = load_model_and_lens(self._run, study, self._tokenizer, device)
        protocol = Protocol(study.context, study.stride, study.seed, study.null_threshold)
        if remote or hardware.workers:
            from inference.cluster import Cluster
            from inference.worker import Recipe

            recipe = Recipe.of(model, lens, protocol, hardware.device, hardware.batch_size, remote)
            cluster = Cluster(recipe, hardware.workers, hardware.scheduler, say)
            self._scorer = stack.enter_context(cluster)
        else:
            self._scorer = Scorer(model, lens, protocol, hardware.batch_size)
        write_record(self._run, study, self._tokenizer, model, lens, fitted)
        self._vocabulary_size = len(model.head.weight)

    def score(self, drawings: list[Drawing]) -> None:
        release_memory()  # Where workers score, this process no longer needs its model.
        total, started = sum(drawing.targets_left() for drawing in drawings), time.perf_counter()
        say(f"Scoring {total:,} predictions into run {self._run.name}")
        with progress_bar("Scoring", "predictions", total) as bar:
            for drawing in drawings:
                bar.set_description(drawing.language.label, refresh=False)
                self._score_language(drawing, bar.update)
        say(f"Scored and stored in {time.perf_counter() - started:.2f} s")

    def _score_language(self, drawing: Drawing, advance: Callable[[int], object]) -> None:
        in_flight = {}

        def slices() -> Iterator[Slice]:
            for file in drawing.unscored():
                in_flight[file["file_id"]] = file
                start, length = file["slice_start"], self._study.context + file["targets"]
                tokens = np.array(file["token_ids"][start : start + length], dtype=np.int32)
                yield Slice(file["file_id"], start, tokens)

        def progress(predictions: int) -> None:
            advance(predictions)
            store.publish_if_due()

        with ScoreStore(
            self._run, drawing.language, self._tokenizer, self._vocabulary_size
        ) as store:
            for scores in self._scorer.score(slices(), progress):
                store.add(in_flight.pop(scores.file_id), scores)
