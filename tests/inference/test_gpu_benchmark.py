"""The command for checking a GPU must itself work when it meets one."""

import torch
from transformers import GPT2Config

from benchmarks.gpu import Bench


def test_the_device_check_passes_and_times_both_loops():
    config = GPT2Config(vocab_size=300, n_positions=32, n_embd=32, n_layer=3, n_head=2)
    bench = Bench("cuda" if torch.cuda.is_available() else "cpu", config, seconds=0)
    assert max(bench.differences("fp32").values()) < 1e-3
    assert bench.differences("bf16")["log-probability"] < 0.05
    assert bench.our_rate("bf16", 8) > 0 and bench.stock_rate("bf16", 8)[0] > 0
