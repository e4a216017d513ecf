"""The model keeps no state, so threads share it."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import tiny
import torch
from references import traced

from inference.lens.translators import Lens
from inference.readout import Readout


def window(length, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(tiny.VOCABULARY, (1, length), generator=generator)


@pytest.mark.parametrize("model_type", ["gpt2", "falcon", "stablelm"])
def test_threads_that_meet_in_every_block_get_their_own_results(model_type):
    model, calls = traced(tiny.make_network(model_type)), [(window(9), 2), (window(14, 1), 11)]
    meeting = Barrier(len(calls), timeout=60)
    with ThreadPoolExecutor(len(calls)) as pool:
        together = list(pool.map(lambda c: model.trace(*c, lambda *_: meeting.wait()), calls))
    for call, ours in zip(calls, together, strict=True):
        torch.testing.assert_close(vars(ours), vars(model.trace(*call)))


def test_threads_share_a_readout():
    readout = Readout(traced(tiny.make_network()), Lens())
    states, targets = torch.randn(32, tiny.LAYERS, 150, 32), window(150)[0]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda own: readout(own, targets)["layer_ids"], states))
    torch.testing.assert_close(together, [readout(own, targets)["layer_ids"] for own in states])
