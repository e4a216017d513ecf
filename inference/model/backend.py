"""Which kernels a model runs on. It follows from the hardware, so it is the same every time."""

import os
import shutil
from dataclasses import dataclass, fields, replace
from importlib.util import find_spec
from typing import Self

import torch

from inference import InferenceError
from inference.model.int8 import quickest_int8


@dataclass(frozen=True)
class Backend:
    """Each field turns on one faster kernel. All differ from the plain one only in rounding."""

    onednn: bool = False  # fp32 products by oneDNN, with their activation fused in.
    onednn16: bool = False  # The same for the blocks' 16-bit products.
    tiled: bool = False  # Attention a few rows at a time, by oneDNN's products.
    int8: bool = False  # Inner layers' argmax from a shortlist, which an int8 product finds.
    widened: bool = False  # 16-bit products and attention in fp32, rounded back afterwards.
    # The rest are for scoring on a GPU, and are used only once a job has checked them there.
    half: bool = False  # Inner layers' argmax from an fp16 product.
    cudnn: bool = False  # Attention over whole windows by cuDNN.
    gelu: bool = False  # GELU inside the 16-bit product before it.
    compiled: bool = False  # torch.compile on each block, and on the last layer's scores.
    head: bool = False  # The lens and the unembedding on tensor cores.
    triton: bool = False  # That fp16 product keeps only its best logits.
    split: bool = False  # The blocks' fp32 products on tensor cores, from fp16 halves.

    @property
    def untuned(self) -> Backend:
        """Without the kernels that a job has to check."""
        return Backend(self.onednn, self.onednn16, self.tiled, self.int8, self.widened)

    @property
    def kernels(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name)]

    @property
    def name(self) -> str:
        """Such as `onednn+tiled+int8`. It is stored with the scores."""
        return "+".join(self.kernels) or "plain"

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """None for a name with kernels that this version lacks."""
        kernels = [] if name == "plain" else name.split("+")
        known = {field.name for field in fields(cls)}
        return cls(**dict.fromkeys(kernels, True)) if known.issuperset(kernels) else None

    def uses_onednn(self, dtype: torch.dtype) -> bool:
        return self.onednn if dtype == torch.float32 else self.onednn16


def choose_backend(
    device: torch.device, dtype: torch.dtype, flag: str = "auto", earlier: str | None = None
) -> Backend:
    """A resumed run keeps its `earlier` kernels if they run here, and with them its rounding."""
    if flag not in ("auto", "plain"):
        raise InferenceError(f"Unknown backend {flag!r}. Use auto or plain.")
    if flag == "plain":
        return Backend()
    possible = possible_kernels(device, dtype)
    kept = Backend.parse(earlier) if earlier else None
    if kept and set(kept.kernels) <= set(possible.kernels):
        # A run that began with a job too short to compile for may go on with a long one.
        return possible if kept == replace(possible, compiled=False) else kept
    return replace(
        possible,
        onednn=possible.onednn and _cpu_has("avx512_f"),  # With AVX2 alone, MKL is quicker.
        tiled=possible.tiled and _onednn_outruns_fused_attention(dtype),
    )


def possible_kernels(device: torch.device, dtype: torch.dtype) -> Backend:
    """Every kernel that works on this device, for blocks of this type."""
    narrow = dtype != torch.float32
    if device.type == "cuda":
        return _gpu_kernels(torch.cuda.get_device_capability(device), narrow)
    if not _onednn_has(torch.float32):
        return Backend()
    blocks = _onednn_has(dtype)
    return Backend(
        onednn=True,
        onednn16=narrow and blocks,
        tiled=blocks,
        int8=quickest_int8() is not None,
        widened=not blocks,  # torch's own 16-bit loops are seven times as slow.
    )


def _gpu_kernels(capability: tuple[int, int], narrow: bool) -> Backend:
    """Only on the large cards are three fp16 products much quicker than one in fp32."""
    is_hopper_or_later = capability[0] in (9, 10)
    is_large = is_hopper_or_later or capability == (8, 0)
    compiles = capability >= (8, 0) and _has_triton()
    return Backend(
        half=narrow,
        cudnn=narrow and is_hopper_or_later,
        gelu=narrow and capability >= (8, 0),
        compiled=compiles,
        head=is_large,
        triton=narrow and is_large and compiles,
        split=is_large and not narrow,
    )


def _has_triton() -> bool:
    """It builds its launchers with a C compiler, which many images lack."""
    compilers = (os.environ.get("CC", "gcc"), "clang")
    return find_spec("triton") is not None and any(map(shutil.which, compilers))


def has_quick_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return cpu_multiplies(torch.bfloat16)


def cpu_multiplies(dtype: torch.dtype) -> bool:
    """Whether it has instructions for this 16-bit type, which make it twice as fast as fp32."""
    if dtype == torch.bfloat16:
        return _cpu_has("avx512_bf16") or _cpu_has("amx_bf16")
    return _cpu_has("amx_fp16")


def _onednn_outruns_fused_attention(dtype: torch.dtype) -> bool:
    """In fp32 that kernel multiplies with MKL, which leaves AVX-512 unused on AMD."""
    if dtype != torch.float32:
        return cpu_multiplies(dtype)
    is_amd = _cpu_has("sse4a")  # No other maker has these instructions.
    return is_amd and _cpu_has("avx512_f")


def _onednn_has(dtype: torch.dtype) -> bool:
    if not (torch.backends.mkldnn.is_available() and _cpu_has("avx2")):
        return False
    if dtype == torch.bfloat16:
        return torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_fp16_supported()


def _cpu_has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))
