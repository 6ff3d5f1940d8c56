"""How fast this machine can move bytes and do arithmetic. Each is measured once, when needed."""

from __future__ import annotations

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from explorer import platform
from explorer.backend.support import support_text
from explorer.runtime import memory
from explorer.tracing import machine_levels

# As in backend/support/limits.ll.
_LOOPS = ("limit_read", "limit_update", "limit_arithmetic")
_BLOCK, _OPERATIONS_A_BLOCK = 256, 192
_TRIALS, _TRIAL_SECONDS = 7, 0.002
_MOST_BYTES = 256 << 20


class Store(NamedTuple):
    """A level of cache, or main memory, and how much data to measure it with."""

    name: str
    sample_bytes: int


def store_for(data_bytes: float, threads: int) -> Store:
    """The nearest place that so much data fits in. All but the last cache are a core's own."""
    *private, shared = (level.size for level in machine_levels())
    sizes, below = [size * threads for size in private] + [shared], 0
    for number, size in enumerate(sizes, 1):
        if data_bytes <= size:
            sample = min(4 * below or size, size // 2)  # Clear of the level below, and within this.
            while number == len(sizes) and 2 * sample <= data_bytes:
                sample *= 2  # Others use the last level too, so it slows down as it fills.
            return Store(f"L{number} cache", sample)
        below = size
    return Store("main memory", min(4 * max(sizes), _MOST_BYTES))


@cache
def bytes_a_second(store: Store, threads: int) -> tuple[float, float] | None:
    """When only reading, and when writing back all that is read. None if memory is short."""
    if not memory.is_available(2 * store.sample_bytes):
        return None
    data = _data(store.sample_bytes // threads, threads)
    return _BLOCK * _rate("limit_read", data), 2 * _BLOCK * _rate("limit_update", data)


@cache
def operations_a_second(threads: int) -> float:
    """Additions and multiplications of `f32`, in full vectors, fused where they can be."""
    return _OPERATIONS_A_BLOCK * _rate("limit_arithmetic", _data(64 * _BLOCK, threads))


@cache
def _library() -> Any:
    from explorer.backend import jit

    return jit.Library(jit.object_code(support_text("limits")), _LOOPS)


def _data(size: int, threads: int) -> list[memory.Array]:
    """An array for each thread. Pages that were never written would all be the same page."""
    size = max(size - size % _BLOCK, 2 * _BLOCK)
    arrays = [np.frombuffer(platform.zeroed_pages(size), np.float32) for _ in range(threads)]
    for array in arrays:
        array.fill(1)
    return list(arrays)


def _rate(name: str, data: list[memory.Array]) -> float:
    """Blocks a second, over all threads, in the second best of a few trials."""
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
    loop, blocks = signature(_library().symbols[name]), data[0].nbytes // _BLOCK
    together = threading.Barrier(len(data), timeout=10)

    def run(array: memory.Array, passes: int) -> float:
        together.wait()
        start = perf_counter()
        loop(array.ctypes.data, blocks, passes)
        return blocks * passes / (perf_counter() - start)

    def trial(passes: int) -> float:
        # Each thread times itself. On a busy machine that errs high, and so names no false bound.
        return sum(pool.map(run, data, [passes] * len(data)))

    with ThreadPoolExecutor(len(data)) as pool:
        rough = max(trial(max(1, (1 << 15) // blocks)) for _ in range(2))
        passes = max(1, round(rough * _TRIAL_SECONDS / blocks / len(data)))
        return sorted(trial(passes) for _ in range(_TRIALS))[-2]
