"""Gives a job the quickest scorer that agrees with the plain one on its own model and device."""

from dataclasses import replace

import numpy as np
import torch

from inference import first_line
from inference.lens.translators import Lens
from inference.model import anatomy
from inference.model.backend import Backend
from inference.model.checks import relative_error
from inference.model.devices import release_memory
from inference.model.traced import TracedModel
from inference.scoring.scorer import Scorer
from inference.scoring.task import ScoringTask

# Operations that take an H100 about 40 s in bf16. Compiling takes 10 s, and saves a third.
WORTH_COMPILING = 1.5e16
# Relative error allowed in any layer's states, and in any window's attention on its first token.
BLOCK_TOLERANCE = {"fp32": 1e-4, "bf16": 0.1, "fp16": 0.03}
# From equal states: the error in nats, and the share of guesses that near-ties may change.
LOGPROB_TOLERANCE = 5e-3
GUESS_TOLERANCE = {"fp32": 0.005, "bf16": 0.05, "fp16": 0.05}


class Disagreement(Exception):
    """Says what differs, and by how much."""


def start_scorer(
    model: TracedModel, lens: Lens, task: ScoringTask, batch_size: int | None
) -> Scorer:
    plain, backend = Scorer(model, lens, task, batch_size), _kernels_for(model, task)
    windows = plain.batch_size
    while backend != model.backend:
        try:
            tuned = Scorer(model.tuned(backend, task.context), lens, task, windows)
            require_agreement(tuned, plain)
            return tuned
        except Exception as error:  # Compilers and kernels raise errors of every kind.
            if not (isinstance(error, torch.OutOfMemoryError) and windows > 1):
                plain.notes.append(
                    f"The tuned kernels ({backend.name}) failed their check: {first_line(error)}. "
                    f"This job uses the {model.backend.name} ones, which are slower."
                )
                break
        tuned, windows = plain, windows // 2
        release_memory()
    return plain


def _kernels_for(model: TracedModel, task: ScoringTask) -> Backend:
    if not model.wanted.compiled:
        return model.wanted
    operations = 2 * model.parameter_count * task.context * model.expected_windows
    is_long = operations * (3 if model.precision == "fp32" else 1) >= WORTH_COMPILING
    is_one_graph = anatomy.blocks_are_alike(model.trunk) and not model.ablation
    return replace(model.wanted, compiled=is_long and is_one_graph)


@torch.no_grad()
def require_agreement(tuned: Scorer, plain: Scorer) -> None:
    """On a full batch of whole windows, which is the shape that will be compiled.

    Blocks and readout are compared apart, so that rounding in one hides no fault in the other.
    """
    model, task = plain.model, plain.task
    shape = tuned.batch_size, task.context + 1
    tokens = model.as_ids(np.random.default_rng(0).integers(model.vocabulary_size, size=shape))
    if task.start_token is not None:
        tokens[:, 0] = task.start_token
    ours, theirs = (each.model.trace(tokens[:, :-1], task.stride) for each in (tuned, plain))
    limit = BLOCK_TOLERANCE[model.precision]
    _require("states", [*map(relative_error, ours.states, theirs.states, strict=True)], limit)
    by_window = (each.null_weights.transpose(0, 1) for each in (ours, theirs))
    _require("null weights", [*map(relative_error, *by_window, strict=True)], limit)

    given = theirs.states.flatten(1, 2), tokens[:, -task.stride :].flatten()
    found, expected = tuned.readout(*given), plain.readout(*given)
    errors = (found["target_logprob"] - expected["target_logprob"]).abs()
    _require("log-probabilities", errors.tolist(), LOGPROB_TOLERANCE)
    changed = found["layer_ids"] != expected["layer_ids"]
    share = (int(changed.sum()) - 1) / changed.numel()  # One near-tie is allowed among however few.
    _require("guesses", [share], GUESS_TOLERANCE[model.precision])


def _require(what: str, errors: list[float], limit: float) -> None:
    if not (worst := np.max(errors)) <= limit:
        raise Disagreement(f"their {what} are off by {worst:.2g}, where {limit} is allowed")
