"""What must be watched of a value that goes where we cannot follow it, as into `sum` or a loop.

A container is watched whole. An object *escapes*: it is watched for its operators, and for
each attribute that the code *mentions* on an unknown value, as `mass` is in `for b in bs: b.mass`.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
import weakref
from collections.abc import Mapping, Sequence, Set
from functools import partial
from types import BuiltinMethodType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from explorer.frontend.captures.bytecode import UNKNOWN
from explorer.frontend.captures.guards import handle, is_a, is_constant
from explorer.frontend.captures.python_objects import (
    MISSING,
    are_plain,
    definition,
    in_class,
    is_container,
    is_data,
    is_fixed,
    items_of,
    own_attributes,
)
from explorer.frontend.captures.watchlist import Route
from explorer.language import StructType, class_of

if TYPE_CHECKING:
    from explorer.frontend.captures.reader import Reader

_MAX_ITEM_GUARDS = 64  # A larger dict that is used whole gets one guard for all of it.
_BINARY = "add sub mul truediv floordiv mod divmod pow matmul and or xor lshift rshift".split()
_OTHERS = """call len iter next reversed getitem missing contains bool int float complex index round
    floor ceil trunc neg pos abs invert lt le gt ge array enter exit""".split()
# Python calls these without their being named.
_OPERATORS = [f"__{side}{name}__" for name in _BINARY for side in ("", "r", "i")]
_OPERATORS += [f"__{name}__" for name in _OTHERS]
_CONSTRUCTORS = ["__new__", "__init__"]
# Where library objects such as a `partial` or an `lru_cache` keep what they call.
_WRAPPED = ["__wrapped__", "func", "args", "keywords", "pyfunc", "registry", "dispatcher", "fget"]
# These read attributes that no code names.
_REFLECTION = (getattr, hasattr, vars, operator.attrgetter, operator.methodcaller)
_REFLECTION += (dataclasses.asdict, dataclasses.astuple)  # type: ignore[assignment]
# Mentions that are no ordinary names.
_EVERY_NAME = "__dict__"
EQUALS_A_CONSTANT = "== constant"
ASSIGNED = " = ..."  # This follows the name.
CachedFunction = type(functools.cache(len))


def follow(reader: Reader, value: Any) -> None:
    """Watch all that an unknown operation could get from a value."""
    kind = type(value)
    if any(value is each or kind is each for each in _REFLECTION):
        reader.mention(_EVERY_NAME)
    elif any(value is each for each in (str, repr, format)):
        reader.show(UNKNOWN)
    elif is_a(value, StructType):
        _use_struct_class(reader, value)
    elif kind is MethodType:
        reader.call(value, [], {})
    elif kind is BuiltinMethodType:
        if is_container(value.__self__):
            reader.use(reader.attribute(value, "__self__"))
        elif value.__name__ == "format":
            reader.show(UNKNOWN)
    elif reader.can_walk(value, None):
        reader.walk_later(value, [], {})
        _mark_escaped(reader, value)
    elif kind is weakref.ref:
        reader.watchlist.add_root(value, "a weak reference")
        reader.use(value())
    elif not is_fixed(value):
        _use_object(reader, value)


def _use_struct_class(reader: Reader, struct: StructType) -> None:
    cls = class_of(struct)
    reader.watchlist.add_root(handle(cls), "a struct's class")
    for name, value in struct.attributes.items():
        reader.use(value if name in struct.methods else reader.attribute(cls, name))


def _use_object(reader: Reader, value: Any) -> None:
    kind, route = type(value), reader.watchlist.route_to(value)
    if is_container(value):
        _use_container(reader, value, route)
    elif route and not reader.is_users(kind) and in_class(kind, "__array__") is not MISSING:
        reader.watchlist.watch_contents(route, value)  # A tensor or a table.
    if is_a(value, type):
        if reader.is_users(value):
            _mark_escaped(reader, value, _CONSTRUCTORS + _OPERATORS)
    elif reader.is_users(kind) or (is_a(value, Mapping | Sequence | Set) and not is_data(value)):
        _mark_escaped(reader, value, _OPERATORS)
    elif not is_container(value):
        _mark_escaped(reader, value, _WRAPPED if callable(value) or _wraps(value) else [])
    if kind is CachedFunction and route:
        reader.caches.append(value)


def _use_container(reader: Reader, container: Any, route: Route | None) -> None:
    is_small_dict = type(container) is dict and len(container) <= _MAX_ITEM_GUARDS
    if route and is_small_dict and all(map(is_constant, container)):
        # Item by item, so that a counter in it does not hide a change to the rest.
        reader.watchlist.watch(route.then("keys", route.name, tuple), tuple(container))
        reader.use(*(reader.item(container, key) for key in container))
        return
    if route:
        reader.watchlist.watch_contents(route, container)
    _use_items(reader, container, route, {id(container)})


def _use_items(reader: Reader, container: Any, route: Route | None, seen: set[int]) -> None:
    """The guard of the outermost container covers the containers in it, but not the objects."""
    items = items_of(container)
    for number, item in enumerate(() if are_plain(items) else items):
        if route is None or not is_data(item):
            reader.use(item)
        elif id(item) not in seen:
            inner = route.then(number, route.name, partial(_nth_item, number))
            if is_container(item):
                seen.add(id(item))
                reader.to_do.append(partial(_use_items, reader, item, inner, seen))
            if not is_container(item) or reader.is_users(type(item)):
                reader.watchlist.add_route(inner, item)
                _mark_escaped(reader, item, _OPERATORS)


def _mark_escaped(reader: Reader, value: Any, names: Sequence[str] = ()) -> None:
    """Watch these attributes of an object, and all that are mentioned, now or later."""
    reader.escaped.append(value)
    for name in names:
        if definition(value, name)[0] is not MISSING:
            use_attribute(reader, value, name)
    for name in list(reader.mentioned):
        use_attribute(reader, value, name)


def _names_in(reader: Reader, owner: Any) -> list[str]:
    """What the user's classes define for an object, and its own public attributes."""
    classes = owner.__mro__ if is_a(owner, type) else type(owner).__mro__
    names = [name for kind in filter(reader.is_users, classes) for name in vars(kind)]
    if not is_a(owner, type | ModuleType):
        names += [name for name in own_attributes(owner) if not str(name).startswith("_")]
    return [name for name in names if type(name) is str and not name.startswith("__")]


def use_attribute(reader: Reader, owner: Any, name: str) -> None:
    """Use an attribute of an object that has escaped, if it has one."""
    kind = owner if is_a(owner, type) else type(owner)
    if name.endswith(ASSIGNED):
        found = in_class(kind, name.removesuffix(ASSIGNED))
        reader.use(found.fset if is_a(found, property) else None)
        return
    if name == EQUALS_A_CONSTANT:
        if in_class(kind, "__dataclass_fields__") is not MISSING:
            return  # It equals only its own kind.
        name = "__eq__"
    if name == _EVERY_NAME:
        for each in _names_in(reader, owner):
            use_attribute(reader, owner, each)
        if not is_data(owner) and not reader.is_users(type(owner)):
            return
    found, in_a_class = definition(owner, name)
    is_objects_own = found is in_class(object, name) and found is not MISSING
    has_hook = in_class(type(owner), "__getattr__") is not MISSING and not name.startswith("__")
    if (found is not MISSING or has_hook) and not is_objects_own:
        value = reader.attribute(owner, name)
        # A library's object may make a new object for each name, without end, as a mock does.
        is_made_up = in_a_class and not (reader.is_users(type(owner)) or is_a(owner, type))
        if not is_made_up or is_data(value) or is_a(value, MethodType) or _wraps(owner):
            reader.use(value)


def _wraps(value: Any) -> bool:
    is_built_in = is_a(value, property | staticmethod | classmethod)
    return is_built_in or type(value).__module__ == "functools"


def _nth_item(number: int, container: Any) -> Any:
    return items_of(container)[number]
