"""The guards of one compile, and the route by which each captured value can be found again.

A route starts at a global name or a weak reference, so guards keep nothing alive. A value that has
no route was made during the compile, and needs no guard.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Collection, Hashable
from functools import partial
from typing import Any, NamedTuple

from explorer.frontend.captures.guards import (
    Guard,
    Handle,
    Summarise,
    fingerprint,
    handle,
    is_a,
    is_constant,
)
from explorer.frontend.captures.python_objects import MISSING, contents, is_data
from explorer.language import Grid, Struct


class Route(NamedTuple):
    """How a value is read. `key` is equal for equal routes, and `name` is for the user."""

    key: Hashable
    name: str
    read: Handle

    def then(self, key: Hashable, name: str, step: Callable[[Any], Any]) -> Route:
        read = self.read
        return Route((self.key, key), name, lambda: step(read()))

    def attribute(self, name: str) -> Route:
        if isinstance(self.read, weakref.ref):
            # The commonest guard of all runs no Python code.
            return Route((self.key, name), name, partial(getattr, weakref.proxy(self.read()), name))
        return self.then(name, name, lambda owner: getattr(owner, name))


class Watchlist:
    """The guards made so far. `ignored` has the keys of routes that are to get none."""

    def __init__(self, ignored: Collection[Hashable] = ()) -> None:
        self.ignored = ignored
        self.guards: dict[Hashable, Guard] = {}
        self.anchors: list[Handle] = []  # The guards hold ids, and are void once one of these dies.
        self._routes: dict[int, tuple[Any, Route]] = {}

    def route_to(self, value: Any) -> Route | None:
        return self._routes.get(id(value), (None, None))[1]

    def add_root(self, held: Handle, name: str) -> None:
        """Note an object that outlives the compile, so that what is read of it is watched."""
        value = held()
        self._routes.setdefault(id(value), (value, Route(id(value), name, held)))

    def add_roots(self, anchors: list[Handle], name: str) -> None:
        for anchor in anchors:
            self.add_root(anchor, name)

    def add_route(self, route: Route, value: Any) -> None:
        """Note where a container is. What is read of it is watched along its first route."""
        first = self._routes.setdefault(id(value), (value, route))[1]
        if first.key != route.key:
            self.watch_sharing(route, first, True)

    def watch_sharing(self, route: Route, other: Route, is_shared: bool) -> None:
        """Watch whether two routes lead to one object."""
        key = ("is", other.key)
        self.watch(route.then(key, route.name, lambda found: found is other.read()), is_shared)

    def add_alias(self, alias: Any, value: Any) -> None:
        """Note another result of the read that gave `value`."""
        if route := self.route_to(value):
            self._routes.setdefault(id(alias), (alias, route))

    def watch(self, route: Route, value: Any) -> None:
        """Guard a number, a field or an object. Of a container, guard only its type so far."""
        if route.key in self.ignored:
            return
        if is_data(value) and not is_constant(value):
            self.add_route(route, value)
            read, value = route.read, type(value)
            route = route._replace(read=lambda: type(read()))
        # A vector or a struct can change while it stays the same object.
        expected = object if is_a(value, Grid | Struct) else handle(value)
        self._add(route, value, expected, fingerprint)

    def watch_contents(self, route: Route, container: Any) -> None:
        route = route._replace(key=(route.key, "contents"))
        if route.key not in self.ignored:
            self._add(route, container, object, contents)

    def _add(self, route: Route, value: Any, expected: Handle, summarise: Summarise) -> None:
        if route.key in self.guards:
            return
        anchors: list[Handle] = []
        try:
            summary = summarise(value, anchors)
        except Exception:
            return  # What cannot be read, such as a closed buffer, is not in the kernel either.
        self.guards[route.key] = Guard(route.read, expected, route.name, summary, summarise)
        self.anchors += anchors
        self.add_roots(anchors, route.name)

    def needed_guards(self) -> list[Guard]:
        """A guard of a container's contents covers its type too."""
        return [each for key, each in self.guards.items() if (key, "contents") not in self.guards]

    def changed(self) -> dict[Hashable, bool]:
        """The key of each guard that fails now, and whether its place was empty at first."""
        return {key: _was_empty(each) for key, each in self.guards.items() if not each.holds()}


def _was_empty(guard: Guard) -> bool:
    """A `cached_property` that has not been read counts as empty too."""
    return guard.fingerprint in (None, id(MISSING)) or hasattr(type(guard.expected()), "__get__")
