"""Bytes from the system, within a budget.

The system promises more memory than it has and kills the process that takes it up on the promise,
so we refuse first.
"""

from __future__ import annotations

import ctypes
import gc
import weakref
from typing import Any

import numpy as np

from explorer import platform
from explorer.backend.interface import Heap
from explorer.errors import AllocationError
from explorer.runtime.native import native

Array = np.ndarray[Any, Any]
_SHARE_OF_MACHINE = 0.85
CAPACITY = int(platform.memory_bytes() * _SHARE_OF_MACHINE)
# What is left. The native allocator draws on it too.
budget = ctypes.c_int64(CAPACITY)


def is_available(size: int) -> bool:
    if budget.value < size <= CAPACITY:
        gc.collect()
    return size <= budget.value


def need(size: int, what: str, help: str) -> None:
    if not is_available(size):
        raise AllocationError(
            f"{what} needs {size:,} bytes, but only {max(budget.value, 0):,} are available",
            help=help,
        )


def _refund(size: int) -> None:
    budget.value += size


def zeros(size: int, what: str) -> np.ndarray[Any, Any]:
    """Zeroed bytes that start on a page. They cost nothing until they are touched."""
    help = (
        "make it smaller, or keep it under `pointer` nodes so that only what is used is allocated"
    )
    need(size, what, help)
    try:
        pages = platform.zeroed_pages(max(size, 1))
    except (OSError, OverflowError) as error:
        raise AllocationError(f"{what} needs {size:,} bytes: {error}", help=help) from None
    budget.value -= size
    weakref.finalize(pages, _refund, size).atexit = False
    return np.frombuffer(pages, np.uint8, size)


_with_heaps: weakref.WeakSet[Memory] = weakref.WeakSet()


def _unlock_heaps() -> None:
    """A forked child has none of the threads that were allocating."""
    for memory in _with_heaps:
        memory.heap[Heap.LOCK] = 0


platform.on_fork(after_in_child=_unlock_heaps)


class Memory:
    """One tree's buffer and the heap of its blocks. Both go when nothing refers to this."""

    def __init__(self, size: int, heap_nodes: int, what: str) -> None:
        self.buffer = zeros(size, what)
        self.address: int = self.buffer.ctypes.data
        self.heap = (ctypes.c_int64 * (Heap.FREE_LISTS + heap_nodes))()
        self.heap[Heap.BUDGET] = ctypes.addressof(budget)
        if heap_nodes:
            _with_heaps.add(self)
            free = native().procedure("explorer_free_heap")
            weakref.finalize(self, free, self.heap).atexit = False  # type: ignore[arg-type]

    @property
    def reserved(self) -> int:
        """Bytes that blocks have taken from the system, whether in use or waiting for reuse."""
        return int(self.heap[Heap.RESERVED])
