"""How much of the calling thread's stack a kernel may use. Overflowing it would kill Python."""

from __future__ import annotations

import ctypes
import threading
from typing import Any

from explorer.frontend.captures import Guard, fingerprint, handle
from explorer.passes.target import USUAL_STACK

_known = threading.local()


def _thread_stack_bytes() -> int | None:
    """The size of this thread's stack, where the C library can tell (as on Linux)."""
    try:
        libc: Any = ctypes.CDLL(None)
        libc.pthread_self.restype = ctypes.c_void_p
        attributes, size = (ctypes.c_uint64 * 32)(), ctypes.c_size_t()
        if libc.pthread_getattr_np(ctypes.c_void_p(libc.pthread_self()), attributes):
            return None
    except (AttributeError, OSError, TypeError):
        return None
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    libc.pthread_attr_destroy(attributes)
    return size.value


def budget() -> int:
    """The usual amount, or half of a stack that is too small to give that with room to spare."""
    if not hasattr(_known, "budget"):
        size = _thread_stack_bytes()
        _known.budget = USUAL_STACK if size is None or size > 1.5 * USUAL_STACK else size // 2
    return int(_known.budget)


def guard() -> Guard:
    """Holds on every thread that has this one's budget."""
    return Guard(budget, handle(budget()), "the thread's stack", fingerprint(budget(), []))
