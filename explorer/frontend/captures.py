"""Records what a kernel took from Python, so that a later change is noticed and not ignored."""

from __future__ import annotations

import dis
import itertools
import operator
import weakref
from collections.abc import Callable, Hashable
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from explorer.language.compound import CompoundType, StructType
from explorer.language.fields import FieldBase, TreePart
from explorer.language.grid import Grid
from explorer.language.markers import Marked
from explorer.language.structs import Struct
from explorer.language.traced import NUMBERS
from explorer.typeir import Type

MISSING = object()
# Comparing a larger container on every call would cost too much, so only the items used are.
MAX_WATCHED_ITEMS = 4096
_CONTAINERS = (list, tuple, dict, set, np.ndarray, Grid, Struct)
_FIXED_LIBRARIES = ("explorer", "numpy", "math")
_CONTENTS = operator.attrgetter("cell_contents")
Handle = Callable[[], Any]


def handle(value: Any) -> Handle:
    """A function that gives the value back, without keeping it alive if that can be helped."""
    try:
        return weakref.ref(value)
    except TypeError:
        return itertools.repeat(value).__next__


def fingerprint(value: Any, anchors: list[Handle], depth: int = 0) -> Hashable:
    """Equal for values that compile alike, for as long as the objects added to `anchors` live."""
    if isinstance(value, StructType):
        return value, fingerprint((value.methods, value.members), anchors, depth + 1)
    if isinstance(value, set) and len(value) <= MAX_WATCHED_ITEMS:
        return frozenset(value)
    if value is None or isinstance(value, str | bytes | range | Type | CompoundType):
        return value if isinstance(value, Hashable) else None
    if isinstance(value, NUMBERS):
        return id(type(value)), value if isinstance(value, int) else repr(value)
    if isinstance(value, TreePart):
        value = value._identity()
    elif isinstance(value, MethodType):
        value = (value.__func__, value.__self__)
    elif isinstance(value, Grid):
        value = (value.shape, value.dtype, value.entries)
    elif isinstance(value, Struct):
        value = (value._type, vars(value))
    if isinstance(value, np.ndarray) and value.size <= MAX_WATCHED_ITEMS:
        return value.shape, value.dtype, value.tobytes()
    if isinstance(value, list | tuple | dict) and len(value) <= MAX_WATCHED_ITEMS and depth < 8:
        items = value.items() if isinstance(value, dict) else value
        return tuple([fingerprint(item, anchors, depth + 1) for item in items])
    anchors.append(handle(value))
    return id(value)


class Guard(NamedTuple):
    """All is well while `read()` is `expected()`, or failing that, while its fingerprint holds."""

    read: Handle
    expected: Handle
    name: str
    fingerprint: Hashable

    def holds(self) -> bool:
        try:
            return fingerprint(self.read(), []) == self.fingerprint
        except Exception:
            return False  # Whatever went wrong will be reported when the kernel is compiled anew.


class Captures:
    """The guards of one compilation, and the objects whose death ends its validity."""

    def __init__(self) -> None:
        self.guards: dict[Hashable, Guard] = {}
        self.anchors: list[Handle] = []
        self._reached: dict[int, Any] = {}

    def _watch(self, key: Hashable, name: str, read: Handle, value: Any) -> None:
        if key not in self.guards:
            # A container can change while staying the same object, so it never passes by identity.
            expected = object if isinstance(value, _CONTAINERS) else handle(value)
            self.guards[key] = Guard(read, expected, name, fingerprint(value, self.anchors))
            self.reach(value)

    def reach(self, value: Any, depth: int = 0) -> None:
        """Note that an object outlives the compilation, so its attributes are worth watching."""
        self._reached[id(value)] = value
        if isinstance(value, list | tuple | dict) and len(value) <= MAX_WATCHED_ITEMS and depth < 8:
            for item in value.values() if isinstance(value, dict) else value:
                self.reach(item, depth + 1)

    def global_name(self, namespace: dict[str, Any], name: str) -> Any:
        value = namespace.get(name, MISSING)
        # Nearly every kernel has a `range`, and each guard adds to the cost of a call.
        if not _is_fixed(value) and (value is not MISSING or name != "range"):
            self._watch((id(namespace), name), name, partial(namespace.get, name, MISSING), value)
        return value

    def closed_over(self, cell: CellType, name: str) -> Any:
        try:
            value = cell.cell_contents
        except ValueError:
            return MISSING
        if not _is_fixed(value):
            self._watch(id(cell), name, MethodType(_CONTENTS, cell), value)
        return value

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        if id(owner) not in self._reached or _is_fixed(owner):
            return
        if isinstance(owner, (TreePart, Type, CompoundType, *_CONTAINERS)):
            self.reach(value)
            return
        if isinstance(value, MethodType):
            # Each look-up makes a new bound method, so the class's function is what is watched.
            owner = owner if isinstance(owner, type) else type(owner)
            if (value := getattr(owner, name, MISSING)) is MISSING:
                return
        is_computed = isinstance(getattr(type(owner), name, None), property)
        if is_computed and not isinstance(value, (FieldBase, *NUMBERS)):
            return
        try:
            held = weakref.proxy(owner)
        except TypeError:
            held = owner
        self._watch((id(owner), name), name, partial(getattr, held, name), value)

    def item(self, container: Any, key: Any, value: Any) -> None:
        if id(container) not in self._reached or len(self.guards) > MAX_WATCHED_ITEMS:
            return
        is_list = isinstance(container, list | tuple | dict)
        size = len(container) if is_list else container.size if type(container) is np.ndarray else 0
        if size > MAX_WATCHED_ITEMS:
            read = partial(container.__getitem__, key)
            self._watch((id(container), repr(key)), f"[{key}]", read, value)

    def calling(self, function: Any, namespace: dict[str, Any]) -> None:
        """Watch the numbers and fields that a plain function beside the kernel names."""
        function = getattr(function, "__func__", function)
        if not isinstance(function, FunctionType) or function.__globals__ is not namespace:
            return
        steps = list(dis.get_instructions(function))
        # What the function changes itself, such as a counter, is no reason to compile again.
        own = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        for name in {step.argval for step in steps if step.opname == "LOAD_GLOBAL"} - own:
            value, is_new = namespace.get(name), (id(namespace), name) not in self.guards
            if is_new and isinstance(value, (FieldBase, Marked, FunctionType, *NUMBERS)):
                self.calling(self.global_name(namespace, name), namespace)


def _is_fixed(value: Any) -> bool:
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] in _FIXED_LIBRARIES
