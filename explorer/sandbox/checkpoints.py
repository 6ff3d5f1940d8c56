"""`Checkpoint`: puts back the variables, attributes, containers and arrays that some code changed.

Python tells it of each of the user's functions as it is entered. Before that function has done
anything, it keeps a shallow copy of all that the function can reach.
"""

from __future__ import annotations

import contextlib
import sys
import threading
import weakref
from collections.abc import Callable, Collection, Hashable, Iterable
from contextvars import copy_context
from functools import partial
from types import CodeType, FrameType, ModuleType
from typing import Any, TypeVar

import numpy as np

from explorer.errors import ArgumentError
from explorer.fields import Ndarray
from explorer.frontend.captures import is_a, own_attributes
from explorer.kernels.arguments import memory_of_tensor
from explorer.kernels.timings import off_the_clock
from explorer.language.scope import diverted, in_kernel
from explorer.runtime import memory
from explorer.runtime.diversions import entered
from explorer.runtime.memory import Array
from explorer.sandbox import spots
from explorer.sandbox.reach import Reach, names_in, slots_of
from explorer.sandbox.spots import Changes, Contents, Spot

T = TypeVar("T")
_OTHER_COMPILERS = ("taichi", "quadrants")
_THREAD_START = threading.Thread.start.__code__
# Those that still owe the user something, the oldest first.
_unrestored: dict[Checkpoint, None] = {}


class Checkpoint(Reach):
    """The first contents of every spot that the code run by `watching` could have changed.

    One that `is_temporary` will be restored as soon as its code ends.
    """

    def __init__(self, is_temporary: bool = False, follows_code: bool = False) -> None:
        super().__init__(follows_code)
        self.ignored: Collection[Hashable] = ()  # The keys of spots that need not be kept.
        self.is_temporary = is_temporary
        self.is_open = True
        self.kept: dict[Hashable, tuple[Spot, Contents]] = {}
        self._deaths: dict[Hashable, weakref.ref[Array]] = {}
        self._assigned: set[str] = set()  # The names of the attributes that any code assigns to.
        self._is_watched: dict[CodeType, bool] = {}
        self._lock = threading.RLock()
        if is_temporary:
            _unrestored[self] = None

    @off_the_clock
    def start_from(self, roots: Iterable[Any]) -> None:
        with self._lock:
            self.keep(*spots.shared_random_spots())
            for root in roots:
                self.claim(root)
                self.add(root)

    def watching(self, function: Callable[[], T]) -> T:
        """Call a function. Threads that it starts are watched too, and share its sandbox."""
        self.start_from([function])
        before = sys.getprofile()
        try:
            sys.setprofile(self._notice)
            return function()
        finally:
            # A profiler that is written in C cannot be put back from Python.
            sys.setprofile(before if callable(before) else None)

    def _notice(self, frame: FrameType, event: str, _: Any) -> None:
        if event != "call" or self._is_watched.get(frame.f_code) is False or not self.is_open:
            return
        self._enter(frame)

    @off_the_clock
    def _enter(self, frame: FrameType) -> None:
        code, module = frame.f_code, frame.f_globals.get("__name__")
        if code is _THREAD_START:
            thread = frame.f_locals["self"]
            thread.run = partial(copy_context().run, self.watching, thread.run)
        elif code.co_name == "_find_and_load" and "importlib" in code.co_filename:
            self._let_import_happen(frame)
        elif self.is_temporary and _is_foreign_kernel(code, module):
            raise ArgumentError(
                f"the step launches a kernel of {str(module).partition('.')[0].title()}'s own, "
                "which cannot be run on copies",
                help="write `import explorer as ti` in each file that declares fields or kernels",
            )
        elif self._is_watched.setdefault(code, self.is_users(module)):
            with self._lock:
                self.add_code(code, frame.f_globals)
                if code.co_name != "<module>":
                    self.add(*frame.f_locals.values())

    def _let_import_happen(self, importing: FrameType) -> None:
        """A module is imported only once, so what it sets up must be real, and must stay."""
        sandboxes, is_diverted = entered.set(()), diverted.set(in_kernel())

        def wait(frame: FrameType, event: str, _: Any) -> None:
            if frame is importing and event == "return":
                entered.reset(sandboxes)
                diverted.reset(is_diverted)
                sys.setprofile(self._notice)

        sys.setprofile(wait)

    # Keeping

    def keep(self, *found: Spot) -> None:
        for spot in found:
            if spot.key not in self.kept and spot.key not in self.ignored:
                # A later checkpoint may have changed it already.
                kept = (each.kept.get(spot.key) for each in self._later_ones())
                self.kept[spot.key] = next(filter(None, kept), None) or (spot, spot.read())

    def keep_array(self, array: Array) -> None:
        if not array.flags.writeable or array.dtype.hasobject or not array.nbytes:
            return
        spot = spots.array_spot(array)
        if spot.key not in self.kept and spot.key not in self.ignored:
            memory.need(array.nbytes, "a copy of an array that the step uses", "try a smaller one")
            self.keep(spot)
            if array.flags.owndata:  # Another array may come to have its address.
                forget = partial(_forget, weakref.ref(self), spot.key)
                self._deaths[spot.key] = weakref.ref(array, forget)

    def found(self, value: Any) -> None:
        if is_a(value, np.ndarray) and not is_a(value, np.memmap):  # That one is a file.
            self.keep_array(value)
        elif is_a(value, Ndarray) and self.follows_code:  # Else it says when it is written.
            self.keep_array(value.numpy_view)
        elif (tensor := memory_of_tensor(value)) is not None:
            self.keep_array(tensor)
        self.keep(*spots.spots_in(value))

    def found_holder(self, holder: Any) -> None:
        if self.is_users_object(holder) and not is_a(holder, type | ModuleType):
            self.keep(*spots.spots_in(own_attributes(holder)))
            self.keep(*(spots.slot_spot(holder, slot) for slot in slots_of(holder).values()))
        else:
            self._keep_attributes(holder, self._assigned)

    def found_code(self, code: CodeType, namespace: dict[str, Any]) -> None:
        for name in names_in(code, "STORE_GLOBAL", "DELETE_GLOBAL"):
            self.keep(spots.item_spot(namespace, name))
        if fresh := set(names_in(code, "STORE_ATTR", "DELETE_ATTR")) - self._assigned:
            self._assigned |= fresh
            for holder in self.holders:
                self._keep_attributes(holder, fresh)

    def _keep_attributes(self, holder: Any, names: Iterable[str]) -> None:
        """Of a module, a class or a library's object, only what the user's code assigns to."""
        attributes = own_attributes(holder)
        for name in names:
            if is_a(holder, type):
                self.keep(spots.attribute_spot(holder, name))
            elif name in attributes or is_a(holder, ModuleType):
                self.keep(spots.item_spot(attributes, name))

    # Putting back

    def first_contents(self) -> Changes:
        return list(self.kept.values())

    def changes(self) -> Changes:
        """Each spot that has changed, with what it held at first. A dict counts key by key."""
        changed = _differing(self.first_contents())
        return _differing(part for each in changed for part in spots.item_by_item(*each))

    def apply(self, changes: Changes) -> None:
        """Make some changes, which `restore` will undo."""
        for spot, contents in changes:
            if not spot.holds(contents):
                self.keep(spot)
                spot.write(contents)

    def restore(self) -> None:
        # Every part of this can be done twice, so an impatient second interrupt only restarts it.
        while True:
            with contextlib.suppress(KeyboardInterrupt), self._lock:
                self.is_open = False
                later = self._later_ones()
                # Arrays may overlap, and the earliest copy has the user's values.
                for key, (spot, first) in reversed(list(self.kept.items())):
                    heir = next((other for other in later if key in other.kept), None)
                    if heir:
                        heir.kept[key] = spot, first
                    elif not spot.holds(first):
                        spot.write(first)
                self.kept, self._seen, self.holders = {}, {}, []
                _unrestored.pop(self, None)
                return

    def _later_ones(self) -> list[Checkpoint]:
        """Those that began after this one, and so take its changes for the user's values."""
        waiting = list(_unrestored)
        return waiting[waiting.index(self) + 1 :] if self in waiting else []


def snapshot(roots: Iterable[Any], without: Collection[Hashable] = ()) -> Checkpoint:
    """A checkpoint of all that the code of these functions and objects names, in any branch."""
    checkpoint = Checkpoint(follows_code=True)
    checkpoint.ignored = without
    checkpoint.start_from(roots)
    return checkpoint


def _differing(changes: Iterable[tuple[Spot, Contents]]) -> Changes:
    return [(spot, contents) for spot, contents in changes if not spot.holds(contents)]


def _forget(reference: weakref.ref[Checkpoint], key: Hashable, _: object) -> None:
    if checkpoint := reference():
        checkpoint.kept.pop(key, None)


def _is_foreign_kernel(code: CodeType, module: Any) -> bool:
    return code.co_qualname == "Kernel.__call__" and str(module).startswith(_OTHER_COMPILERS)
