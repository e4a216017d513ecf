"""The order of a job. All that can be refused is checked before a run appears."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from depthlens import UsageError
from depthlens.cli.terminal import progress_bar, say
from depthlens.infer.drawing import Drawing, NoUsableFile
from depthlens.infer.record import folder_stamp, open_tokenizer, write_record
from depthlens.infer.storing import ScoreStore
from depthlens.study import Study
from inference.tally import Protocol, Slice
from ingest.languages import choose_languages
from ingest.sources import open_source
from ingest.tokens import Tokenizer
from warehouse.parts import PartWriter
from warehouse.runs import Run
from warehouse.store import Warehouse

if TYPE_CHECKING:
    from inference.cluster import Cluster
    from inference.scorer import Scorer


@dataclass(frozen=True)
class Hardware:
    """None of this is part of a run's identity."""

    device: str | None = None
    batch_size: int | None = None
    workers: int | None = None
    scheduler: str | None = None


class Job:
    def __init__(
        self, warehouse: Warehouse, study: Study, languages: list[str] | None, name: str | None
    ) -> None:
        chosen = choose_languages(languages)
        self.study, self._all_required = study, bool(languages)
        self._source = open_source(study.source)
        self.run = Run(warehouse, study.run_name(self._source.name) if name is None else name)
        self._drawings = [Drawing(self.run, language, self._source, study) for language in chosen]

    def carry_out(self, hardware: Hardware) -> None:
        self._check_settings()
        if any(drawing.is_due() for drawing in self._drawings) or self._needs_model():
            self.run.warehouse.prepare()
            with self.run.lock([drawing.language.name for drawing in self._drawings], self._wait):
                self._work(hardware)
        else:
            say(f"Run {self.run.name} already holds these results.")
        if changed := [d.language.label for d in self._drawings if d.source_changed()]:
            say(
                f"The source has changed since this run drew its files ({', '.join(changed)}), and "
                "the run keeps them as they were. For a fresh draw, name a new --run."
            )

    def _check_settings(self) -> None:
        if self.run.exists():
            self.run.require(self.study.run_settings())
            self.run.require_intact()

    def _needs_model(self) -> bool:
        return (
            not self.run.parts("record")
            or self.run.settings()["folders"] != folder_stamp(self.study)
            or any(drawing.targets_left() for drawing in self._drawings)
        )

    def _wait(self, language: str) -> None:
        say(f"Another job is writing {language} into {self.run.name}. Waiting for it.")

    def _work(self, hardware: Hardware) -> None:
        self._check_settings()  # Another job may have made the run while this one waited.
        tokenizer = open_tokenizer(self.run, self.study)
        fitted = (
            self.run.settings()["fitted"]
            if self.run.exists()
            else self._preflight(hardware, tokenizer)
        )
        with ExitStack() as stack:
            draws = self._stage_draws(stack, tokenizer, fitted)
            if not draws and not self._needs_model():
                return

            from depthlens.models import load_model_and_lens
            from inference.model.loading import release_memory

            device = "cpu" if hardware.scheduler else hardware.device
            model, lens = load_model_and_lens(self.run, self.study, tokenizer, device)
            size = len(model.head.weight)
            scorer = self._scorer(stack, model, lens, hardware)
            write_record(self.run, self.study, tokenizer, model, lens, fitted)
            del model  # Workers load their own, and a local scorer holds on to this one.
            release_memory()
            for name, part in draws.items():
                self.run.publish(part, name)
            say(f"Scoring into run {self.run.name}")
            total = sum(drawing.targets_left() for drawing in self._drawings)
            bar = stack.enter_context(progress_bar("Scoring", "predictions", total))
            for drawing in self._drawings:
                bar.set_description(drawing.language.label, refresh=False)
                with ScoreStore(self.run, drawing.language, tokenizer, size) as store:
                    self._score(drawing, scorer, store, bar)

    def _preflight(self, hardware: Hardware, tokenizer: Tokenizer) -> list[str]:
        """Check what is quick to check. Returns the ids of the files that the lens saw."""
        from depthlens.lenses import fitted_files
        from inference.model import loading

        if not hardware.scheduler:
            loading.pick_device(hardware.device)
        model = self.study.model
        loading.require_context(loading.load_config(model), model, self.study.context)
        return fitted_files(self.study.lens, tokenizer)

    def _stage_draws(
        self, stack: ExitStack, tokenizer: Tokenizer, fitted: list[str]
    ) -> dict[str, PartWriter]:
        """Without --lang, languages that the source lacks are passed over."""
        draws, lacking = {}, []
        exclude = dict.fromkeys(fitted, "the lens was fitted on it")
        for drawing in filter(Drawing.is_due, self._drawings):
            part = stack.enter_context(self.run.warehouse.stage("draws"))
            try:
                draws[drawing.stage(part, tokenizer, exclude)] = part
            except NoUsableFile as error:
                lacking.append(str(error))
        problem = f"{self._source.name} has no usable file ({'; '.join(lacking)})."
        if lacking and (self._all_required or len(lacking) == len(self._drawings)):
            raise UsageError(f"{problem} Give another --source or --lang, or a shorter --context.")
        if lacking:
            say(f"In some languages, {problem}")
        return draws

    def _scorer(
        self, stack: ExitStack, model: Any, lens: Any, hardware: Hardware
    ) -> "Scorer | Cluster":
        from inference.scorer import Scorer

        study = self.study
        protocol = Protocol(study.context, study.stride, study.seed, study.null_threshold)
        if not hardware.workers and not hardware.scheduler:
            return Scorer(model, lens, protocol, hardware.batch_size)
        from inference.cluster import Cluster
        from inference.worker import Recipe

        remote = hardware.scheduler is not None
        recipe = Recipe.of(model, lens, protocol, hardware.device, hardware.batch_size, remote)
        return stack.enter_context(Cluster(recipe, hardware.workers, hardware.scheduler, say))

    def _score(
        self, drawing: Drawing, scorer: "Scorer | Cluster", store: ScoreStore, bar: Any
    ) -> None:
        in_flight = {}

        def slices() -> Iterator[Slice]:
            for file in drawing.unscored():
                in_flight[file["file_id"]] = file
                start, length = file["slice_start"], self.study.context + file["targets"]
                tokens = np.array(file["token_ids"][start : start + length], dtype=np.int32)
                yield Slice(file["file_id"], start, tokens)

        def progress(predictions: int) -> None:
            bar.update(predictions)
            store.publish_if_due()

        for scores in scorer.score(slices(), progress):
            store.add(in_flight.pop(scores.file_id), scores)
