"""Gives saved kernels the stack that they were compiled for.

A live kernel is compiled anew for a thread with a small stack. A saved one cannot be: its limit on
the depth of calls is fixed. So it is launched from another thread, whose stack is large enough.
For C, `host/larger_stack.ll` does the same.
"""

from __future__ import annotations

import _thread
import re
import threading
from collections.abc import Callable

from explorer.errors import RunError
from explorer.passes import USUAL_STACK
from explorer.runtime import stack
from explorer.runtime.native import native, this_thread
from explorer.runtime.state import runtime

_LARGE_STACK = 2 * USUAL_STACK
# Any thread has room for local arrays with this many elements in all.
_FEW_ELEMENTS = 1024
_REAL_FUNCTION = re.compile(r"^define .*\bptr %fuel\b", re.MULTILINE)
_LOCAL_ARRAY = re.compile(r" = alloca \[(\d+) x ")
# Windows does not interrupt a wait, so each is this short.
_WAIT_SECONDS = 0.02


def needs_stack(llvm: str) -> bool:
    """Whether a kernel's LLVM has a `real_func`, which may recurse, or large local arrays."""
    elements = sum(map(int, _LOCAL_ARRAY.findall(llvm)))
    return elements > _FEW_ELEMENTS or bool(_REAL_FUNCTION.search(llvm))


def enter_with_stack(frame: bytes, in_use: object) -> bytes | None:
    """Launch a frame, from another thread if need be. `in_use` is what its addresses point into."""
    enter = native().enter
    if stack.budget() >= USUAL_STACK:
        return enter(frame)
    reports: list[bytes | None] = []
    errors: list[BaseException] = []
    stop, running, finished = threading.Event(), threading.Lock(), threading.Lock()
    finished.acquire()

    # The thread keeps `in_use` alive, in case a second interrupt ends the wait for it.
    def launch(in_use: object) -> None:
        this_thread.stop = stop
        try:
            with running:
                if not stop.is_set():
                    reports.append(enter(frame))
        except BaseException as error:
            errors.append(error)
        finished.release()

    try:
        _start_with_large_stack(launch, in_use)
        while not finished.acquire(timeout=_WAIT_SECONDS):
            pass
    finally:
        # After an interrupt, the kernel must have stopped before the caller goes on.
        stop.set()
        with running:
            pass
    if errors:
        raise errors.pop()
    return reports[0]


def _start_with_large_stack(function: Callable[[object], None], argument: object) -> None:
    # The size is a setting of the whole process, so only one thread at a time changes it.
    with runtime.lock:
        usual = threading.stack_size(_LARGE_STACK)
        try:
            _thread.start_new_thread(function, (argument,))
        except RuntimeError as error:
            raise RunError(f"this kernel needs a thread with a larger stack: {error}") from None
        finally:
            threading.stack_size(usual)
