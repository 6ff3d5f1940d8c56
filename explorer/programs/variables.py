"""A program's variables, and all that can be reached from them."""

from __future__ import annotations

import contextlib
import inspect
import re
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

from explorer.errors import is_our_file
from explorer.fields import Field, Ndarray, leaves_of, routes
from explorer.frontend.captures import is_a, is_library
from explorer.language import Marked


def _is_users(frame: FrameType) -> bool:
    return not (
        is_our_file(frame.f_code.co_filename) or is_library(frame.f_globals.get("__name__"))
    )


def running_frames() -> list[FrameType]:
    """Those of the program's own modules and functions that led here, the outermost first."""
    found = []
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        found += [frame] if _is_users(frame) else []
        if frame.f_code.co_name == "execute" and is_our_file(frame.f_code.co_filename):
            break  # What lies further out has only asked for the program to be run.
    return found[::-1]


def failed_frames(error: BaseException) -> list[FrameType]:
    """The same, for where an error was raised."""
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__) if _is_users(frame)]


def variables_in(frames: Iterable[FrameType]) -> list[tuple[str, Any]]:
    return [item for frame in frames for item in frame.f_locals.items() if item[0][:2] != "__"]


def reached_from(
    variables: Iterable[tuple[str, Any]], every: tuple[type, ...] = ()
) -> dict[str, Any]:
    """Each value under its route. An object is known as `self` only if it has no other name."""
    ordered = sorted(variables, key=lambda item: item[0] == "self")
    return routes.routes_from(ordered, further=_through_code, every=every)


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


def holders_of_data(frames: Iterable[FrameType]) -> dict[str, Any]:
    """Those variables of some functions that lead to a field or an ndarray."""
    variables = dict(variables_in(frames))
    found = reached_from(variables.items()).items()
    names = {re.split(r"\W", route)[0] for route, each in found if is_a(each, (Field, Ndarray))}
    return {name: value for name, value in variables.items() if name in names}


def frames_with_data() -> list[FrameType]:
    """The running functions that have data of their own, and not only as their arguments."""
    return [
        frame
        for frame in running_frames()
        if frame.f_locals is not frame.f_globals
        and holders_of_data([frame]).keys() - inspect.getargvalues(frame).args
    ]


def name_new_fields() -> None:
    """Call a field after its route if it has no name of its own, before its tree is frozen."""
    found = reached_from(variables_in(running_frames()))
    firsts = {route: leaves_of(each)[0] for route, each in found.items() if is_a(each, Field)}
    uses = Counter(family.name for family in {leaf.family for leaf in firsts.values()})
    for route, leaf in reversed(firsts.items()):  # So that the shortest route has the last word.
        if leaf.pending and (not leaf.family.name or uses[leaf.family.name] > 1):
            leaf.family.name = routes.name_after(route.rpartition(": ")[2])
