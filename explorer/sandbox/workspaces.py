"""`Workspace`: a sandbox that lasts, with fields of its own and its own idea of Python's variables.

Python's objects are never cloned. While code runs here, what the workspace remembers of them is
laid over the user's, and afterwards it is lifted off again.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from explorer.fields import Leaf
from explorer.kernels import Launch, Source, Translated
from explorer.kernels.arguments import Call
from explorer.language import Marked
from explorer.runtime.diversions import context_for, entered
from explorer.runtime.memory import Array
from explorer.sandbox.checkpoints import Checkpoint, snapshot
from explorer.sandbox.copies import Sandbox
from explorer.sandbox.spots import Changes, array_spot

T = TypeVar("T")


class Workspace(Sandbox):
    """`stand_in` gives the component that is used for one of the user's, or None for a plain copy.

    It remembers the variables that can be reached from `roots`, and `edits` are laid over those.
    """

    reshapes = True

    def __init__(
        self, stand_in: Callable[[Leaf], Leaf | None], roots: Callable[[], Iterable[Any]]
    ) -> None:
        super().__init__()
        self.edits: Changes = []
        self.fields_copied: set[str] = set()  # The names of those that had no stand-in.
        # The arguments that each kernel was first launched with here.
        self.first_calls: WeakKeyDictionary[Marked, Call] = WeakKeyDictionary()
        self._stand_in, self._roots = stand_in, roots
        self._arrays: list[tuple[Array, Array]] = []  # Each of the user's, and its copy here.
        self._variables: Changes = []
        self._visitors: set[object] = set()
        self._has_arrived = False  # Whether all of the workspace's values are in place.
        self._lock = threading.RLock()

    def substitute(self, leaf: Leaf) -> Leaf:
        return self._stand_in(leaf) or super().substitute(leaf)

    def touch(self, leaf: Leaf) -> Leaf:
        if stand_in := self._stand_in(leaf):
            return stand_in
        self.fields_copied.add(leaf.field_name)
        return super().touch(leaf)

    def launch(self, source: Source, launch: Launch, call: Call) -> Any:
        if isinstance(source, Translated) and not source.is_ours:
            self.first_calls.setdefault(source.kernel, call)
        return super().launch(source, launch, call)

    def copy_of(self, array: Array) -> Array:
        """An array with the values that one of the user's has here, to look at and to edit."""
        copy = array.copy()
        copy.flags.writeable = array.flags.writeable
        self._arrays.append((array, copy))
        return copy

    def remember(self) -> Changes:
        """Take Python's variables as they are now for the workspace's own."""
        copied = {array_spot(array).key for array, _ in self._arrays}
        self._variables = snapshot(self._roots(), without=copied).first_contents()
        return self._variables

    def start_again(self, variables: Changes) -> None:
        """Go back to what `remember` once gave, and drop the copies that were made since."""
        self._variables = variables
        self.fields_copied.clear()
        self.drop_copies()

    @property
    def is_borrowing(self) -> bool:
        """Whether code that runs here may have some of the user's variables or arrays in use."""
        return bool(self._arrays or (self.checkpoint and self.checkpoint.first_contents()))

    def call(self, function: Callable[[], T], is_python: bool = False) -> T:
        """Call a function here. It `is_python` unless it only compiles or launches a kernel."""
        visit, others = object(), tuple(each for each in entered.get() if each is not self)
        # Any other sandbox is an experiment on this one's fields, so it comes after.
        context = context_for((self, *others))
        try:
            checkpoint = context.run(self._arrive, visit)
            return (
                context.run(checkpoint.watching, function) if is_python else context.run(function)
            )
        finally:
            context.run(self._leave, visit, is_python)

    def _arrive(self, visit: object) -> Checkpoint:
        with self._lock:
            self._visitors.add(visit)
            if self.checkpoint is None:
                self.checkpoint = Checkpoint(is_temporary=True)
                arrays = [(array_spot(array), copy.tobytes()) for array, copy in self._arrays]
                self.checkpoint.apply([*self._variables, *self.edits, *arrays])
                self._has_arrived = True
            return self.checkpoint

    def _leave(self, visit: object, is_python: bool) -> None:
        with self._lock:
            try:
                self._visitors.discard(visit)
                if self._has_arrived:
                    self._take_results(is_python)
            finally:
                if self.checkpoint and not self._visitors:
                    self._has_arrived = False
                    self.checkpoint.restore()
                    self.checkpoint = None

    def _take_results(self, is_python: bool) -> None:
        innermost = entered.get()[-1]
        for array, copy in self._arrays:
            if copy.flags.writeable:
                if innermost is not self:
                    innermost.will_write(copy)
                copy[...] = array
        if is_python:
            self.remember()
