"""Runs work on LLVM where no interrupt can reach it.

LLVM cannot be interrupted, and llvmlite frees an object twice if `KeyboardInterrupt` is raised
while it is closing one. So the work has a thread of its own, and the caller only waits.
"""

from __future__ import annotations

import _thread
import atexit
import functools
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from explorer import locks

P = ParamSpec("P")
T = TypeVar("T")

# Only the main thread can be interrupted while it waits, so each wait is this short.
_WAIT = 0.05
_here = threading.local()


def on_llvm_thread(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function that uses llvmlite safe to interrupt. Such functions run one at a time."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        job = functools.partial(function, *args, **kwargs)
        return job() if getattr(_here, "is_llvm_thread", False) else _on_another_thread(job)

    return call


def _on_another_thread(job: Callable[[], T]) -> T:
    results: list[T] = []
    errors: list[BaseException] = []
    finished = threading.Lock()
    finished.acquire()

    def run() -> None:
        try:
            with locks.LLVM:  # An abandoned job may still be running.
                _here.is_llvm_thread = True
                results.append(job())
        except BaseException as error:
            errors.append(error)
        finally:
            _here.is_llvm_thread = False
            finished.release()

    try:
        # Unlike `Thread.start`, this cannot be interrupted half way.
        _thread.start_new_thread(run, ())
    except RuntimeError:
        run()  # There are no new threads while Python is shutting down.
    while not finished.acquire(timeout=_WAIT):
        pass
    if errors:
        raise errors.pop()
    return results[0]


@atexit.register
def _wait_for_abandoned_work() -> None:
    """Wait for LLVM, which must not be running while the process takes it apart."""
    with locks.LLVM:
        pass
