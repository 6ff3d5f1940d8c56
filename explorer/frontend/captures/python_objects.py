"""Looks inside Python's objects and containers without running any of the user's code."""

from __future__ import annotations

import array
import ctypes
import itertools
import marshal
import os
import sys
from collections import OrderedDict, deque
from collections.abc import Hashable, Sequence
from types import MappingProxyType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from explorer.frontend.captures.guards import Handle, fingerprint, is_a
from explorer.language import CompoundType, Grid, Marked, Traced, TreePart
from explorer.typeir import Type

MISSING = object()  # What is found where there is no such name, attribute or item.
# One guard covers all that is in one of these.
SEALED = (Traced, Grid, TreePart, Type, CompoundType, Marked)
_FIXED_MODULES = ("explorer", "numpy", "math")
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_COLLECTIONS = (list, tuple, OrderedDict, dict, set, frozenset, deque, MappingProxyType)
_BUFFERS = (np.ndarray, np.void, array.array, bytearray, memoryview, ctypes.Array)
_HEAP_TYPE = 1 << 9
_PLAIN = {NoneType, bool, int, float, str}


def is_library(module_name: Any) -> bool:
    """Whether a module is ours, came with Python, or was installed."""
    if not isinstance(module_name, str) or module_name == "__main__":
        return False
    if module_name.partition(".")[0] == "explorer" or module_name in sys.builtin_module_names:
        return True
    path = getattr(sys.modules.get(module_name), "__file__", None) or ""
    return path.startswith(_STANDARD_LIBRARY) or "site-packages" in path or "dist-packages" in path


def is_library_class(kind: type) -> bool:
    # A class from an `exec` with no `__name__` claims to be built in, but is on the heap.
    is_impostor = kind.__module__ == "builtins" and kind.__flags__ & _HEAP_TYPE
    return is_library(kind.__module__) and not is_impostor


def is_fixed(value: Any) -> bool:
    """Whether a value is a module whose attributes nobody changes."""
    if not is_a(value, ModuleType):
        return False
    name = own_attributes(value).get("__name__", "")
    return name.partition(".")[0] in _FIXED_MODULES


def in_class(kind: type, name: str) -> Any:
    """What a class or its bases define under a name."""
    for base in kind.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return MISSING


def own_attributes(owner: Any) -> Any:
    try:
        return object.__getattribute__(owner, "__dict__")
    except AttributeError:
        return {}


def definition(owner: Any, name: str) -> tuple[Any, bool]:
    """What `owner.name` starts from, and whether a class holds it, so that it may be bound."""
    inherited = in_class(type(owner), name)
    if inherited is not MISSING and in_class(type(inherited), "__set__") is not MISSING:
        return inherited, True
    if is_a(owner, type):
        own = in_class(owner, name)
        return (inherited if own is MISSING else own), True
    own = own_attributes(owner).get(name, MISSING)
    return (inherited, True) if own is MISSING else (own, False)


def is_container(value: Any) -> bool:
    """Whether a value keeps items where no attribute leads, as a list or an array does."""
    return is_a(value, (_COLLECTIONS, _DICT_VIEWS, _BUFFERS))


def is_data(value: Any) -> bool:
    """Whether a value is only what it holds, so that an equal one would do as well."""
    kind = type(value)
    if is_container(value):
        return issubclass(kind, tuple) or is_library_class(kind)
    # An object with slots cannot be held weakly, and so must not be held at all.
    has_slots = not kind.__weakrefoffset__ and not is_library_class(kind)
    return kind is SimpleNamespace or has_slots


def items_of(container: Any) -> Sequence[Any]:
    """The objects in a container: of a dict, its keys and then its values."""
    if type(container) in (list, tuple):
        return container  # type: ignore[no-any-return]
    if is_a(container, np.ndarray) and container.dtype.hasobject:
        return np.asarray(container).ravel().tolist()  # type: ignore[no-any-return]
    if is_a(container, _BUFFERS):
        return ()
    # The base class is asked, because a subclass may have changed how it is iterated.
    base: Any = next((each for each in _COLLECTIONS if is_a(container, each)), type(container))
    if base in (OrderedDict, dict, MappingProxyType):
        return [*base.keys(container), *base.values(container)]
    return list(base.__iter__(container))


def are_plain(items: Sequence[Any]) -> bool:
    """Whether these are all numbers and strings, or rows of them."""
    kinds = set(map(type, items))
    if kinds <= {list, tuple}:
        kinds = set(map(type, itertools.chain.from_iterable(items)))
    return kinds <= _PLAIN


def contents(container: Any, anchors: list[Handle], outer: tuple[int, ...] = ()) -> Hashable:
    """An exact summary of a container, and of those inside it, whatever their size."""
    layout: Hashable = None
    if is_a(container, _BUFFERS) or not is_container(container):
        container = np.asarray(container)
        layout = container.shape, container.dtype
        if not container.dtype.hasobject:
            return layout, container.tobytes()
    items, outer = items_of(container), (*outer, id(container))
    kind = fingerprint(type(container), anchors)
    if are_plain(items):
        return kind, layout, marshal.dumps(list(items), 2)  # Version 2 ignores sharing.

    def summary(item: Any) -> Hashable:
        if id(item) in outer:
            return outer.index(id(item))
        if not is_data(item):
            return fingerprint(item, anchors)
        return contents(item, anchors, outer) if is_container(item) else summary(type(item))

    return kind, layout, tuple(map(summary, items))
