"""Large stored arrays are mapped, so that only the parts in use take memory, and all processes share those."""

import ctypes
import math
import mmap
import os
import threading
from typing import IO
from weakref import WeakSet

import numpy as np
import pyarrow as pa

LEAST_MAPPED = 4_000_000  # bytes
_MAPS: WeakSet[mmap.mmap] = WeakSet()
_LOCK = threading.Lock()


def is_worth_mapping(size: int) -> bool:
    """Never on Windows, where a mapped file could not be deleted with its study."""
    return size >= LEAST_MAPPED and os.name == "posix"


def mapped_array(file: IO[bytes], dtype: str, shape: list[int], offset: int) -> np.ndarray:
    """Writable, as numba would otherwise compile each kernel again, but a write never reaches the file."""
    skipped, count = offset % mmap.ALLOCATIONGRANULARITY, math.prod(shape)
    length = skipped + count * np.dtype(dtype).itemsize
    mapped = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_COPY, offset=offset - skipped)
    with _LOCK:
        _MAPS.add(mapped)
    return np.frombuffer(mapped, dtype, count, skipped).reshape(shape)


def release_memory() -> None:
    """Between the steps of a large study, hands back the pages that the last one read, and those that it freed."""
    with _LOCK:
        maps = list(_MAPS)
    for mapped in maps:
        mapped.madvise(mmap.MADV_DONTNEED)
    if maps:
        return_freed_memory()


def return_freed_memory() -> None:
    """Arrow and glibc would keep it for themselves, while another process needs it."""
    pa.default_memory_pool().release_unused()
    if os.name == "posix" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
