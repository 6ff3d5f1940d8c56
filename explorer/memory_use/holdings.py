"""Finds the fields and arrays that a thing has, or that a step can reach, and their names."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from explorer.fields import (
    Field,
    FieldsBuilder,
    Leaf,
    Ndarray,
    SNode,
    SNodeTree,
    Storage,
    leaves_of,
    pending_leaves_of,
    root,
    routes,
    storages_of,
    windows,
)
from explorer.frontend.captures import is_a, is_library
from explorer.language import user_frame
from explorer.memory_use.arrays import is_array
from explorer.sandbox import Reach

Named = Iterable[tuple[str, Any]]
# A longer list among the caller's variables is data, and is not searched for the sake of a name.
_MOST_ITEMS = 10_000


@dataclass
class Holdings:
    """Some components of fields, some whole trees and some arrays."""

    leaves: dict[Leaf, None] = field(default_factory=dict)
    storages: dict[Storage, None] = field(default_factory=dict)
    arrays: dict[int, Any] = field(default_factory=dict)  # By their ids.
    # Each field and array that has a name, whether or not it is held, by its id. The best first.
    names: dict[int, tuple[str, Any]] = field(default_factory=dict)

    @staticmethod
    def of(named: Mapping[str, Any]) -> Holdings:
        holdings = Holdings()
        holdings.add(named.values())
        holdings.name(named.items())
        return holdings

    def add(self, values: Iterable[Any]) -> None:
        """Take in those of some values that have memory, or will have once they are used."""
        for value in values:
            if is_array(value):
                self.arrays[id(value)] = value
            elif is_a(value, SNode) or (is_a(value, Field) and windows.has_tree(value)):
                self.leaves |= dict.fromkeys(filter(_is_alive, leaves_of(value)))
            elif is_a(value, (FieldsBuilder, SNodeTree)):
                self.storages |= dict.fromkeys(e for e in storages_of(value) if not e.fate)
                self.leaves |= dict.fromkeys(pending_leaves_of(value))

    def add_whole_trees(self) -> None:
        """Take in every field that shares a tree with one that is held."""
        storages = (leaf.here.storage for leaf in self.leaves)
        self.storages |= dict.fromkeys(each for each in storages if each)

    def name(self, named: Named) -> None:
        """Give these names to the fields and arrays that have none yet."""
        for route, value in named:
            if route and (is_array(value) or is_a(value, Field)):
                self.names.setdefault(id(value), (route, value))


def _is_alive(leaf: Leaf) -> bool:
    return not (leaf.epoch.is_over or (leaf.storage and leaf.storage.fate))


def _in_modules(route: str, value: Any) -> Iterator[tuple[str, Any]]:
    """What one of the user's own modules or classes holds."""
    if is_a(value, (ModuleType, type)):
        if not is_library(value.__module__ if is_a(value, type) else vars(value).get("__name__")):
            yield from ((f"{route}.{n}", e) for n, e in vars(value).items() if n[:2] != "__")


def _routes(variables: Named, package: str = "") -> dict[str, Any]:
    return routes.routes_from(variables, package, _in_modules)


def callers_routes() -> dict[str, Any]:
    """All that can be reached from the variables of the code that is asking."""
    frame = user_frame()
    variables = {**frame.f_locals, **{**frame.f_globals, **frame.f_locals}}
    # A notebook keeps its earlier results in `_` and `Out`.
    usable = [e for e in variables.items() if re.fullmatch(r"(?!_|Out$)\w+", e[0])]
    usable = [e for e in usable if not (type(e[1]) in (list, dict) and len(e[1]) > _MOST_ITEMS)]
    usable.sort(key=lambda each: each[0] == "self")
    found = _routes(each for each in usable if not is_program(each[1]))
    for _, program in (each for each in usable if is_program(each[1])):
        found |= {route: e for route, e in program.routes.items() if route not in found}
    return found


def is_program(value: Any) -> bool:
    """Whether `run` made it. It has its own `routes` to all that it holds."""
    return hasattr(type(value), "__recording__")


def _own_names(values: Iterable[Any]) -> Named:
    return ((value.name, value) for value in values if is_a(value, (Field, Ndarray)))


def _route_to(value: Any, known: Mapping[str, Any]) -> str:
    return next((route for route, each in known.items() if each is value), "")


def held_in(thing: Any, known: Mapping[str, Any]) -> Holdings:
    """What a thing holds, however deep. `known` has the caller's names for things."""
    name, holdings = _route_to(thing, known), Holdings()
    package = type(thing).__module__.partition(".")[0]  # It is the user's, even if installed.
    found = _routes([(name, thing)], "" if package == "explorer" else package)
    holdings.add(found.values())
    holdings.name(found.items() if name else ())
    holdings.name(known.items())
    # In an object that has no name, `levels[2]` is still one. In such a list, `[2]` is a poor one.
    holdings.name((route[1:], each) for route, each in found.items() if route[:1] == ".")
    holdings.name((r, e) for r, e in _own_names(found.values()) if r not in ("ndarray", "field0"))
    holdings.name(found.items())
    return holdings


def held_by_program(program: Any) -> Holdings:
    """All that its variables lead to, less the tables inside libraries on `PYTHONPATH`."""
    folder = program.path.resolve().parent
    packages = {str(e.function.__module__).partition(".")[0] for e in program.kernels.values()}

    def is_foreign(value: Any) -> bool:
        if not is_a(value, ModuleType) or value.__name__.partition(".")[0] in packages:
            return False
        return folder not in Path(vars(value).get("__file__") or "").resolve().parents

    foreign = tuple(f"{route}." for route, each in program.routes.items() if is_foreign(each))
    own = {
        route: each
        for route, each in program.routes.items()
        # The `root` that it names would be the caller's now.
        if each is not root and (is_a(each, (Field, Ndarray)) or not route.startswith(foreign))
    }
    return Holdings.of(own)


class _StepReach(Reach):
    """What a step's code can get at, and the variables through which it does."""

    def __init__(self) -> None:
        super().__init__(follows_code=True)
        self.values: list[Any] = []
        self.variables: list[tuple[str, Any]] = []
        self.receivers: list[Any] = []

    def found(self, value: Any) -> None:
        self.values.append(value)
        if type(value) is MethodType:
            self.receivers.append(value.__self__)
        elif type(value) is FunctionType and self.is_users(value.__module__):
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                with contextlib.suppress(ValueError):  # The variable has no value yet.
                    self.variables.append((name, cell.cell_contents))

    def found_code(self, code: CodeType, namespace: dict[str, Any]) -> None:
        self.variables += [(name, namespace[name]) for name in code.co_names if name in namespace]


def reached_by(starts: Sequence[Any], known: Mapping[str, Any]) -> Holdings:
    """What some functions, kernels and arguments can reach, in any branch of their code."""
    reach, holdings = _StepReach(), Holdings()
    for each in starts:
        reach.claim(each)
    reach.add(*starts)
    # To mention `ex.root` is not to reach every field that there is.
    holdings.add(each for each in reach.values if not is_a(each, FieldsBuilder))
    objects = [(_route_to(each, known), each) for each in reach.receivers]
    variables = [each for each in [*objects, *reach.variables] if each[0] not in ("", "self")]
    holdings.name(_routes(variables).items())
    holdings.name(known.items())
    unnamed = [*reach.receivers, *(value for name, value in reach.variables if name == "self")]
    for each in unnamed:
        holdings.name((route[1:], value) for route, value in _routes([("", each)]).items())
    return holdings
