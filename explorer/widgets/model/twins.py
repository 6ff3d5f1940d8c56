"""Copies of the user's functions, objects, classes and modules, with other fields in them.

This is how a kernel from a notebook comes to run on the workbench's fields and not on its own.
What belongs to a library is shared, not copied.
"""

from __future__ import annotations

import contextlib
import copy
import dis
import sys
from abc import ABCMeta
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from functools import partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Generic

import numpy as np

from explorer.errors import is_our_file
from explorer.language import Func, Marked, codes_in
from explorer.runtime.fields import Field
from explorer.runtime.kernels import Kernel
from explorer.runtime.ndarrays import Ndarray
from explorer.runtime.nodes import SNode

DATA = (Field, SNode, Ndarray, np.ndarray)
GONE = object()  # What `swap` gives for a field that has no counterpart. Its name is left unset.
# What is larger, or further down a chain of references, is shared.
_MAX_ITEMS, _MAX_DEPTH = 4096, 80
# Python makes these afresh for each class.
_OWN_TO_A_CLASS = ("__dict__", "__weakref__", "_abc_impl")


def plain(function: Any) -> Any:
    """The Python function behind a kernel or func."""
    return function.function if isinstance(function, Marked) else function


class _Namespace(ModuleType):
    """The twin of a module, or of a function's globals. It has only the names that are needed."""


class Twins:
    """Makes one copy of each thing that it is given. `swap` decides what becomes of `DATA`.

    The modules named in `modules` count as the user's even if they are installed as a library is.
    """

    def __init__(self, swap: Callable[[Any], Any], modules: set[str]) -> None:
        self.swap = swap
        self.modules = modules
        self._made: dict[int, tuple[Any, Any]] = {}  # Keeping each original keeps its id unique.
        self._namespaces: dict[int, tuple[Mapping[str, Any], _Namespace]] = {}
        self._imported: list[ModuleType] = []
        self._mentioned: set[str] = set()
        self._depth = 0

    def __call__(self, value: Any) -> Any:
        if id(value) not in self._made:
            if self._depth >= _MAX_DEPTH and not isinstance(value, DATA):
                return value
            self._depth += 1
            try:
                self._keep(value, self._twin(value))
            finally:
                self._depth -= 1
        return self._made[id(value)][1]

    def mention(self, names: Iterable[str]) -> None:
        """Say that code may ask any module for these names, so that they are copied now."""
        fresh = set(names) - self._mentioned
        self._mentioned |= fresh
        for module in list(self._imported):
            self._fill(vars(module), fresh)

    def _keep(self, value: Any, twin: Any) -> Any:
        """A twin is kept before it is filled, as its parts may lead back to it."""
        self._made[id(value)] = value, twin
        return twin

    def _twin(self, value: Any) -> Any:
        match value:
            case _ if isinstance(value, DATA):
                return self.swap(value)
            case MethodType():
                return MethodType(self(value.__func__), self(value.__self__))
            case partial():
                return partial(self(value.func), *self(value.args), **self(value.keywords))
            case staticmethod() | classmethod():
                return type(value)(self(value.__func__))
            case property():
                return property(self(value.fget), self(value.fset), self(value.fdel))
            case Marked() if not is_our_file(value.function.__code__.co_filename):
                return self._function(value)
            case FunctionType() if self._is_users(value.__module__):
                return self._function(value)
            case CellType():
                return self._cell(value)
            case ModuleType():
                return self._module(value)
            case type():
                return self._class(value)
            case Enum():
                return value
            case tuple() if len(value) <= _MAX_ITEMS:
                make = tuple if type(value) is tuple else getattr(value, "_make", None)
                return make(map(self, value)) if make else value
            case list() | deque() | dict() if len(value) <= _MAX_ITEMS:
                return self._container(value)
        return self._object(value)

    def _is_users(self, module: str) -> bool:
        return module in self.modules or not _is_library(module)

    def _twins_of(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        twins = {name: self(value) for name, value in list(attributes.items())}
        return {name: twin for name, twin in twins.items() if twin is not GONE}

    def _container(self, value: Any) -> Any:
        if (twin := self._keep(value, _shallow_copy(value))) is not value:
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                twin[key] = self(value[key])
        return twin

    def _object(self, value: Any) -> Any:
        kind = type(value)
        if not kind.__dictoffset__ or kind.__module__.partition(".")[0] == "explorer":
            return value
        if not (self._is_users(kind.__module__) or _holds_fields(value)):
            return value
        new_kind = self(kind)
        if id(value) in self._made:  # Its class has led back to it.
            return self(value)
        twin = None if new_kind is kind else _blank(new_kind)
        if twin is None:
            twin = value if hasattr(kind, "__del__") else _shallow_copy(value)
        if vars(twin) is vars(value):
            return value
        self._keep(value, twin)
        attributes = self._twins_of(vars(value))
        vars(twin).clear()
        vars(twin).update(attributes)
        return twin

    def _class(self, kind: type) -> type:
        is_wanted = self._is_users(kind.__module__) or hasattr(kind, "_data_oriented")
        if not (is_wanted and _can_be_made_again(kind)):
            return kind
        bases = tuple(map(self, kind.__bases__))
        if id(kind) in self._made:  # A method of a base has named it.
            return self(kind)  # type: ignore[no-any-return]
        attributes = {k: v for k, v in vars(kind).items() if k not in _OWN_TO_A_CLASS}
        first = {name: value for name, value in attributes.items() if name.startswith("__")}
        make: Any = type(kind)
        twin: type = self._keep(kind, make(kind.__name__, bases, first))
        twin.__qualname__ = kind.__qualname__
        for name, value in self._twins_of(attributes).items():
            setattr(twin, name, value)
        if hasattr(kind, "__del__"):  # A copy must not close what it shares with the original.
            twin.__del__ = lambda self: None  # type: ignore[attr-defined]
        return twin

    def _module(self, module: ModuleType) -> ModuleType:
        is_users = isinstance(module, _Namespace) or self._is_users(module.__name__)
        if not (is_users or _holds_fields(module)):
            return module

        def unmentioned(name: str) -> Any:
            if (found := self(getattr(module, name))) is GONE:
                raise AttributeError(f"`{module.__name__}.{name}` is not in this tree")
            return found

        twin: ModuleType = self._keep(module, self._namespace(vars(module)))
        vars(twin)["__getattr__"] = unmentioned
        self._imported.append(module)
        self._fill(vars(module), self._mentioned)
        return twin

    def _namespace(self, names: Mapping[str, Any]) -> _Namespace:
        """Functions that shared their globals still do, with each other and with their module."""
        if id(names) not in self._namespaces:
            self._namespaces[id(names)] = names, _Namespace(names.get("__name__", ""))
        return self._namespaces[id(names)][1]

    def _fill(self, names: Mapping[str, Any], wanted: Iterable[str]) -> None:
        twin = vars(self._namespace(names))
        missing = sorted(name for name in wanted if name in names and name not in twin)
        twin.update(self._twins_of({name: names[name] for name in missing}))

    def _cell(self, cell: CellType) -> CellType:
        twin: CellType = self._keep(cell, CellType())
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            if (value := self(cell.cell_contents)) is not GONE:
                twin.cell_contents = value
        return twin

    def _function(self, value: Any) -> Any:
        old = plain(value)
        cells = tuple(map(self, old.__closure__ or ()))
        if id(value) in self._made:  # Its closure has led back to it.
            return self(value)
        names = vars(self._namespace(old.__globals__))
        names["__builtins__"] = old.__builtins__
        new = FunctionType(old.__code__, names, old.__name__, old.__defaults__, cells)
        new.__qualname__, new.__module__ = old.__qualname__, old.__module__
        twin = self._keep(value, _marked_like(value, new) if isinstance(value, Marked) else new)
        new.__defaults__, new.__kwdefaults__ = self(old.__defaults__), self(old.__kwdefaults__)
        self._fill(old.__globals__, _global_names(old.__code__))
        self.mention(name for code in codes_in(old.__code__) for name in code.co_names)
        return twin


def _marked_like(marked: Marked, function: FunctionType) -> Marked:
    function.__annotations__ = dict(marked.annotations)
    twin: Marked
    if isinstance(marked, Func):
        twin = Func(function, marked.is_real, marked.in_python)
    else:
        twin = Kernel(function)
    twin.text = marked.text
    return twin


def _global_names(outer: CodeType) -> Iterator[str]:
    """The names in some code, less those that only follow a dot."""
    for code in codes_in(outer):
        steps = [step for step in dis.get_instructions(code) if step.opcode in dis.hasname]
        variables = {step.argval for step in steps if step.opname.endswith(("GLOBAL", "NAME"))}
        yield from variables | (set(code.co_names) - {step.argval for step in steps})


def _shallow_copy(value: Any) -> Any:
    """A copy or, if the value refuses to be copied, the value itself."""
    try:
        return copy.copy(value)
    except Exception:
        return value


def _blank(kind: type) -> Any:
    """An instance with no attributes, or None if its class keeps more than a `__dict__`."""
    if any(vars(each).get("__slots__") for each in kind.__mro__):
        return None
    try:
        return object.__new__(kind)
    except TypeError:  # It extends a built-in type.
        return None


def _holds_fields(owner: Any) -> bool:
    return any(isinstance(each, Field) for each in list(vars(owner).values()))


def _is_library(module_name: str | None) -> bool:
    if module_name == "__main__":
        return False
    module = sys.modules.get(module_name or "")
    package = (module_name or "").partition(".")[0]
    if module is None or package == "explorer" or package in sys.stdlib_module_names:
        return True
    paths = [getattr(module, "__file__", None) or "", *vars(module).get("__path__", ())]
    folders = {folder for path in paths for folder in Path(path).parts}
    return not folders or not folders.isdisjoint(("site-packages", "dist-packages"))


def _can_be_made_again(kind: type) -> bool:
    """Whether making a class runs none of the user's code, and gives one with the same layout."""
    ancestors = [each for each in kind.__mro__[1:] if each not in (object, Generic)]
    return (
        type(kind) in (type, ABCMeta)
        and "__slots__" not in vars(kind)
        and not any("__init_subclass__" in vars(each) for each in ancestors)
    )
