"""Choosing a backend and a device. GPUs and other CPUs are stood in for."""

import pickle

import pytest
import tiny
import torch
from references import refusal, score, slices, traced
from torch.utils._python_dispatch import TorchDispatchMode

from inference.model import backend, devices
from inference.model.backend import Backend, choose_backend
from inference.model.int8 import VnniProduct
from inference.scoring.task import ScoringTask

CPU, GPU = torch.device("cpu"), torch.device("cuda")
XEON = {"avx2", "avx512_f", "avx512_vnni"}


def pretend_cpu(monkeypatch, instructions):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(instructions, True))
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(backend, "quickest_int8", lambda: VnniProduct)


@pytest.mark.parametrize(
    ("instructions", "name"),
    [
        ({"neon"}, "plain"),
        ({"avx2", "sse4a"}, "int8"),
        (XEON, "onednn+int8"),
        (XEON | {"sse4a"}, "onednn+tiled+int8"),
    ],
)
def test_the_backend_follows_from_the_cpu(monkeypatch, instructions, name):
    pretend_cpu(monkeypatch, instructions)
    chosen = choose_backend(CPU, torch.float32)
    assert chosen.name == name
    assert Backend.parse(name) == chosen == pickle.loads(pickle.dumps(chosen))


@pytest.mark.parametrize(
    ("flag", "earlier", "name"),
    [
        ("auto", "onednn+tiled", "onednn+tiled"),
        ("auto", "plain", "plain"),
        ("auto", "half", "onednn+int8"),
        ("auto", "onednn+novel", "onednn+int8"),
        ("plain", "onednn+int8", "plain"),
    ],
)
def test_an_earlier_backend_is_kept_where_it_runs(monkeypatch, flag, earlier, name):
    pretend_cpu(monkeypatch, XEON)
    assert choose_backend(CPU, torch.float32, flag, earlier).name == name


H100 = "half+cudnn+gelu+compiled+head+triton"


@pytest.mark.parametrize(
    ("capability", "has_triton", "in_bf16", "in_fp32"),
    [
        ((9, 0), True, H100, "compiled+head+split"),
        ((9, 0), False, "half+cudnn+gelu+head", "head+split"),
        ((8, 0), True, "half+gelu+compiled+head+triton", "compiled+head+split"),
        ((8, 9), True, "half+gelu+compiled", "compiled"),
        ((7, 5), True, "half", "plain"),
    ],
)
def test_the_backend_follows_from_the_gpu(monkeypatch, capability, has_triton, in_bf16, in_fp32):
    pretend_gpu(monkeypatch, capability=capability)
    monkeypatch.setattr(backend, "_has_triton", lambda: has_triton)
    assert choose_backend(GPU, torch.bfloat16, earlier="onednn+onednn16").name == in_bf16
    assert choose_backend(GPU, torch.float32).name == in_fp32
    assert choose_backend(GPU, torch.bfloat16).untuned == Backend()


@pytest.mark.parametrize(
    ("earlier", "name"),
    [("half", "half"), ("plain", "plain"), (H100.replace("+compiled", ""), H100)],
)
def test_a_run_on_a_gpu_keeps_its_kernels_but_may_begin_to_compile(monkeypatch, earlier, name):
    pretend_gpu(monkeypatch, capability=(9, 0))
    monkeypatch.setattr(backend, "_has_triton", lambda: True)
    assert choose_backend(GPU, torch.bfloat16, earlier=earlier).name == name


def test_the_plain_backend_calls_no_onednn_or_int8_operator():
    called = set()

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            called.add(str(function))
            return function(*args, **kwargs or {})

    network = tiny.make_network()
    with Recorder():
        score(traced(network, backend="plain"), ScoringTask(8, 4), slices(12, first=8))
    assert any("flash_attention" in name for name in called)
    assert not [name for name in called if "dnn" in name or "_int_mm" in name]


def pretend_gpu(monkeypatch, cuda="13.0", seen=1, capability=(7, 0)):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "_ask_the_driver", lambda: ("Tesla V100", "535.104"))
    monkeypatch.setattr(torch.version, "cuda", cuda)
    answers = {
        "is_available": seen > 0,
        "device_count": seen,
        "get_arch_list": ["sm_75", "sm_90a", "sm_120", "compute_120"],
        "get_device_capability": capability,
        "get_device_name": "Tesla V100",
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"cuda": None, "seen": 0}, "has no CUDA to drive the Tesla V100"),
        ({"seen": 0}, "driver 535.104"),
        ({}, "needs 7.5"),
    ],
)
def test_a_gpu_that_goes_unused_is_explained(monkeypatch, machine, cause):
    pretend_gpu(monkeypatch, **machine)
    device, note = devices.pick_device(None)
    assert device == CPU and cause in note
    assert cause in refusal(devices.pick_device, "cuda")
    assert devices.pick_device("cpu") == (CPU, None)


def test_a_usable_gpu_or_none_at_all_needs_no_note(monkeypatch):
    pretend_gpu(monkeypatch, capability=(8, 6))
    assert devices.pick_device(None) == (GPU, None)
    assert "sees 1 GPUs" in refusal(devices.pick_device, "cuda:1")
    pretend_gpu(monkeypatch, seen=0)
    monkeypatch.setattr(devices, "_ask_the_driver", lambda: None)
    assert devices.pick_device(None) == (CPU, None)
