"""Where in the user's source a field was declared and placed, so that `tune` can edit it there.

Only positions and the file's lines are kept. Nothing is parsed, and no frame or value is held.
"""

from __future__ import annotations

import linecache
import sys
import weakref
from collections.abc import Hashable, Sequence, Sized
from dataclasses import dataclass, field
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from explorer.errors import is_our_file
from explorer.language import FieldBase

_OUR_MODULES = ("explorer", "explorer.programs.taichi", "taichi")


class SourceText:
    """The file or cell of some code, as it was when that code first declared something."""

    def __init__(self, frame: FrameType) -> None:
        self.filename = name = frame.f_code.co_filename
        linecache.checkcache(name)
        self.lines = linecache.getlines(name, frame.f_globals)
        # A cell is put in the cache by hand, and so has no time of modification.
        self.is_cell = bool(self.lines) and linecache.cache.get(name, (0, 0))[1:2] == (None,)
        self.global_names = set(frame.f_globals)
        self.aliases = [
            alias
            for alias, value in list(frame.f_globals.items())
            if type(value) is ModuleType and vars(value).get("__name__") in _OUR_MODULES
        ]


@dataclass(eq=False)
class CallSite:
    """A call in the source, known by the line and column where it ends.

    In a loop or a helper it `runs` many times. `made` has each kind and shape that it has made.
    """

    text: SourceText
    end: tuple[int | None, int | None]
    runs: int = 0
    made: set[tuple[Hashable, tuple[int, ...]]] = field(default_factory=set)


class Call(NamedTuple):
    """One run of a call. `sizes` is how many its shape listed, or None if it was one number."""

    site: CallSite
    run: int
    sizes: int | None


class Declared(NamedTuple):
    """A call of `maker`, such as "Vector.field", in a function that was called at `caller`."""

    call: Call
    caller: CallSite | None
    maker: str
    scalars: int
    has_shape: bool
    order: str | None
    is_soa: bool


class Placed(NamedTuple):
    """A call of `place`, and the calls that made the `nodes` from the root down to there.

    The scalar came in the given `argument`, unless that was a list. If the argument was a struct
    field, `depth` is how many structs it is a member of.
    """

    call: Call
    nodes: tuple[Call | None, ...]
    argument: int | None
    depth: int | None


def note_placing(
    call: Call, nodes: tuple[Call | None, ...], things: Sequence[Any], in_list: bool = False
) -> None:
    """Tell each scalar among the arguments of `place` where it was placed."""
    for number, thing in enumerate(things):
        if isinstance(thing, list | tuple):
            note_placing(call, nodes, thing, in_list=True)
        elif isinstance(thing, FieldBase):
            placed = Placed(call, nodes, None if in_list else number, vars(thing).get("_depth"))
            for scalar in thing._scalars():  # type: ignore[attr-defined]
                scalar._leaf.placed = placed


class _Code(NamedTuple):
    text: SourceText
    positions: list[tuple[int | None, ...]]
    sites: dict[Hashable, CallSite]


# By `id`, because equal code can come from two files.
_codes: dict[int, _Code] = {}


def _site_at(frame: FrameType) -> CallSite:
    code = frame.f_code
    if id(code) not in _codes:
        _codes[id(code)] = _Code(SourceText(frame), list(code.co_positions()), {})
        weakref.finalize(code, _codes.pop, id(code), None)
    text, positions, sites = _codes[id(code)]
    _, line, _, column = positions[frame.f_lasti // 2]
    if (line, column) not in sites:
        sites[line, column] = CallSite(text, (line, column))
    return sites[line, column]


def _call_at(frame: FrameType, kind: Hashable, shape: tuple[int, ...], given: Any) -> Call:
    site = _site_at(frame)
    site.runs += 1
    site.made.add((kind, shape))
    is_list = isinstance(given, Sized) and getattr(given, "ndim", 1) > 0
    return Call(site, site.runs - 1, len(given) if is_list else None)


def method_call(kind: Hashable, shape: tuple[int, ...], given: Any = None) -> Call | None:
    """The call of the method that calls this, if the user made it."""
    frame = sys._getframe(1).f_back
    if frame is None or is_our_file(frame.f_code.co_filename):
        return None
    return _call_at(frame, kind, shape, given)


def declaration(
    kind: tuple[str, int], shape: tuple[int, ...], given: Any, order: str | None, is_soa: bool
) -> Declared:
    """The user's call that has led to `field`, with the shape as it was `given`.

    `kind` is the class of the field, and how many scalars it has.
    """
    maker = frame = sys._getframe(1)
    while frame.f_back and is_our_file(frame.f_code.co_filename):
        maker, frame = frame, frame.f_back
    outer = frame.f_back
    is_called = frame.f_code.co_name != "<module>"
    caller = _site_at(outer) if outer and is_called else None
    call = _call_at(frame, kind, shape, given)
    return Declared(
        call, caller, maker.f_code.co_qualname, kind[1], given is not None, order, is_soa
    )
