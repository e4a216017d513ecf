"""The engine of the completion task.

One pass over a window's true text gives every unit its context, and also shows how far each greedy
completion follows that text. Only from its first wrong token on does a completion have to be
written step by step, and all those of a batch of windows take their steps together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from inference import InferenceError, first_line
from inference.completion.plan import Prompt, plan_prompts, with_room_to_write
from inference.completion.task import CompletionTask, FileCompletions, UnitSlice
from inference.completion.units import Completion
from inference.lens.translators import Lens
from inference.model import checks, support
from inference.model.decoding import Branches, Memory
from inference.model.devices import needing_memory
from inference.model.traced import TOLERANCE, TracedModel
from inference.readout import Readout
from inference.tasks import Advance, Slice

CPU_MEMORY_BYTES = 2**29  # For the keys and values of a batch.
MOST_WINDOWS = 256
DECODED_ROWS = 256


@dataclass
class Batch:
    """Windows that have been read, and whose completions are still to be finished."""

    memories: list[Memory] = field(default_factory=list)
    unfinished: list[list[Completion]] = field(default_factory=list)  # For each memory.
    files: list[FileCompletions] = field(default_factory=list)  # Whose last window is here.
    targets: int = 0

    @property
    def longest_window(self) -> int:
        return max((len(memory[0][0]) for memory in self.memories), default=0)


class Completer:
    def __init__(
        self, model: TracedModel, lens: Lens, task: CompletionTask, batch_size: int | None
    ) -> None:
        """`batch_size` is how many windows are written in at once."""
        task = replace(task, ending=replace(task.ending, end_tokens=model.end_tokens))
        self.model, self._readout = model, Readout(model, lens)
        self.task = with_room_to_write(task, support.longest_text(model.trunk.config))
        self._batch_size = batch_size
        # Then the rounding of a long file owes nothing to other files, as in scoring.
        self._keeps_files_apart = model.device.type == "cpu" and batch_size is None
        self._batch_rows = _memory_for_a_batch(model) // _tried_row_bytes(model)

    def run(self, slices: Iterable[Slice], advance: Advance) -> Iterator[FileCompletions]:
        batch = Batch()
        for piece in slices:
            assert isinstance(piece, UnitSlice)
            completions = []
            for prompt in plan_prompts(piece, self.task):
                if self._is_full(batch):
                    yield from self._finish(batch, advance)
                    batch = Batch()
                self._read(prompt, batch)
                completions += prompt.completions
                advance(0)  # The job stores what is due.
            batch.files.append(FileCompletions(piece.file_id, completions, self.model.machine))
            if self._keeps_files_apart and len(piece.tokens) > self.task.windows.context:
                yield from self._finish(batch, advance)
                batch = Batch()
        yield from self._finish(batch, advance)

    def _is_full(self, batch: Batch) -> bool:
        windows = len(batch.memories)
        if self._batch_size:
            return windows >= self._batch_size
        return windows >= MOST_WINDOWS or (windows + 1) * batch.longest_window > self._batch_rows

    @torch.no_grad()
    @needing_memory("one window", "Use a lower --batch-size.")
    def _read(self, prompt: Prompt, batch: Batch) -> None:
        """Write each completion up to and with its first wrong token."""
        batch.targets += prompt.targets
        if not prompt.completions:
            return
        model, first_row = self.model, prompt.completions[0].context_length - 1
        tokens = model.as_ids(prompt.tokens)
        states, memory = model.remember(tokens[:-1], rows=len(tokens) - 1 - first_row)
        true = prompt.tokens[first_row + 1 :].tolist()
        chosen, probabilities = self._choose(states[-1])

        wrong: list[tuple[Completion, int]] = []
        for completion in prompt.completions:
            start = completion.context_length - 1 - first_row
            for row in range(start, start + completion.unit.tokens):
                completion.write(chosen[row], probabilities[row])
                if chosen[row] != true[row]:
                    wrong.append((completion, row))
                if chosen[row] != true[row] or completion.is_finished:
                    break
        if wrong:
            rows = model.to_device(np.array([row for _, row in wrong]))
            layer_ids = self._readout(states[:, rows], tokens[first_row + 1 + rows])["layer_ids"]
            for (completion, row), ids in zip(wrong, layer_ids.tolist(), strict=True):
                completion.wrong_layer_ids = [*ids[:-1], chosen[row]]

        if unfinished := [each for each in prompt.completions if not each.is_finished]:
            batch.memories.append(memory)
            batch.unfinished.append(unfinished)

    def _finish(self, batch: Batch, advance: Advance) -> Iterator[FileCompletions]:
        if batch.memories:
            self._write_on(batch)
        yield from batch.files
        advance(batch.targets)

    @torch.no_grad()
    @needing_memory("these completions", "Use a lower --batch-size.")
    def _write_on(self, batch: Batch) -> None:
        completions = [*own for own in batch.unfinished]
        windows = np.repeat(np.arange(len(batch.memories)), [*map(len, batch.unfinished)])
        # All but its last token is true text, which the window has read.
        rows = np.array([each.context_length + len(each.ids) - 1 for each in completions])
        branches = Branches(batch.memories, windows, rows)
        batch.memories.clear()

        live = list(range(len(completions)))
        while live:
            last = self.model.to_device(np.array([completions[each].ids[-1] for each in live]))
            states = self.model.extend(branches, np.array(live), last)
            for each, token, probability in zip(live, *self._choose(states), strict=True):
                completions[each].write(token, probability)
            live = [each for each in live if not completions[each].is_finished]

    def _choose(self, states: Tensor) -> tuple[list[int], list[float]]:
        """From the last block's states [N, D], each row's likeliest token and its probability."""
        tokens, probabilities = [], []
        for rows in states.split(DECODED_ROWS):
            logits = self.model.head.logits(rows)
            highest, chosen = logits.max(-1, keepdim=True)
            tokens += chosen[:, 0].tolist()
            probabilities += (1 / logits.sub_(highest).exp_().sum(-1)).tolist()
        self.model.require_numbers(np.array(probabilities))
        return tokens, probabilities


def _tried_row_bytes(model: TracedModel) -> int:
    """The size of a row's keys and values, once branches have been seen to work for this model.

    They fail where a row learns of earlier ones other than by attention and `position_ids`.
    """
    [ids] = checks.trial_ids(model.trunk.config).to(model.device)
    rows = np.array([1, len(ids) // 2])
    try:
        expected, memory = model.remember(ids, rows=len(ids))
        branches, errors = Branches([memory], np.zeros_like(rows), rows), []
        for step in range(2):
            at = model.to_device(rows + step)
            states = model.extend(branches, np.arange(len(rows)), ids[at])
            errors.append(checks.relative_error(states, expected[-1, at].cpu()))
        if not (error := np.max(errors)) <= TOLERANCE[model.precision]:
            raise ValueError(f"token by token, its states are off by {error:.1%}")
    except (LookupError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise InferenceError(
            f"depthlens can score {model.name}, but cannot write with it: {first_line(error)}."
        ) from error
    return sum(part[0].nbytes for layer in memory for part in layer)


def _memory_for_a_batch(model: TracedModel) -> int:
    """In bytes. Gathering a batch's keys takes as much again, and its branches add their own."""
    if model.device.type == "cpu":
        return CPU_MEMORY_BYTES
    return torch.cuda.mem_get_info(model.device)[0] // 6
