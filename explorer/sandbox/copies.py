"""`Sandbox`: while code runs in one, each field that it touches is a copy.

A field asks the sandbox whenever it looks for its storage, so it is safe however the code reaches
it. Nothing outside changes: other threads, and the kernels compiled for them, carry on.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from explorer.fields import Leaf, Storage, rebinding
from explorer.fields.accessors import count_active
from explorer.kernels import Launch, Source
from explorer.kernels.arguments import Call
from explorer.runtime import memory
from explorer.runtime.diversions import context_for, entered, outside
from explorer.runtime.loans import Loan
from explorer.runtime.memory import Array
from explorer.runtime.state import runtime
from explorer.sandbox.checkpoints import Checkpoint
from explorer.trees import Tree

Args = TypeVarTuple("Args")
T = TypeVar("T")
# For each group of storages, the one tree that is to hold all their fields.
Arrangement = Mapping[tuple[Storage, ...], Tree]


class Sandbox:
    """Copies of the user's trees, arranged as asked. They last from one `run` to the next.

    A storage in `start` gives its copy the values of another. Arrays cannot be swapped under the
    Python that holds them, so those that are written go into `checkpoint`, if there is one.
    """

    is_experiment = True  # Whether the user's own data is kept from harm.
    reshapes = False  # Whether a copy may have another shape or type than its field.
    checks_bounds = False  # Whether kernels check their indices, whatever `init` was told.
    skips_wild = False  # Whether they go on after an index that is out of bounds, and say nothing.

    def __init__(
        self,
        arrangement: Arrangement | None = None,
        start: Mapping[Storage, Storage] | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.arrangement = arrangement or {}
        self.start = start or {}
        self.checkpoint = checkpoint
        chain = entered.get()
        random_state = chain[-1].random_state if chain else runtime.random_state
        self.random_state = ctypes.c_uint64(random_state.value)
        self.copies: dict[Storage, tuple[Storage, ...]] = {}  # Each copy, and what it is made of.
        self._leaves: dict[Storage | None, dict[str, Leaf]] = {}  # Of each original's copy.
        self._first_bytes: dict[Storage, Array] = {}
        self._instances: dict[Hashable, dict[Hashable, Any]] = {}

    def run(self, function: Callable[[*Args], T], *args: *Args) -> T:
        """Call a function in this sandbox, itself within any that the caller is in."""
        return context_for((*entered.get(), self)).run(function, *args)

    def close(self) -> None:
        """Free the copies now. A thread that is still in here goes on with the user's own data."""
        self.is_experiment = self.checks_bounds = self.skips_wild = False
        self.drop_copies()
        self.random_state, self.checkpoint = runtime.random_state, None

    def drop_copies(self) -> None:
        for copy in self.copies:
            copy.free("was a copy for an experiment")
        self.copies, self._leaves, self._first_bytes, self._instances = {}, {}, {}, {}

    # What fields and kernels ask

    def substitute(self, leaf: Leaf) -> Leaf:
        """What stands for a field's component here, if anything does yet."""
        copied = self._leaves.get(leaf.storage)
        return copied[leaf.site.label] if copied and leaf.site else leaf

    def touch(self, leaf: Leaf) -> Leaf:
        """What stands for a component that is about to be used. Its tree is copied if need be."""
        storage = leaf.home().storage
        assert storage
        if self.is_experiment and storage not in self.copies:
            self.copy(storage)
        return self.substitute(leaf)

    def instances(self, key: Hashable) -> dict[Hashable, Any]:
        """Where a kernel keeps what it compiles for the memory here."""
        return self._instances.setdefault(key, {})

    def launch(self, source: Source, launch: Launch, call: Call) -> Any:
        """Run a kernel. A subclass can watch."""
        frame = launch.frame(call)
        for symbol, array in call.arrays:
            if symbol.position in launch.executable.written_arrays:
                self.will_write(array)
        return launch.run(frame, call)

    def write(self, action: partial[None]) -> None:
        """Carry out a write from Python to a field. A subclass can watch."""
        action()

    def will_write(self, array: Array) -> None:
        if self.checkpoint:
            self.checkpoint.keep_array(array)

    def lend(self, loan: Loan) -> None:
        """Hear of a new view of a field. A subclass can watch."""

    # The copies

    def copy(self, storage: Storage) -> None:
        """See that a storage has its copy."""
        with runtime.lock:
            if storage in self._leaves:
                return
            group = next((each for each in self.arrangement if storage in each), (storage,))
            copy = outside(rebinding.merged, self._sources(group), self.arrangement.get(group))
            # Rearranging is slow, so keep the result for rewinding if there is room to spare.
            is_slow = group in self.arrangement and not copy.has_blocks
            if is_slow and memory.is_available(4 * copy.layout.size):
                self._first_bytes[copy] = memory.zeros(copy.layout.size, "a copy of the fields")
                self._first_bytes[copy][:] = copy.memory.buffer
            self.copies[copy] = group
            self._leaves.update(dict.fromkeys(group, rebinding.leaves_in(copy)))

    def _sources(self, group: tuple[Storage, ...]) -> list[Storage]:
        return [self.start.get(storage, storage) for storage in group]

    def forget_kernels(self) -> None:
        self._instances = {}

    def rewind(self) -> None:
        """Give the copies their first values again."""
        for copy, group in self.copies.items():
            if copy in self._first_bytes:
                copy.memory.buffer[:] = self._first_bytes[copy]
            else:
                outside(rebinding.refill, copy, self._sources(group))

    def relocate(self) -> None:
        """Move the copies to other pages. They are empty until the next `rewind`."""
        self.forget_kernels()
        for copy in self.copies:
            if memory.is_available(2 * copy.layout.size):
                copy.take_over(Storage(copy.layout, is_copy=True))

    def has_changed_activity(self) -> bool:
        """Whether any field has more or fewer active cells in its copy than it started with."""
        for copy, group in self.copies.items():
            now = rebinding.leaves_in(copy)
            for source in self._sources(group):
                # Places with one parent are active together.
                names = {site.parent: name for name, site in source.tree.places.items()}
                then = rebinding.leaves_in(source)
                for name in names.values():
                    if name in now and copy.tree.places[name].is_sparse:
                        if outside(count_active, then[name]) != outside(count_active, now[name]):
                            return True
        return False
