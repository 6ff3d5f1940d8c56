"""Finds what the user's code can get at, without running any of it.

From the values that it is given, it follows the items of containers, and those attributes whose
names some code mentions. So `self.history` is reached only once a function says "history".
"""

from __future__ import annotations

import contextlib
import dis
from functools import lru_cache, partial
from types import (
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from explorer.frontend.captures import (
    is_a,
    is_container,
    is_library,
    items_of,
    own_attributes,
)
from explorer.language import Grid, Marked, Struct, codes_in

_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
# Code that uses one of these may get at an attribute that it does not name.
_ANY_NAME = frozenset({"getattr", "setattr", "vars", "__dict__"})
# What each kind of wrapper holds.
_WRAPPED = {
    MethodType: ("__func__", "__self__"),
    partial: ("func", "args", "keywords"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    CellType: ("cell_contents",),
    Grid: ("entries",),
}


@lru_cache(maxsize=4096)
def names_in(code: CodeType, *instructions: str) -> tuple[str, ...]:
    """The names that some code uses these instructions on."""
    return tuple(step.argval for step in dis.get_instructions(code) if step.opname in instructions)


def slots_of(owner: Any) -> dict[str, Any]:
    """The descriptors of an object's `__slots__`, by name."""
    classes = [kind for kind in type(owner).__mro__ if "__slots__" in vars(kind)]
    members = (item for kind in classes for item in vars(kind).items())
    return {name: slot for name, slot in members if type(slot) is MemberDescriptorType}


class Reach:
    """A search that grows as it is told of more values and more code. Subclasses override `found`.

    If it `follows_code`, it reads each function that it finds. Otherwise it must be told of code.
    """

    def __init__(self, follows_code: bool = False) -> None:
        self.follows_code = follows_code
        self.packages: set[str] = set()  # These are the user's, even if they are installed.
        self.names: set[str] = set()
        self.holders: list[Any] = []  # The objects, classes and modules found so far.
        self._seen: dict[int, Any] = {}
        self._codes: set[tuple[CodeType, int]] = set()
        self._pending: list[Any] = []

    def found(self, value: Any) -> None:
        """Called for each value that is reached, before any of its parts."""

    def found_holder(self, holder: Any) -> None:
        """Called for each value whose attributes are followed."""

    def found_code(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """Called once for each piece of code."""

    def is_users(self, module: Any) -> bool:
        if str(module).startswith("namedtuple_"):  # Python generates their constructors.
            return False
        return not is_library(module) or module.partition(".")[0] in self.packages

    def is_users_object(self, value: Any) -> bool:
        kind = type(value)
        is_ours = issubclass(kind, SimpleNamespace | Struct) or hasattr(kind, "_data_oriented")
        return is_ours or self.is_users(kind.__module__)

    def claim(self, function: Any) -> None:
        """Count the package that a step comes from as the user's."""
        while type(function) in (MethodType, partial):
            function = function.__func__ if type(function) is MethodType else function.func
        if isinstance(function, FunctionType | Marked):
            self.packages |= {(function.__module__ or "").partition(".")[0]} - {"explorer"}

    def add(self, *values: Any) -> None:
        self._pending += reversed(values)
        while self._pending:
            value = self._pending.pop()
            if type(value) not in _PLAIN and id(value) not in self._seen:
                self._visit(value)

    def add_code(self, code: CodeType, namespace: dict[str, Any]) -> None:
        self._read(code, namespace)
        self.add()

    def mention(self, names: set[str]) -> None:
        """Follow these attributes from now on, and of all that has been found."""
        fresh = names - self.names
        self.names |= fresh
        for holder in list(self.holders) if fresh else ():
            self._follow(holder, fresh)

    def _read(self, code: CodeType, namespace: dict[str, Any]) -> None:
        if (code, id(namespace)) in self._codes:
            return
        self._codes.add((code, id(namespace)))
        self.found_code(code, namespace)
        variables = names_in(code, "LOAD_GLOBAL", "LOAD_NAME")
        self.mention({*code.co_names, *(each for each in code.co_consts if type(each) is str)})
        self._pending += [namespace[name] for name in reversed(variables) if name in namespace]

    def _visit(self, value: Any) -> None:
        self.found(value)
        if not hasattr(type(value), "__array_interface__"):  # An array may be a large temporary.
            self._seen[id(value)] = value
        parts: list[Any] = []
        if is_container(value):
            items = items_of(value)
            # Rows of numbers can change too, but numbers cannot.
            parts += () if _PLAIN.issuperset(map(type, items)) else items
        for kind, names in _WRAPPED.items():
            if is_a(value, kind):
                with contextlib.suppress(ValueError):  # A cell may be empty.
                    parts += [getattr(value, name) for name in names]
        if is_a(value, Marked):
            parts += [value.function] if self.follows_code else []
        elif type(value) is FunctionType:
            parts += self._parts_of_function(value)
        if self._has_attributes(value):
            self.holders.append(value)
            self.found_holder(value)
            self._follow(value, self.names)
            parts += value.__bases__ if is_a(value, type) else [type(value)]
        self._pending += reversed(parts)

    def _parts_of_function(self, function: FunctionType) -> list[Any]:
        if not self.is_users(function.__module__):
            return []
        for code in codes_in(function.__code__) if self.follows_code else ():
            self._read(code, function.__globals__)
        return [*(function.__closure__ or ()), function.__defaults__, function.__kwdefaults__]

    def _has_attributes(self, value: Any) -> bool:
        if is_a(value, ModuleType):
            return self.is_users(vars(value).get("__name__"))
        if is_a(value, type):
            return self.is_users(value.__module__) or "_data_oriented" in vars(value)
        if self.is_users_object(value):
            return True
        is_ours = type(value).__module__.partition(".")[0] == "explorer"
        return not is_ours and (type(value) is FunctionType or bool(own_attributes(value)))

    def _follow(self, holder: Any, names: set[str]) -> None:
        attributes = dict(own_attributes(holder))
        for name, slot in slots_of(holder).items():
            with contextlib.suppress(AttributeError):
                attributes[name] = slot.__get__(holder)
        takes_all = self.is_users_object(holder) and not _ANY_NAME.isdisjoint(names)
        for name, value in reversed(attributes.items()):
            # Python calls `__getitem__` and its like, and wrappers call `__wrapped__`, unasked.
            is_implied = name == "__wrapped__" or (is_a(holder, type) and _is_operator(name))
            if takes_all or is_implied or name in names:
                self._pending.append(value)


def _is_operator(name: str) -> bool:
    return name.startswith("__") and name.endswith("__") and name not in ("__init__", "__dict__")
