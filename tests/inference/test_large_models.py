"""What lets a model load where there is no room for two copies of it."""

import sys

import numpy as np
import psutil
import pytest
import tiny
import torch
from references import load, traced

from inference.allocator import drop_file_pages
from inference.model import moving


def test_only_one_block_at_a_time_is_in_fp32():
    network, widened = tiny.make_network("llama").bfloat16(), []
    blocks = network.model.layers

    def count(*_):
        matrices = [[w for w in block.parameters() if w.ndim == 2] for block in blocks]
        widened.append([any(w.dtype == torch.float32 for w in own) for own in matrices])

    for block in blocks:
        block.input_layernorm.register_forward_pre_hook(count)
    traced(network, precision="bf16")
    assert widened[: tiny.LAYERS] == np.eye(tiny.LAYERS, dtype=bool).tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's list of mappings.")
@pytest.mark.parametrize("is_written", [False, True])
def test_dropping_pages_frees_memory_and_loses_nothing(tmp_path, is_written):
    path = tmp_path / "weights"
    np.arange(2**20, dtype=np.int32).tofile(path)
    mapped, own = np.memmap(path, np.int32, "c"), np.ones(2**20)
    if is_written:
        mapped[5] = -1
    expected = mapped.tolist()
    drop_file_pages([mapped.ctypes.data + 64, own.ctypes.data])
    [region] = (each for each in psutil.Process().memory_maps() if each.path == str(path))
    assert (region.rss > 0) == is_written
    assert mapped.tolist() == expected and own.all()


def test_a_model_whose_pages_are_dropped_is_the_same_model(tiny_model, monkeypatch):
    ids, usual = torch.arange(9)[None], load(tiny_model, backend="plain")
    monkeypatch.setattr(moving, "LARGE_BLOCK_PARAMETERS", 0)
    assert load(tiny_model, backend="plain").trace(ids, 9).states.equal(usual.trace(ids, 9).states)
