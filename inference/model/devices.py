"""Finds the device to run on, says why a GPU goes unused, and handles its memory."""

import gc
import os
import subprocess
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from inference import InferenceError

SMALLER = "Use --precision bf16, a smaller model or a larger device."
OTHER_TORCH = "Install another build of torch from pytorch.org"


def parse_device(name: str) -> torch.device:
    kind, _, index = name.partition(":")
    if name not in ("cpu", "cuda") and not (kind == "cuda" and index.isdecimal()):
        raise InferenceError(f"Unknown device {name!r}. Use cpu, cuda or cuda:N.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def pick_device(name: str | None) -> tuple[torch.device, str | None]:
    """The device, and a note if it is the CPU only because this machine's GPU cannot be used."""
    device = parse_device("cuda" if name is None else name)
    if device.type == "cpu":
        return device, None
    index = device.index or 0
    with warnings.catch_warnings(action="ignore"):  # torch's own take several lines.
        seen = torch.cuda.device_count() if torch.cuda.is_available() else 0
        obstacle = _why_too_old(index) if index < seen else None if seen else _why_unseen()
    if index < seen and not obstacle:
        return device, None
    if name is None:
        return torch.device("cpu"), obstacle
    obstacle = obstacle or f"torch {torch.__version__} sees {seen} GPUs."
    raise InferenceError(f"There is no device {name} to run on. {obstacle} Or use --device cpu.")


def _why_too_old(index: int) -> str | None:
    built_for = [name[3:].rstrip("af") for name in torch.cuda.get_arch_list() if "sm_" in name]
    oldest = min(map(int, built_for), default=0)
    major, minor = torch.cuda.get_device_capability(index)
    if 10 * major + minor >= oldest:
        return None
    return (
        f"The {torch.cuda.get_device_name(index)} has compute capability {major}.{minor}, and "
        f"torch {torch.__version__} needs {oldest / 10}. {OTHER_TORCH}, for an older CUDA."
    )


def _why_unseen() -> str | None:
    """None if the driver knows of no GPU either."""
    if not (found := _ask_the_driver()):
        return None
    card, driver = found
    if torch.version.cuda is None:
        return f"torch {torch.__version__} has no CUDA to drive the {card}. {OTHER_TORCH}."
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES={visible!r} hides the {card}. Unset it."
    return (
        f"torch's CUDA {torch.version.cuda} does not start on the {card} with driver {driver}, "
        f"which is probably too old. {OTHER_TORCH}, for an older CUDA, or update the driver."
    )


def _ask_the_driver() -> tuple[str, str] | None:
    """The first GPU's name, and the driver's version."""
    command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10)
    except OSError, subprocess.SubprocessError:
        return None
    card, _, driver = answer.stdout.partition("\n")[0].rpartition(", ")
    return (card, driver) if card else None


@contextmanager
def needing_memory(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InferenceError(f"The device has too little memory for {what}. {advice}") from error


def release_memory() -> None:
    """A dropped model's blocks form a cycle, and CUDA keeps freed memory from other processes."""
    gc.collect()
    torch.cuda.empty_cache()
