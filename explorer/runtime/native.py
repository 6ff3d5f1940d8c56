"""Loads the native support code into this process, and runs its thread pool."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from explorer.backend.interface import Context
from explorer.backend.support import POOL_BYTES, support_text
from explorer.runtime.state import runtime

_HAS_PTHREADS = os.name == "posix"
_WORKER_STACK = 8 << 20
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


def _checkpoint() -> None:
    """Called by a long kernel: on entering a function, Python acts on any pending interrupt."""


class Native:
    """The support code's addresses, and `enter`, the built-in function that launches a kernel."""

    def __init__(self) -> None:
        from explorer.backend import jit

        text = support_text("hooks", "serial", *["pool"] * _HAS_PTHREADS, "python")
        imports = {
            name: ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0
            for name in re.findall(r"^declare \w+ @(Py\w+)", text, re.MULTILINE)
        }
        imports["checkpoint"] = id(_checkpoint)
        _keep_forever(_checkpoint)
        exports = re.findall(r"^define \w+ @(\w+)", text, re.MULTILINE)
        self.library = jit.Library(jit.object_code(text), exports, imports)
        self.symbols = self.library.symbols
        self._definition = _MethodDef(b"enter", self.symbols["python_enter"], _METH_O, None)
        signature = (ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
        new_function = ctypes.PYFUNCTYPE(*signature)(("PyCFunction_NewEx", ctypes.pythonapi))
        self.enter: Callable[[bytes], bytes | None] = new_function(
            ctypes.addressof(self._definition), None, None
        )
        self.pool: Pool | None = None
        _keep_forever(self)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_pool)

    def procedure(self, name: str) -> Callable[[int], None]:
        """A support function that takes one address."""
        return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.symbols[name])

    def context_words(self, threads: int) -> dict[Context, int]:
        """The words that every context of this process shares."""
        words = {word: self.symbols[name] for word, name in _HOOKS.items()}
        words[Context.RANDOM] = ctypes.addressof(runtime.random_state)
        words[Context.THREADS] = 1
        words[Context.PARALLEL_FOR] = self.symbols["explorer_serial_for"]
        if threads > 1 and _HAS_PTHREADS:
            if self.pool is None or self.pool.threads != threads:
                if self.pool:
                    self.pool.close()
                self.pool = Pool(self, threads)
            words[Context.THREADS] = 1 + len(self.pool.workers)
            words[Context.POOL] = ctypes.addressof(self.pool.state)
            words[Context.PARALLEL_FOR] = self.symbols["explorer_parallel_for"]
        return words

    def _forget_pool(self) -> None:
        # A child has none of its parent's workers, and the pool's mutex may be held for good.
        self.pool = None
        runtime.generation += 1


class Pool:
    """Native worker threads, one fewer than `threads`, since the caller works too."""

    def __init__(self, native: Native, threads: int) -> None:
        self.native = native
        self.threads = threads
        self.state = (ctypes.c_uint64 * (POOL_BYTES // 8))()
        _keep_forever(self.state)
        self.libc: Any = ctypes.CDLL(None)
        self.libc.pthread_mutex_init(self.state, None)
        self.libc.pthread_cond_init(ctypes.byref(self.state, 128), None)
        attributes = (ctypes.c_uint64 * 32)()
        self.libc.pthread_attr_init(attributes)
        self.libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(_WORKER_STACK))
        main = ctypes.c_void_p(native.symbols["explorer_worker"])
        self.workers: list[ctypes.c_void_p] = []
        for _ in range(threads - 1):
            worker = ctypes.c_void_p()
            # With fewer workers than asked for, the caller just takes more of the chunks.
            if self.libc.pthread_create(ctypes.byref(worker), attributes, main, self.state) == 0:
                self.workers.append(worker)
        self.libc.pthread_attr_destroy(attributes)

    def close(self) -> None:
        self.native.procedure("explorer_close_pool")(ctypes.addressof(self.state))
        for worker in self.workers:
            self.libc.pthread_detach(worker)


@cache
def native() -> Native:
    return Native()
