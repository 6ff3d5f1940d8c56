"""Copies of the user's functions and objects, in which fields and arrays are replaced by others.

This is how a kernel from a notebook comes to run on the workbench's fields and not on its own.
"""

from __future__ import annotations

import ast
import contextlib
import copy
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from explorer.errors import is_our_file
from explorer.language.markers import Func, Marked
from explorer.language.source import FunctionText
from explorer.runtime.builders import SNode
from explorer.runtime.fields import Field
from explorer.runtime.kernels import Kernel
from explorer.runtime.ndarrays import Ndarray

DATA = (Field, SNode, Ndarray, np.ndarray)
_MAX_ITEMS = 4096


def plain(function: Any) -> Any:
    """The Python function behind a kernel or func."""
    return function.function if isinstance(function, Marked) else function


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _closed_over(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            found[name] = cell.cell_contents
    return found


def text_and_names(function: Any) -> tuple[str, dict[str, Any]]:
    """A function's source as it would stand alone, and what the names in it refer to."""
    written = function.text if isinstance(function, Marked) else FunctionText(function)
    text = textwrap.dedent("\n".join(written.source.lines)).rstrip() + "\n"
    if isinstance(function, Marked) and not written.tree.decorator_list:
        is_real = isinstance(function, Func) and function.is_real
        text = f"@ex.{'real_func' if is_real else type(function).__name__.lower()}\n{text}"
    # An annotation may name a local of the place of definition, which no closure keeps.
    annotations = getattr(function, "annotations", function.__annotations__)
    known = {
        argument.annotation.id: annotations[argument.arg]
        for argument in written.tree.args.args
        if isinstance(argument.annotation, ast.Name) and argument.arg in annotations
    }
    known |= plain(function).__globals__ | _closed_over(plain(function))
    used = [node.id for node in ast.walk(written.tree) if isinstance(node, ast.Name)]
    own = set(plain(function).__code__.co_varnames)
    return text, {name: known[name] for name in used if name in known and name not in own}


class Twins:
    """Makes one copy of each thing that it is given. `swap` decides what becomes of `DATA`."""

    def __init__(self, swap: Callable[[Any], Any], modules: set[str]) -> None:
        self.swap = swap
        self.modules = modules  # Plain functions from anywhere else are a library's.
        self._made: dict[int, tuple[Any, Any]] = {}

    def __call__(self, value: Any) -> Any:
        if id(value) not in self._made:
            self._keep(value, self._twin(value))
        return self._made[id(value)][1]

    def _keep(self, value: Any, twin: Any) -> Any:
        self._made[id(value)] = value, twin
        return twin

    def _twin(self, value: Any) -> Any:
        if isinstance(value, DATA):
            return self.swap(value)
        if isinstance(value, MethodType):
            return MethodType(self(value.__func__), self(value.__self__))
        if isinstance(value, partial):
            return partial(self(value.func), *self(value.args), **self(value.keywords))
        if isinstance(value, Marked) and not is_our_file(value.function.__code__.co_filename):
            return self._function(value)
        if isinstance(value, FunctionType):
            return self._function(value) if value.__module__ in self.modules else value
        if type(value) in (list, tuple, dict) and len(value) <= _MAX_ITEMS:
            if isinstance(value, tuple):
                return tuple(map(self, value))
            twin = self._keep(value, value.copy())
            for key in value if isinstance(value, dict) else range(len(value)):
                twin[key] = self(value[key])
            return twin
        if self._is_users_object(value):
            twin = self._keep(value, copy.copy(value))
            vars(twin).update({name: self(each) for name, each in vars(value).items()})
            return twin
        return value

    def _is_users_object(self, value: Any) -> bool:
        if isinstance(value, type | ModuleType) or not hasattr(value, "__dict__"):
            return False
        if type(value).__module__.partition(".")[0] == "explorer":
            return False
        holds_fields = any(isinstance(each, Field) for each in vars(value).values())
        return holds_fields or type(value).__module__ in self.modules

    def _function(self, value: Any) -> Any:
        old = plain(value)
        names = {"__name__": old.__module__, "__builtins__": old.__builtins__}
        cells = {name: CellType() for name in old.__code__.co_freevars}
        new = FunctionType(old.__code__, names, None, old.__defaults__, tuple(cells.values()))
        new.__qualname__, new.__kwdefaults__ = old.__qualname__, old.__kwdefaults__
        twin: Any = new
        if isinstance(value, Marked):
            new.__annotations__ = dict(value.annotations)
            twin = (
                Func(new, value.is_real, value.in_python)
                if isinstance(value, Func)
                else Kernel(new)
            )
            twin.text = value.text
        self._keep(value, twin)  # Before its names, which may lead back to it.
        new.__defaults__ = self(old.__defaults__)
        for name in old.__globals__.keys() & _global_names(old.__code__):
            names[name] = self(old.__globals__[name])
        for name, held in _closed_over(old).items():
            cells[name].cell_contents = self(held)
        return twin
