"""Scratch runs: inside `with Scratch():`, whatever is done to fields and arrays is undone after.

A storage is copied when it is first touched and its fields are pointed at the copy, so the user's
bytes are never written. An array argument cannot be swapped under the Python code that holds it,
so it is saved before a kernel first writes it, and put back. Threads that were already running
are no part of the step, and what they do to other fields and arrays is left alone.
"""

from __future__ import annotations

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from explorer import platform
from explorer.errors import RunError
from explorer.ir import ArraySymbol
from explorer.runtime import memory, rebinding
from explorer.runtime.accessors import count_active
from explorer.runtime.kernels import Kernel, Plan
from explorer.runtime.launch import Launch
from explorer.runtime.leaves import Leaf
from explorer.runtime.state import runtime
from explorer.runtime.storage import Array, Storage, live_storages
from explorer.trees import Tree

# For each group of storages, the one tree that is to hold all their fields.
Arrangement = Mapping[tuple[Storage, ...], Tree]
# Given a kernel that was just compiled, it returns the launch to use in its place.
Interceptor = Callable[[Plan, Sequence[Storage], Launch], Launch]


class Scratch:
    """Copies of the user's data, arranged as asked. They last from one `with` to the next."""

    def __init__(self, arrangement: Arrangement | None = None) -> None:
        self.arrangement = arrangement or {}
        self.interceptor: Interceptor | None = None
        self.copies: dict[Storage, tuple[Storage, ...]] = {}  # Each copy, and what it is made of.
        self.arrays: list[tuple[ArraySymbol, Array]] = []  # The latest launch's arguments.
        self.overhead = 0.0  # Seconds spent on copying, which are not the step's own.
        self._first_bytes: dict[Storage, Array] = {}
        self._saved_arrays: dict[Hashable, tuple[Callable[[], Array | None], Array]] = {}
        self._shown: dict[Kernel, Plan | None] = {}
        self._random_state = 0
        self._outsiders: set[threading.Thread] = set()

    def __enter__(self) -> Scratch:
        with runtime.lock:
            if runtime.scratch:
                raise RunError(
                    "a step is already being traced, compared or tuned",
                    help="these cannot be called from inside a step, or from two threads at once",
                )
            self._random_state = runtime.random_state.value
            self._outsiders = set(threading.enumerate()) - {threading.current_thread()}
            try:
                runtime.scratch = self
                runtime.generation += 1
                for storage in live_storages():
                    for leaf in storage.leaves:
                        leaf.window = None  # So that Python's element access comes by `touch`.
                for copy in self.copies:
                    self._divert(copy)
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *error: object) -> None:
        # Every part of this can be done twice, so an impatient second interrupt only restarts it.
        while True:
            with contextlib.suppress(KeyboardInterrupt), runtime.lock:
                self._put_back_arrays()
                for copy, originals in self.copies.items():
                    for original in originals:
                        names = original.tree.places
                        own = [e for e in copy.leaves if e.site and e.site.label in names]
                        rebinding.point(own, original)
                for storage in live_storages():
                    rebinding.point([e for e in storage.leaves if e.window is None], storage)
                for kernel, plan in self._shown.items():
                    kernel.latest = plan
                    kernel._instances.clear()  # They are all out of date.
                runtime.random_state.value = self._random_state
                runtime.generation += 1
                runtime.scratch = None
                self._saved_arrays, self._shown, self.arrays = {}, {}, []
                return

    def close(self) -> None:
        """Free the copies now. A result or a traceback may hold on to this object for long."""
        for copy in self.copies:
            copy._memory, copy.fate = None, "was a scratch copy"
        self.copies, self._first_bytes, self.interceptor = {}, {}, None

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """For our own kernels and copies, which are neither undone nor counted as the step's."""
        outer, start = self._outsiders, time.perf_counter()
        try:
            self._outsiders = outer | {threading.current_thread()}
            yield
        finally:
            self._outsiders = outer
            self.overhead += time.perf_counter() - start

    def _is_aside(self) -> bool:
        return threading.current_thread() in self._outsiders

    def rewind(self) -> None:
        """Give the copies, the arrays and the random state their first values again."""
        with self.aside():
            self._put_back_arrays()
            runtime.random_state.value = self._random_state
            for copy, originals in self.copies.items():
                if copy in self._first_bytes:
                    copy.memory.buffer[:] = self._first_bytes[copy]
                else:
                    rebinding.refill(copy, originals)

    def relocate(self) -> None:
        """Between runs, move the copies to other pages. They are empty until the next `rewind`."""
        for copy in self.copies:
            if memory.is_available(2 * copy.layout.size):
                copy._memory = Storage(copy.layout).memory

    def has_changed_activity(self) -> bool:
        """Whether any field has more or fewer active cells in its copy than it started with."""
        with self.aside():
            for copy, originals in self.copies.items():
                now = rebinding.leaves_in(copy)
                for original in originals:
                    # Places with one parent are active together.
                    names = {site.parent: name for name, site in original.tree.places.items()}
                    leaves = rebinding.leaves_in(original)
                    for name in filter(now.__contains__, names.values()):
                        if copy.tree.places[name].is_sparse:
                            if count_active(leaves[name]) != count_active(now[name]):
                                return True
        return False

    def saved_arrays(self) -> list[Array]:
        """The arrays that have been written so far, less any that the step made and dropped."""
        found = (handle() for handle, _ in self._saved_arrays.values())
        return [array for array in found if array is not None]

    # What the runtime calls

    def copy_for(self, storage: Storage) -> Storage | None:
        """The copy that stands in for a storage, once it has been touched."""
        return next((copy for copy, group in self.copies.items() if storage in group), None)

    def touch(self, leaf: Leaf) -> None:
        """A frozen leaf is about to be used: see that it points into a copy."""
        storage = leaf.storage
        if storage is None or storage in self.copies or self._is_aside():
            return
        with runtime.lock, self.aside():
            copy = self.copy_for(storage)
            if copy is None:
                group = next((each for each in self.arrangement if storage in each), (storage,))
                copy = rebinding.merged(group, self.arrangement.get(group))
                # Rearranging is slow, so keep the result for rewinding if there is room to spare.
                is_slow = group in self.arrangement and not copy.has_blocks
                if is_slow and memory.is_available(4 * copy.layout.size):
                    self._first_bytes[copy] = memory.zeros(copy.layout.size, "a scratch copy")
                    self._first_bytes[copy][:] = copy.memory.buffer
                self.copies[copy] = group
            self._divert(copy)

    def compiled(
        self, kernel: Kernel, plan: Plan, storages: Sequence[Storage], launch: Launch
    ) -> Launch:
        """A kernel has been compiled for the copies: choose what is launched."""
        if self._is_aside():
            return launch
        self._shown.setdefault(kernel, kernel.latest)
        return self.interceptor(plan, storages, launch) if self.interceptor else launch

    def passing(self, arrays: list[tuple[ArraySymbol, Array]], launch: Launch) -> None:
        """These arrays are about to be given to a kernel."""
        if self._is_aside():
            return
        self.arrays = arrays
        for symbol, array in arrays:
            if symbol.position in launch.written_arrays and array.flags.writeable:
                self.save(array)

    def save(self, array: Array) -> None:
        """An array is about to be written: remember what it holds."""
        if self._is_aside():
            return
        owner = array.base if isinstance(array.base, np.ndarray) else array
        # Saving the owner lets us hold it weakly, so that a step's temporary arrays do not pile up.
        if is_owned := owner.flags.owndata and owner.flags.writeable:
            array = owner
        key = (array.ctypes.data, array.shape, array.strides, array.dtype)
        if key in self._saved_arrays and self._saved_arrays[key][0]() is not None:
            return
        with self.aside():
            memory.need(array.nbytes, "a scratch copy of an array", "try a smaller array")
            self._saved_arrays = {k: v for k, v in self._saved_arrays.items() if v[0]() is not None}
            handle: Any = weakref.ref(array) if is_owned else lambda: array
            self._saved_arrays[key] = handle, array.copy()

    def _divert(self, copy: Storage) -> None:
        for original in self.copies[copy]:
            rebinding.point(original.leaves, copy)

    def _put_back_arrays(self) -> None:
        # Views may overlap, and the earliest copy has the user's values.
        for handle, values in reversed(self._saved_arrays.values()):
            if (array := handle()) is not None:
                array[...] = values


def _leave_other_threads_scratch() -> None:
    """A forked child lacks the thread that would have given the fields their own bytes back."""
    if runtime.scratch and runtime.scratch._is_aside():
        runtime.scratch.__exit__()


platform.on_fork(after_in_child=_leave_other_threads_scratch)
