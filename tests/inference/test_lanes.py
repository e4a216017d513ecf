"""Two passes at a time give what one at a time gives, and stop when they are told to."""

import inspect
import threading
import time

import numpy as np
import pytest
import tiny
import torch
from references import score, slices, traced
from transformers import modeling_rope_utils

from inference.ablation import HeadId
from inference.heads.tasks import SweepTask, TrialSlice
from inference.model.lanes import map_in_lanes
from inference.scoring.task import ScoringTask

CPU = torch.device("cpu")


@pytest.fixture
def use_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("threads", "items", "each"), [(4, 7, 2), (2, 2, 1), (2, 1, 1), (3, 5, 3), (1, 5, 1)]
)
def test_lanes_share_the_threads_and_the_order_is_kept(use_threads, threads, items, each):
    def work(item):
        time.sleep(0.01 * (item % 2 == 0))
        return item, torch.get_num_threads()

    use_threads(threads)
    assert [*map_in_lanes(work, range(items), CPU)] == [(item, each) for item in range(items)]

    later = []
    thread = threading.Thread(target=lambda: later.append(torch.get_num_threads()))
    thread.start()
    thread.join()
    assert later == [threads]


@pytest.mark.parametrize("backend", ["int8", "onednn+int8"])
def test_lanes_change_no_bit_but_in_a_sweep_on_mkl(use_threads, backend):
    model, task = traced(tiny.make_network("llama"), earlier_backend=backend), ScoringTask(12, 5)
    files = slices(30, 41, 13, first=12) + slices(9, 20, first=1)
    trials = tuple((HeadId(layer, head),) for layer in (3, 1, 2) for head in (0, 1))
    piece = TrialSlice(**vars(files[0]), trials=trials)
    found, losses = [], []
    for threads in (1, 2):
        use_threads(threads)
        [swept] = score(model, SweepTask(task, mean_windows=()), [piece], batch_size=1)
        scored = [file.predictions | file.heads for file in score(model, task, files)]
        [alone] = score(model, task, files[2:3])  # One window, as the end of a resumed job may be.
        found.append([scored, alone.predictions, swept.hits])
        losses.append(swept.losses)
    np.testing.assert_equal(*found)
    if model.backend.onednn:
        np.testing.assert_equal(*losses)
    else:  # The intact pass has all threads, and MKL's last bits depend on their number.
        np.testing.assert_allclose(*losses, atol=1e-4)


def test_a_failure_stops_the_other_lane_inside_its_work(use_threads):
    model, passes, has_begun = traced(tiny.make_network()), [], threading.Event()

    def work(item):
        if item == 0:
            has_begun.wait()
            raise KeyboardInterrupt
        for _ in range(5000):
            passes.append(model.trace(torch.ones(1, 4, dtype=torch.long), 1))
            has_begun.set()

    use_threads(2)
    with pytest.raises(KeyboardInterrupt):
        list(map_in_lanes(work, range(2), CPU))
    assert 0 < len(passes) < 5000


def test_longrope_keeps_each_windows_own_frequencies(use_threads, monkeypatch):
    """It stores them in the model, by the window's length, just before it reads them."""
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    network = tiny.make_network(
        "phi3", rope_parameters=rope | {"rope_theta": 1e4}, original_max_position_embeddings=8
    )
    rotary = type(network.model.rotary_emb)
    read = inspect.unwrap(rotary.forward)

    def read_late(*arguments, **keywords):
        time.sleep(0.05)
        return read(*arguments, **keywords)

    monkeypatch.setattr(rotary, "forward", modeling_rope_utils.dynamic_rope_update(read_late))
    model = traced(network)

    def states(length):
        return model.trace(torch.arange(length)[None], 1).states

    use_threads(2)
    side_by_side = [*map_in_lanes(states, (6, 16), CPU)]
    use_threads(1)
    torch.testing.assert_close(side_by_side, [states(6), states(16)])
