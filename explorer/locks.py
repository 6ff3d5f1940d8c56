"""The locks that the whole process shares, and what a fork does about them.

A forked child has only the thread that forked. A lock that another thread held would stay locked
there, and what it guards would stay half changed. So a fork first waits for them all.
"""

from __future__ import annotations

# A fork takes logging's lock too, and a compile may log. Imported first, it is taken after ours.
import logging  # noqa: F401
import threading
from typing import Any

from explorer import platform

RUNTIME = threading.RLock()  # Held while trees freeze or move, and kernels compile.
LLVM = threading.RLock()  # A target machine is not safe to use from two threads.
GRAPHVIZ = threading.RLock()  # Nor is Graphviz.
STREAMS = threading.RLock()  # Held to redirect standard output or error.

# A thread that needs several takes them in this order.
_locks: list[Any] = [RUNTIME, LLVM, GRAPHVIZ, STREAMS]


def hold_across_forks(lock: threading.RLock) -> None:
    """Add a library's lock. Whoever holds it must not wait for one of those above."""
    _locks.append(lock)


def _take_all() -> None:
    for lock in _locks:
        lock.acquire()


def _release_in_parent() -> None:
    for lock in _locks:
        if lock._is_owned():
            lock.release()


def _release_in_child() -> None:
    for lock in _locks:
        if lock._is_owned():
            lock.release()
        else:
            lock._at_fork_reinit()  # The wait was interrupted, and Python forks regardless.


platform.on_fork(
    before=_take_all, after_in_parent=_release_in_parent, after_in_child=_release_in_child
)
