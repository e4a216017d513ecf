"""The order of a job. All that can be refused is checked before a run appears."""

from contextlib import ExitStack

from depthlens import UsageError
from depthlens.cli.terminal import say
from depthlens.infer.drawing import ABSENCES, Drawing, NoUsableFile
from depthlens.infer.record import folder_stamp, open_tokenizer
from depthlens.study import Hardware, Study
from ingest.languages import choose_languages
from ingest.sources import open_source
from ingest.tokens import Tokenizer
from warehouse.parts import PartWriter
from warehouse.runs import Run
from warehouse.store import Warehouse


class Job:
    def __init__(
        self, warehouse: Warehouse, study: Study, languages: list[str] | None, name: str | None
    ) -> None:
        chosen = choose_languages(languages)
        self.study, self._all_required = study, bool(languages)
        self._source = open_source(study.source)
        self.run = Run(warehouse, study.run_name(self._source.name) if name is None else name)
        self._drawings = [Drawing(self.run, language, self._source, study) for language in chosen]
        if not self._all_required:
            self._drawings = [drawing for drawing in self._drawings if not drawing.is_absent()]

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
            if draws or self._needs_model():
                from depthlens.infer.scoring import Scoring  # It imports torch.

                scoring = Scoring(self.run, self.study, tokenizer)
                scoring.start(stack, hardware, fitted)
                for name, part in draws.items():
                    self.run.publish(part, name)
                scoring.score(self._drawings)

    def _preflight(self, hardware: Hardware, tokenizer: Tokenizer) -> list[str]:
        """Check what is quick to check. Returns the ids of the files that the lens saw."""
        from depthlens.lenses import fitted_files
        from inference.model import loading

        loading.pick_device(hardware.device, here=not hardware.scheduler)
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
                draws[drawing.absence()] = stack.enter_context(self.run.warehouse.stage(ABSENCES))
        problem = f"{self._source.name} has no usable file ({'; '.join(lacking)})."
        if lacking and (self._all_required or len(lacking) == len(self._drawings)):
            raise UsageError(f"{problem} Give another --source or --lang, or a shorter --context.")
        if lacking:
            say(f"In some languages, {problem}")
        return draws
