"""A program's variables, and all that can be reached from them."""

from __future__ import annotations

import contextlib
import inspect
import traceback
from collections.abc import Iterable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

from explorer.errors import is_our_file
from explorer.fields import Field, Ndarray, leaves_of, routes
from explorer.frontend.captures import is_a, is_library
from explorer.language import Marked


def variables_in(running: Iterable[FrameType]) -> list[tuple[str, Any]]:
    """The variables of each of the user's modules and functions among these, in their order."""
    outside = (frame for frame in running if not is_our_file(frame.f_code.co_filename))
    own = (frame for frame in outside if not is_library(frame.f_globals.get("__name__")))
    return [item for frame in own for item in frame.f_locals.items() if item[0][:2] != "__"]


def reached_from(variables: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Each value under its route. An object is known as `self` only if it has no other name."""
    ordered = sorted(variables, key=lambda item: item[0] == "self")
    return routes.routes_from(ordered, further=_through_code)


def _through_code(route: str, value: Any) -> Iterator[tuple[str, Any]]:
    """What the user's modules and classes hold, and the fields that their functions use."""
    value = value.function if is_a(value, Marked) else value
    if is_a(value, (ModuleType, type)):
        if not is_library(value.__module__ if is_a(value, type) else vars(value).get("__name__")):
            yield from ((f"{route}.{n}", e) for n, e in vars(value).items() if n[:2] != "__")
    elif is_a(value, FunctionType) and not is_library(value.__module__):
        used = {name: value.__globals__.get(name) for name in value.__code__.co_names}
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                used[name] = cell.cell_contents
        # No expression may lead to these, so they are known by the function's names for them.
        kinds = (Field, Ndarray, Marked, FunctionType)
        yield from ((f"{value.__name__}: {n}", e) for n, e in used.items() if is_a(e, kinds))


def name_new_fields() -> None:
    """Call each field that has no name yet after its route, before its tree is frozen."""
    running = [frame for frame, _ in traceback.walk_stack(inspect.currentframe())]
    for route, value in reached_from(variables_in(reversed(running))).items():
        if is_a(value, Field) and (leaf := leaves_of(value)[0]).pending and not leaf.family.name:
            leaf.family.name = routes.name_after(route.rpartition(": ")[2])
