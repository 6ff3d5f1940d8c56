"""Reads off a pass's code which ops, types and numbers it speaks of.

A rule about `(x << 3) >> 3` would seldom meet one in programs made by blind chance. It names two
ops and one number, and programs that are mostly made of those soon have its pattern.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from explorer.errors import is_our_file
from explorer.ir import OpDef, ops
from explorer.ir.arithmetic import Number
from explorer.typeir import SCALARS, Scalar

_MOST_THINGS = 5000
_LARGEST_NUMBER = 1 << 64


class Vocabulary(NamedTuple):
    """What a pass speaks of, in an order that is the same each time."""

    kinds: tuple[OpDef, ...]
    types: tuple[Scalar, ...]
    numbers: tuple[Number, ...]


def vocabulary_of(function: Any) -> Vocabulary:
    """What is named by a function, and by the functions, classes and tables that it reaches."""
    found: dict[int, Any] = {}
    waiting = [function]
    while waiting and len(found) < _MOST_THINGS:
        thing = waiting.pop()
        if id(thing) not in found:
            found[id(thing)] = thing
            waiting += _named_by(thing, getattr(function, "__module__", None))
    things = list(found.values())
    kinds = [kind for kind in ops.TABLE.values() if id(kind) in found]
    types = [type for type in SCALARS.values() if id(type) in found]
    numbers = {
        repr(each): each for each in things if type(each) in (int, float) and _is_modest(each)
    }
    return Vocabulary(tuple(kinds), tuple(types), tuple(numbers[text] for text in sorted(numbers)))


def _is_modest(number: Number) -> bool:
    return isinstance(number, float) or abs(number) <= _LARGEST_NUMBER


def _named_by(thing: Any, home: str | None) -> Iterator[Any]:
    if isinstance(thing, str):  # As in `ops.ADD`, `ex.f32` or `op.kind.name == "add"`.
        yield from (ops.TABLE.get(thing), SCALARS.get(thing))
        yield getattr(ops, thing, None) if thing.isupper() and thing != "TABLE" else None
    elif isinstance(thing, dict):
        yield from (*thing, *thing.values())
    elif type(thing) in (tuple, list, set, frozenset):
        yield from thing
    elif isinstance(thing, CodeType):
        yield from (*thing.co_consts, *thing.co_names)
    elif isinstance(thing, MethodType):
        yield type(thing.__self__)
    elif isinstance(thing, partial):
        yield from (thing.func, thing.args, thing.keywords)
    elif isinstance(thing, type) and thing.__module__ == home:
        yield from (each for each in vars(thing).values() if isinstance(each, FunctionType))
    elif isinstance(thing, FunctionType):
        if thing.__module__ == home or not is_our_file(thing.__code__.co_filename):
            yield from _named_by_function(thing)


def _named_by_function(function: FunctionType) -> Iterator[Any]:
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has not been given a value yet.
            yield cell.cell_contents
    for code in _with_inner_code(function.__code__):
        yield from (function.__globals__.get(name) for name in code.co_names)


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _with_inner_code(each)
