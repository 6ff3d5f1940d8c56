"""Works out what each read of a Python value depends on, and puts that on a watchlist.

A value can be read in three ways. A *step* to an attribute or an item watches only that part. A
*call* of a plain function, method or property walks through its code for more reads. Anything else
is a *use*, after which we cannot tell where the value goes: see `uses`.
"""

from __future__ import annotations

import builtins
import functools
import inspect
import itertools
import operator
import os
import sys
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from enum import Enum
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

from explorer.frontend.captures import uses
from explorer.frontend.captures.bytecode import UNKNOWN, Walk
from explorer.frontend.captures.guards import handle, is_a, is_constant
from explorer.frontend.captures.python_objects import (
    MISSING,
    SEALED,
    definition,
    in_class,
    is_container,
    is_data,
    is_fixed,
    is_library,
    is_library_class,
)
from explorer.frontend.captures.watchlist import Route, Watchlist
from explorer.language import Marked, Struct, StructType, class_of, struct_type_of

_OF_A_PARTIAL = ("func", "args", "keywords")
_MAX_WALKS = 64  # After so many, a function is walked once more, with its arguments unknown.


class Reader:
    """The analysis that finds what each captured value depends on, and has that guarded.

    It is told of each read, and answers with the value read or `UNKNOWN`.
    `packages` are those that hold kernels: the user's own, even if they are installed.
    """

    def __init__(self, watchlist: Watchlist, packages: set[str]) -> None:
        self.watchlist = watchlist
        self.packages = packages
        self.caches: list[Any] = []  # Each function with an `lru_cache` that may be called.
        self._used: dict[int, Any] = {}
        self.escaped: list[Any] = []  # The objects among them.
        self.mentioned: dict[str, None] = {}
        self._walked: dict[Hashable, Any] = {}
        self._walks: Counter[int] = Counter()
        # A queue in place of recursion, so that a long chain of objects cannot overflow the stack.
        self.to_do: deque[Callable[[], Any]] = deque()

    @property
    def has_walked(self) -> bool:
        """Whether any of the user's Python may have run."""
        return bool(self._walked)

    def catch_up(self) -> None:
        while self.to_do:
            self.to_do.popleft()()

    # Names

    def global_name(self, namespace: dict[str, Any], name: str) -> Any:
        value = namespace.get(name, MISSING)
        # Nearly every kernel has a `range`, and each guard adds to the cost of a call.
        is_usual = is_fixed(value) or (value is MISSING and name == "range")
        if not is_usual:
            read = partial(namespace.get, name, MISSING)
            self.watchlist.watch(Route((id(namespace), name), name, read), value)
        return getattr(builtins, name, UNKNOWN) if value is MISSING else value

    def all_globals(self, namespace: dict[str, Any]) -> Any:
        self.watchlist.add_root(handle(namespace), "globals()")
        return namespace

    def imported(self, namespace: dict[str, Any], name: str) -> None:
        """An `import` inside a function, which may be relative."""
        package = (namespace.get("__package__") or "").split(".")
        parts = name.split(".")
        for depth, length in itertools.product(range(len(package) + 1), range(len(parts) + 1)):
            full_name = ".".join(filter(None, package[:depth] + parts[:length]))
            module = sys.modules.get(full_name)
            # The import itself may be what first loads the module.
            is_loaded = partial(operator.contains, sys.modules, full_name)
            if module is None and full_name == name:
                self.watchlist.watch(Route(("import", name), name, is_loaded), False)
            if module is not None and not is_fixed(module):
                self.watchlist.add_root(handle(module), name)
                self.use(module)

    # Steps

    def attribute(self, owner: Any, name: str) -> Any:
        route = self.watchlist.route_to(owner)
        if is_a(owner, (SEALED, Struct)):
            self.use(owner)
            struct_type = struct_type_of(owner) if is_a(owner, Struct) else None
            if struct_type and name in struct_type.methods:
                # A method may be replaced in the class that it was written in.
                self.watchlist.add_root(handle(class_of(struct_type)), name)
                self._watch_definition(class_of(struct_type), name)
            return UNKNOWN
        if owner is UNKNOWN or (route is None and not is_constant(owner) and not is_fixed(owner)):
            self.mention(name)  # It may be a copy of an object that is used.
        if owner is UNKNOWN:
            return UNKNOWN
        if name in ("__getattribute__", "__getattr__"):
            self.use(getattr)
        found, in_a_class = definition(owner, name)
        if route is None and in_a_class and self.is_users(type(owner)):
            self.watchlist.add_root(handle(type(owner)), name)
            self._watch_definition(type(owner), name)
        hook = in_class(type(owner), "__getattribute__")
        if not self.can_walk(hook, owner) and found is MISSING:
            hook = in_class(type(owner), "__getattr__")
        if is_a(owner, ModuleType) and found is MISSING:
            if self.can_walk(lazy := vars(owner).get("__getattr__"), None):
                self._watch_definition(owner, name)
                return self.call(lazy, [name], {})
        if self.can_walk(hook, owner):
            self._watch_definition(owner, name)
            self.call(hook, [owner, name], {})
            self.use(self._bound(found, owner) if in_a_class else found)
            return UNKNOWN
        if found is MISSING and hook is not MISSING:
            self.use(owner)  # As when `__getattr__ = dict.get`.
        if in_a_class and self._runs_users_code(found, owner):
            self._watch_definition(owner, name)
            return self._bound(found, owner)
        if found is MISSING and hook is MISSING and not is_a(owner, weakref.ProxyTypes):
            self._watch_definition(owner, name)
            return UNKNOWN
        route = None if route is None or is_fixed(owner) else route.attribute(name)
        return self._step(owner, route, lambda: getattr(owner, name))

    def _step(self, owner: Any, route: Route | None, read: Callable[[], Any]) -> Any:
        """Watch a part that can be read without running the user's code."""
        try:
            value = read()
            is_steady = is_constant(value) or is_data(value) or read() is value
        except Exception:
            if route:
                self.watchlist.watch(route._replace(read=partial(_fails, route.read)), True)
            return UNKNOWN
        if is_a(value, BuiltinMethodType) and value.__self__ is owner:
            return value  # A container's method. Calling it is what reads the container.
        if not is_steady and not is_a(value, (MethodType, SEALED, Struct)):
            self.use(owner)  # A new object each time, made from who knows what.
            return UNKNOWN
        if route:
            self.watchlist.watch(route, value)
        return UNKNOWN if value is MISSING else value

    def _watch_definition(self, owner: Any, name: str) -> None:
        """Watch for a method or a property being replaced, or an attribute being added."""
        if (route := self.watchlist.route_to(owner)) and not is_fixed(owner):
            found, in_a_class = definition(owner, name)
            if in_a_class and is_a(found, Marked | FunctionType) and not is_a(owner, type):
                step = partial(_function_of_method, name)
            else:
                step = partial(_defined_as, name)
            self.watchlist.watch(route.then(name, name, step), found)

    def _runs_users_code(self, found: Any, owner: Any) -> bool:
        """Whether something in a class is a method, or a descriptor that we must not read."""
        if is_a(found, property):
            return self.can_walk(inspect.unwrap(found.fget), owner)
        getter = in_class(type(found), "__get__")
        if getter is MISSING or self.can_walk(getter, owner):
            return getter is not MISSING
        # Slots and a library's own properties are safe to read. What wraps a function is not.
        wrappers = (FunctionType, Marked, staticmethod, classmethod, uses.CachedFunction)
        return is_a(found, wrappers) or type(found).__module__ == "functools"

    def _bound(self, found: Any, owner: Any) -> Any:
        """What `owner` gets from something in its class."""
        instance, kind = (None, owner) if is_a(owner, type) else (owner, type(owner))
        getter = in_class(type(found), "__get__")
        if getter is MISSING:
            return UNKNOWN if found is MISSING else found
        if is_a(found, staticmethod | classmethod):
            function = self.attribute(found, "__func__")
            if is_a(found, staticmethod) or not callable(function):
                return function
            self.watchlist.add_root(handle(kind), kind.__name__)
            return MethodType(function, kind)
        if is_a(found, FunctionType | Marked | uses.CachedFunction):
            is_own = instance is None and any(found is each for each in _definitions(owner))
            return found if is_own else MethodType(found, owner)
        if is_a(found, property | functools.cached_property):
            function = self.attribute(found, "fget" if is_a(found, property) else "func")
            return self.call(function, [UNKNOWN if instance is None else owner], {})
        if self.can_walk(getter, owner):
            return self.call(getter, [found, instance, kind], {})
        self.use(found, owner)
        return UNKNOWN

    def assign(self, owner: Any, name: str) -> None:
        """An assignment reads nothing, unless it runs a property's setter."""
        if owner is UNKNOWN:
            self.mention(name + uses.ASSIGNED)
        elif is_a(found := in_class(type(owner), name), property) and found.fset:
            self.call(found.fset, [owner], {})

    def item(self, container: Any, key: Any) -> Any:
        method = in_class(type(container), "__getitem__")
        if self.can_walk(method, container) and not is_a(container, SEALED):
            return self.call(self.attribute(container, "__getitem__"), [key], {})
        if not is_container(container) or not _is_key(key):
            self.use(container, key)
            return UNKNOWN
        step: Callable[[Any], Any] = operator.itemgetter(key)
        if is_a(container, dict):
            step = partial(_entry, key)
            if key.__hash__ and _entry(key, container) is MISSING:
                filler = "default_factory" if is_a(container, defaultdict) else "__missing__"
                uses.use_attribute(self, container, filler)
        route = self.watchlist.route_to(container)
        route = route.then(("item", repr(key)), f"{route.name}[{key!r}]", step) if route else None
        return self._step(container, route, partial(step, container))

    def contains(self, container: Any, key: Any) -> None:
        route = self.watchlist.route_to(container)
        if route and type(container) in (dict, set) and _is_key(key):
            step = operator.methodcaller("__contains__", key)
            route = route.then(("in", repr(key)), route.name, step)
            self._step(container, route, partial(step, container))
        else:
            self.compare(container, key)
            self.use(container, key)

    # Calls

    def call(self, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        first = args[0] if args else UNKNOWN
        if is_a(callee, MethodType):
            return self.call(callee.__func__, [callee.__self__, *args], kwargs)
        if type(callee) is partial:
            function, before, named = (self.attribute(callee, each) for each in _OF_A_PARTIAL)
            before = [self.item(before, number) for number in range(len(before))]
            named = {name: self.item(named, name) for name in named}
            return self.call(function, before + args, named | kwargs)
        if self.can_walk(callee, first):
            self.walk_later(callee, args, kwargs)
            return UNKNOWN
        if self.can_walk(in_class(type(callee), "__call__"), callee) and not is_a(callee, type):
            return self.call(self.attribute(callee, "__call__"), args, kwargs)
        if first is UNKNOWN or kwargs or not self._calls_for_a_part(callee, args):
            if any(callee is each for each in (print, str, repr, format)):
                self.show(*args)
            self.use(callee, *args, *kwargs.values())
        return UNKNOWN

    def _calls_for_a_part(self, callee: Any, args: list[Any]) -> bool:
        """Handle the built-in functions that read only a part of a value, if this is one."""
        first, *others = args
        owner = callee.__self__ if is_a(callee, BuiltinMethodType) else None
        if (callee is getattr or callee is hasattr) and others and type(others[0]) is str:
            self.use(self.attribute(first, others[0]), *others)
        elif callee is len and is_container(first) and is_data(first):
            route = self.watchlist.route_to(first)
            to_length = route.then(len, route.name, len) if route else None
            self._step(first, to_length, partial(len, first))
        elif type(owner) is dict and callee.__name__ == "get" and self.watchlist.route_to(owner):
            self.use(self.item(owner, first), *others)
        else:
            return callee is isinstance
        return True

    def is_users(self, kind: type) -> bool:
        return not is_library_class(kind) or self._is_users_module(kind.__module__)

    def _is_users_module(self, name: Any) -> bool:
        return not is_library(name) or name.partition(".")[0] in self.packages

    def can_walk(self, function: Any, owner: Any) -> bool:
        """Libraries are skipped, but for their collections, such as `os.environ`."""
        return is_a(function, FunctionType) and (
            self._is_users_module(function.__globals__.get("__name__"))
            or (is_a(owner, Mapping | Sequence | Set) and _is_method_of(function, owner))
            or function is os.getenv
        )

    def walk_later(self, function: FunctionType, args: list[Any], kwargs: dict[str, Any]) -> None:
        if self._walks[id(function)] >= _MAX_WALKS:
            self.use(*args, *kwargs.values())
            args, kwargs = [], {}
        key = (id(function), *map(id, args), *((name, id(each)) for name, each in kwargs.items()))
        if key not in self._walked:
            self._walked[key] = function, args, kwargs  # While these live, their ids are theirs.
            self._walks[id(function)] += 1
            self.to_do.append(partial(self._walk, function, args, kwargs))

    def _walk(self, function: FunctionType, args: list[Any], kwargs: dict[str, Any]) -> None:
        """A parameter that is not given is unknown: it may be its default, or anything."""
        code, route = self.attribute(function, "__code__"), self.watchlist.route_to(function)
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        given = dict(zip(names[: code.co_argcount], args, strict=False))
        given |= {name: value for name, value in kwargs.items() if name in names}
        self.use(*args[code.co_argcount :], *(v for k, v in kwargs.items() if k not in names))
        self.defaults(function)
        for number, name in enumerate(code.co_freevars):
            step = partial(_closed_over, number)
            cell = route.then(number, name, step) if route else None
            given[name] = self._step(function, cell, partial(step, function))
        if "super" in code.co_names:
            owner = args[0] if args else UNKNOWN
            self.inherit(owner, given.pop("__class__", UNKNOWN), code.co_names)
        Walk(self, code, function.__globals__, given).run()

    def defaults(self, function: FunctionType) -> None:
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self.use(self.attribute(function, name))

    def inherit(self, owner: Any, kind: Any, names: Sequence[str]) -> None:
        """Watch these names in every base class, since `super()` may reach any of them."""
        if owner is not UNKNOWN:
            kind = owner if is_a(owner, type) else type(owner)
        for base in filter(self.is_users, kind.__mro__ if is_a(kind, type) else ()):
            self.watchlist.add_root(handle(base), base.__name__)
            for name in base.__dict__.keys() & names:
                self._watch_definition(base, name)
                self.use(self._bound(base.__dict__[name], base if owner is UNKNOWN else owner))
        if is_container(owner):
            self.use(owner)

    # Uses

    def compare(self, left: Any, right: Any) -> None:
        """Note an `==`. It is followed only on demand, since a dataclass's reads every member."""
        objects = [each for each in (left, right) if not _is_settled(each)]
        if len(objects) == 2 or any(each is not UNKNOWN for each in objects):
            self.mention("__eq__", "__ne__", "__hash__")
        elif objects:
            self.mention(uses.EQUALS_A_CONSTANT)

    def compare_identities(self, *values: Any) -> None:
        """Equal containers pass each other's guards, but `is` tells them apart."""
        routes = [self.watchlist.route_to(each) for each in values if is_data(each)]
        if len(routes) == 2 and routes[0] and routes[1]:
            self.watchlist.watch_sharing(routes[0], routes[1], values[0] is values[1])

    def show(self, *values: Any) -> None:
        if not all(map(_is_settled, values)):
            self.mention("__str__", "__repr__", "__format__")

    def mention(self, *names: str) -> None:
        for name in names:
            if name not in self.mentioned:
                self.mentioned[name] = None
                self.to_do += [
                    partial(uses.use_attribute, self, each, name) for each in self.escaped
                ]

    def use(self, *values: Any) -> None:
        for value in values:
            if is_a(value, Struct):
                self.use(struct_type_of(value), *vars(value).values())
            elif value is not UNKNOWN and not _is_settled(value) and id(value) not in self._used:
                self._used[id(value)] = value
                self.to_do.append(partial(uses.follow, self, value))


def _is_settled(value: Any) -> bool:
    """Whether the guard that led to a value covers all of it."""
    return not is_a(value, StructType) and (is_a(value, SEALED) or is_constant(value))


def _is_key(key: Any) -> bool:
    return is_constant(key) or is_a(key, Enum)


def _definitions(kind: type) -> list[Any]:
    return [each for base in kind.__mro__ for each in base.__dict__.values()]


def _is_method_of(function: Any, owner: Any) -> bool:
    return any(function is each for each in _definitions(type(owner)))


# The steps of routes. They are run at each launch, and must hold on to nothing.


def _defined_as(name: str, owner: Any) -> Any:
    return definition(owner, name)[0]


def _function_of_method(name: str, owner: Any) -> Any:
    method = object.__getattribute__(owner, name)
    return method.__func__ if method.__self__ is owner else method


def _entry(key: Any, mapping: Any) -> Any:
    return dict.get(mapping, key, MISSING)  # Indexing a `defaultdict` would add to it.


def _closed_over(number: int, function: Any) -> Any:
    return function.__closure__[number].cell_contents


def _fails(read: Callable[[], Any]) -> bool:
    try:
        read()
    except Exception:
        return True
    return False
