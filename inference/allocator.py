"""What this process tells the C library and the system about its memory."""

import ctypes
import mmap
import platform
from collections.abc import Collection

import psutil

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
KEPT_BYTES = 1 << 28


def reuse_freed_memory() -> None:
    """Otherwise each forward pass faults its pages in again. This affects the whole process."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, KEPT_BYTES)


def return_freed_memory() -> None:
    """After work whose sizes will not come again."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def drop_file_pages(addresses: Collection[int]) -> None:
    """Of the mapped files that hold these addresses. A page that is needed again is read again.

    Until then each page that was ever read counts as this process's memory, for which a batch
    system may end it. A mapping that has been written to is left alone.
    """
    if platform.system() != "Linux":
        return
    for region in psutil.Process().memory_maps(grouped=False):
        start, stop = (int(end, 16) for end in region.addr.split("-"))
        is_clean_file = region.path.startswith("/") and not (region.anonymous or region.swap)
        if is_clean_file and any(start <= address < stop for address in addresses):
            length = ctypes.c_size_t(stop - start)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), length, mmap.MADV_DONTNEED)
