"""Guards: the checks, made at each launch, that a captured value is still what was compiled in."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable
from types import EllipsisType, MethodType, NoneType
from typing import Any, NamedTuple

import numpy as np

from explorer.language import (
    NUMBERS,
    CompoundType,
    Grid,
    Struct,
    StructType,
    TreePart,
    identity_of,
    struct_type_of,
)
from explorer.typeir import Type

Handle = Callable[[], Any]
Summarise = Callable[[Any, list[Handle]], Hashable]
# A larger template argument is told apart by its identity, and guards watch what is read of it.
_MAX_ITEMS_IN_A_KEY = 4096
_MAX_ITEMS_IN_A_CONSTANT = 64  # A longer tuple is watched as a list is.
_SCALARS = (*NUMBERS, complex, np.number, np.datetime64)
_LITERALS = (NoneType, EllipsisType, str, bytes, range)


def is_a(value: Any, kinds: Any) -> bool:
    """`isinstance`, without asking the value for its `__class__`, which may run anything."""
    return issubclass(type(value), kinds)


def is_constant(value: Any) -> bool:
    """Whether a value is plain data that can never change."""
    if type(value) is slice:
        value = (value.start, value.stop, value.step)
    if type(value) is tuple:
        return len(value) <= _MAX_ITEMS_IN_A_CONSTANT and all(map(is_constant, value))
    return is_a(value, (_SCALARS, _LITERALS, Type))


def handle(value: Any) -> Handle:
    """A function that gives the value back, without keeping it alive if that can be helped."""
    try:
        return weakref.ref(value)
    except TypeError:
        return itertools.repeat(value).__next__


def fingerprint(value: Any, anchors: list[Handle], depth: int = 0) -> Hashable:
    """Equal for values that compile alike, for as long as the objects added to `anchors` live."""
    kind = type(value)
    if issubclass(kind, _SCALARS):
        return id(kind), value if issubclass(kind, int) else repr(value)
    if issubclass(kind, StructType):
        return value, fingerprint((value.attributes, value.members), anchors, depth + 1)
    if issubclass(kind, (_LITERALS, Type, CompoundType)):
        return value if isinstance(value, Hashable) else None
    if issubclass(kind, TreePart):
        value = identity_of(value)
    elif kind is MethodType:
        value = (value.__func__, value.__self__)
    elif issubclass(kind, Grid):
        value = (value.shape, value.dtype, value.entries)
    elif issubclass(kind, Struct):
        value = (struct_type_of(value), vars(value))
    elif kind is slice:
        value = (value.start, value.stop, value.step)
    elif kind is set and len(value) <= _MAX_ITEMS_IN_A_KEY:
        value = list(value)
    elif kind is np.ndarray and value.size <= _MAX_ITEMS_IN_A_KEY and not value.dtype.hasobject:
        return value.shape, value.dtype, value.tobytes()
    is_container = type(value) in (list, dict) or issubclass(type(value), tuple)
    if is_container and len(value) <= _MAX_ITEMS_IN_A_KEY and depth < 8:
        items = value.items() if type(value) is dict else value
        # Named tuples of two classes may give the same items different names.
        names = getattr(kind, "_fields", None) if issubclass(kind, tuple) else None
        return names, *[fingerprint(item, anchors, depth + 1) for item in items]
    anchors.append(handle(value))
    return id(value)


_usual_summary: Summarise = fingerprint


class Guard(NamedTuple):
    """A check that a captured value has not changed. If it has, the kernel is recompiled.

    `read` gets the value afresh. Usually it is the very object that `expected` gives; if not, its
    summary must be `fingerprint`.
    """

    read: Handle
    expected: Handle
    name: str
    fingerprint: Hashable
    summarise: Summarise = _usual_summary

    def holds(self) -> bool:
        try:
            value = self.read()
            return value is self.expected() or self.summarise(value, []) == self.fingerprint
        except Exception:
            return False  # Whatever went wrong will be reported when the kernel is compiled anew.
