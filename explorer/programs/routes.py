"""How the user would reach each field and object from a program's variables."""

from __future__ import annotations

import inspect
import itertools
import re
import traceback
from collections import deque
from collections.abc import Iterable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

from explorer.errors import is_our_file
from explorer.fields import Field, Ndarray, leaves_of
from explorer.frontend.captures import is_a, is_library, own_attributes
from explorer.language import Marked
from explorer.sandbox import Reach, slots_of

_MOST_ITEMS = 1024  # Of one container, that are looked at.
_PLAIN = (type(None), bool, int, float, complex, str, bytes)


def variables_in(running: Iterable[FrameType]) -> list[tuple[str, Any]]:
    """The variables of each of the user's modules and functions among these, in their order."""
    outside = (frame for frame in running if not is_our_file(frame.f_code.co_filename))
    own = (frame for frame in outside if not is_library(frame.f_globals.get("__name__")))
    return [item for frame in own for item in frame.f_locals.items() if item[0][:2] != "__"]


def name_new_fields() -> None:
    """Call each field that has no name yet after its route, before its tree is frozen."""
    running = [frame for frame, _ in traceback.walk_stack(inspect.currentframe())]
    for route, value in routes_from(variables_in(reversed(running))).items():
        if is_a(value, Field) and (leaf := leaves_of(value)[0]).pending and not leaf.family.name:
            # `solver.levels[2]` gives `levels_2`, and `solver.dye.new` gives `dye_new`.
            ending = route.split(".")[-1 if route.endswith("]") else -2 :]
            words = re.findall(r"\w+", " ".join(ending).removeprefix("self "))
            leaf.family.name = "_".join(words)


def routes_from(variables: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Each value once, under the first of its shortest routes, such as `solver.levels[2]`."""
    routes, seen, reach = {}, set(), Reach()
    # An object is known as `self` only if it has no other name.
    waiting = deque(sorted(variables, key=lambda item: item[0] == "self"))
    while waiting:
        route, value = waiting.popleft()
        if type(value) not in _PLAIN and id(value) not in seen:
            seen.add(id(value))
            routes[route] = value
            waiting += itertools.islice(_parts(route, value, reach), _MOST_ITEMS)
    return routes


def _parts(route: str, value: Any, reach: Reach) -> Iterator[tuple[str, Any]]:
    if is_a(value, (Field, Ndarray)):
        return
    if is_a(value, dict):
        items = dict.items(value)
        yield from ((f"{route}[{key!r}]", part) for key, part in items if type(key) in _PLAIN)
    elif is_a(value, tuple) and hasattr(type(value), "_fields"):
        yield from zip((f"{route}.{name}" for name in value._fields), value, strict=True)
    elif is_a(value, (list, tuple, deque)):
        yield from ((f"{route}[{number}]", part) for number, part in enumerate(value))
    elif is_a(value, (Marked, FunctionType)):
        yield from _closed_over(value.function if is_a(value, Marked) else value, reach)
    elif _is_users(value, reach):
        slots = {name: slot for name, slot in slots_of(value).items() if hasattr(value, name)}
        attributes = own_attributes(value) | {name: getattr(value, name) for name in slots}
        yield from ((f"{route}.{n}", part) for n, part in attributes.items() if n[:2] != "__")


def _is_users(value: Any, reach: Reach) -> bool:
    if is_a(value, ModuleType):
        return reach.is_users(value.__name__)
    return reach.is_users(value.__module__) if is_a(value, type) else reach.is_users_object(value)


def _closed_over(function: FunctionType, reach: Reach) -> Iterator[tuple[str, Any]]:
    """The fields that a function uses. No route may lead there, so they have its names for them."""
    if not reach.is_users(function.__module__):
        return
    code = function.__code__
    found = {name: function.__globals__.get(name) for name in code.co_names}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # The variable has no value yet.
            continue
    kinds = (Field, Ndarray, Marked, FunctionType)
    yield from ((f"{function.__name__}: {n}", e) for n, e in found.items() if is_a(e, kinds))
