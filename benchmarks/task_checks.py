"""Each task on a device, against plain transformers in fp32 on the same one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmarks.random_models import START_TOKEN
from benchmarks.stock import head_switched_off, stock_windows
from inference.ablation import HeadId
from inference.completion.task import CompletionTask, Ending, Unit, UnitSlice
from inference.heads.tasks import CodeSlice, RolesTask, SweepTask, TrialSlice
from inference.lens.translators import Lens
from inference.model.traced import TracedModel
from inference.scoring.task import ScoringTask
from inference.tasks import Slice, Task, notes_of

WINDOWS, TARGETS = 2, 16  # They fill one batch, so the kernels for full batches are used.
WRITTEN_TOKENS = 8
type Differences = dict[str, float]


class TaskChecks:
    """Differences are mean absolute ones, or the share of tokens that are others."""

    def __init__(self, model: TracedModel, lens: Lens, network: Any, library_lens: Any) -> None:
        self._model, self._lens = model, lens
        self._network, self._library_lens = network, library_lens
        context = min(1024, model.longest_context or 1024)
        self._task = ScoringTask(context, TARGETS, start_token=START_TOKEN)
        shape = WINDOWS, context + TARGETS
        tokens = np.random.default_rng(0).integers(1, model.vocabulary_size, shape)
        self._pieces = [Slice(str(number), 0, own, TARGETS) for number, own in enumerate(tokens)]
        self._spans = torch.tensor(tokens[:, -context - 1 :], device=model.device)
        self._spans[:, 0] = START_TOKEN
        # These are known once `scores` has run.
        self.notes: list[str] = []
        self.backend, self.null_ratio = "", 0.0

    def all(self) -> dict[str, Differences]:
        checks = self.scores, self.heads, self.ablation, self.completions
        with torch.no_grad():
            return {check.__name__: check() for check in checks}

    def scores(self) -> Differences:
        files = self._run(self._task, self._pieces)
        stock = stock_windows(self._network, self._library_lens, self._spans, TARGETS)
        self.backend, self.null_ratio = files[0].machine["backend"], stock["ratios"].mean()

        def ours(table: str, column: str) -> np.ndarray:
            return np.stack([getattr(file, table)[column] for file in files])

        return {
            "layer ids": (ours("predictions", "layer_ids") != stock["layer_ids"]).mean(),
            "log-probability": _apart(
                ours("predictions", "target_logprob"), stock["target_logprob"]
            ),
            "null ratio": _apart(ours("heads", "null_ratio"), stock["ratios"].mean(1)),
            "null weight": _apart(ours("heads", "null_weight"), stock["weights"].mean(1)),
        }

    def heads(self) -> Differences:
        piece = self._pieces[0]
        ones = np.ones(len(piece.tokens), int)
        code = CodeSlice(**vars(piece), is_visible=ones > 0, lines=ones, brackets=-ones)
        [ours] = self._run(RolesTask(self._task), [code])
        output = self._network(self._spans[:1, :-1], output_attentions=True, use_cache=False)
        rows = torch.cat([layer[0, :, -TARGETS:] for layer in output.attentions])  # [L·H, N, T]
        stock = {"null_weight": rows[..., 0], "entropy": torch.special.entr(rows).sum(-1)}
        return {name: _apart(ours.heads[name] / TARGETS, x.mean(1)) for name, x in stock.items()}

    def ablation(self) -> Differences:
        """Also as a share of the heads' effects, since that of one random head is small."""
        heads = [HeadId(1, 0), HeadId(self._model.layers, 1)]
        piece = TrialSlice(**vars(self._pieces[0]), trials=tuple((head,) for head in heads))
        [ours] = self._run(SweepTask(self._task, mean_windows=()), [piece])
        losses = [self._stock_losses()]
        for head in heads:
            with head_switched_off(self._network, *head):
                losses.append(self._stock_losses())
        stock = torch.stack(losses).cpu().numpy()
        effects = stock[1:] - stock[0]
        missed = _apart(ours.losses[1:] - ours.losses[0], effects) / np.abs(effects).mean()
        return {"loss": _apart(ours.losses, stock), "share of the effect": missed}

    def completions(self) -> Differences:
        """The stock model reads what was written, so one near-tie does not change all the rest."""
        task = ScoringTask(self._task.context - WRITTEN_TOKENS, TARGETS, start_token=START_TOKEN)
        tokens = self._pieces[0].tokens
        units = tuple(Unit(len(tokens) - back, tokens=1, lines=1) for back in (TARGETS, 5))
        piece = UnitSlice(**vars(self._pieces[0]), units=units, following=tokens[:0])
        [ours] = self._run(CompletionTask(task, Ending({}, WRITTEN_TOKENS)), [piece])
        others, logprobs = [], []
        for each in ours.completions:
            context = tokens[each.unit.position - each.context_length + 1 : each.unit.position]
            text = torch.tensor(
                [[START_TOKEN, *context, *each.ids[:-1]]], device=self._model.device
            )
            stock = self._network(text).logits[0, -WRITTEN_TOKENS:].log_softmax(-1).cpu()
            others += [*(stock.argmax(-1).numpy() != each.ids)]
            logprobs.append(_apart(np.log(each.probabilities), stock[range(len(stock)), each.ids]))
        return {"tokens": float(np.mean(others)), "log-probability": float(np.mean(logprobs))}

    def _run(self, task: Task[Any], pieces: Sequence[Slice]) -> list[Any]:
        engine = task.start(self._model, self._lens, WINDOWS)
        self.notes += notes_of(engine)
        return sorted(engine.run(pieces, lambda targets: None), key=lambda file: file.file_id)

    def _stock_losses(self) -> Tensor:
        logits = self._network(self._spans[:1, :-1]).logits[0, -TARGETS:]
        return torch.nn.functional.cross_entropy(
            logits, self._spans[0, -TARGETS:], reduction="none"
        )


def _apart(ours: np.ndarray, stock: np.ndarray | Tensor) -> float:
    return float(np.abs(ours.ravel() - torch.as_tensor(stock).cpu().numpy().ravel()).mean())
