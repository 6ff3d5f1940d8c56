"""Loads the native support code into this process, and runs its thread pool."""

from __future__ import annotations

import ctypes
import re
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from explorer import platform
from explorer.backend.interface import Context
from explorer.backend.support import POOL_BYTES, support_text
from explorer.runtime.state import runtime

_METH_O = 8
_HOOKS = {
    Context.FAIL: "explorer_fail",
    Context.POLL: "python_poll",
    Context.PRINT: "python_report",
    Context.ALLOCATE: "explorer_allocate",
    Context.RELEASE: "explorer_release",
    Context.SCRATCH: "explorer_scratch",
}


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _keep_forever(thing: object) -> None:
    # Workers may still be running in it while the interpreter shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


# A thread that launches a kernel for another has an event, `stop`, which the other may set.
this_thread = threading.local()


def _checkpoint() -> None:
    """Called by a long kernel: on entering a function, Python acts on any pending interrupt."""
    if hasattr(this_thread, "stop") and this_thread.stop.is_set():
        raise KeyboardInterrupt


class Native:
    """The support code's addresses, and `enter`, the built-in function that launches a kernel."""

    def __init__(self) -> None:
        from explorer.backend import jit

        text = support_text("hooks", "serial", "pool", "python", "copying")
        imports = {
            name: ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0
            for name in re.findall(r"^declare \w+ @(Py\w+)", text, re.MULTILINE)
        }
        imports["checkpoint"] = id(_checkpoint)
        _keep_forever(_checkpoint)
        exports = re.findall(r"^define \w+ @(\w+)", text, re.MULTILINE)
        self.library = jit.load(text, exports, imports)
        self.symbols = self.library.symbols
        self.enter: Callable[[bytes], bytes | None] = self.builtin("python_enter")
        self.pools: dict[int, Pool] = {}  # By their number of threads.
        self._threads = self._generation = 0  # As they were when a pool was last asked for.
        _keep_forever(self)
        platform.on_fork(after_in_child=self._forget_pool)

    def builtin(self, name: str) -> Callable[[Any], Any]:
        """A support function that takes and gives one object."""
        definition = _MethodDef(name.encode(), self.symbols[name], _METH_O, None)
        _keep_forever(definition)
        signature = (ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
        new_function = ctypes.PYFUNCTYPE(*signature)(("PyCFunction_NewEx", ctypes.pythonapi))
        return new_function(ctypes.addressof(definition), None, None)  # type: ignore[no-any-return]

    def procedure(self, name: str) -> Callable[[int], None]:
        """A support function that takes one address."""
        return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.symbols[name])

    def context_words(self, threads: int, most_threads: int) -> dict[Context, int]:
        """The hooks, and a pool. Saved code keeps room for only so many threads."""
        words = {word: self.symbols[name] for word, name in _HOOKS.items()}
        words[Context.THREADS] = 1
        words[Context.PARALLEL_FOR] = self.symbols["explorer_serial_for"]
        if (count := min(threads, most_threads)) > 1:
            # Launches of this generation may still have the pools, if another world made them.
            is_outdated = threads != self._threads and self._generation != runtime.generation
            while self.pools and is_outdated:
                self.pools.popitem()[1].close()
            self._threads, self._generation = threads, runtime.generation
            if count not in self.pools:
                self.pools[count] = Pool(self, count)
            words[Context.THREADS] = 1 + len(self.pools[count].workers)
            words[Context.POOL] = ctypes.addressof(self.pools[count].state)
            words[Context.PARALLEL_FOR] = self.symbols["explorer_parallel_for"]
        return words

    def _forget_pool(self) -> None:
        # A child has none of its parent's workers, and the pool's mutex may be held for good.
        self.pools = {}
        runtime.generation += 1


class Pool:
    """Native worker threads, one fewer than `threads`, since the caller works too."""

    def __init__(self, native: Native, threads: int) -> None:
        self.native = native
        self.state = (ctypes.c_uint64 * (POOL_BYTES // 8))()
        _keep_forever(self.state)
        signature = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_int32)
        open_pool = signature(native.symbols["explorer_open_pool"])
        # With fewer workers than asked for, the caller just takes more of the chunks.
        self.workers = range(1, 1 + open_pool(self.state, threads - 1))  # Their thread numbers.

    def close(self) -> None:
        # Another thread's kernel may still be using the workers, so do not wait for them.
        self.native.procedure("explorer_close_pool")(ctypes.addressof(self.state))
        self.native.procedure("explorer_detach_pool")(ctypes.addressof(self.state))


@cache
def native() -> Native:
    return Native()
