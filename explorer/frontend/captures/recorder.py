"""Records what a kernel takes from Python, so that a later change is noticed and not ignored.

The front end reports each read just before it makes it, so that what the read itself changes shows.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

from explorer.frontend.captures.guards import Guard, Handle, fingerprint, handle, is_a, is_constant
from explorer.frontend.captures.python_objects import (
    MISSING,
    SEALED,
    definition,
    is_container,
    is_fixed,
)
from explorer.frontend.captures.reader import Reader
from explorer.frontend.captures.watchlist import Route, Watchlist
from explorer.language import NUMBERS, FieldBase, StructType

_CONTENTS = operator.attrgetter("cell_contents")


class Captures:
    """The reads of one compile."""

    def __init__(self, packages: set[str] | None = None) -> None:
        self._reader = Reader(Watchlist(), packages or set())
        self._reads: list[Callable[[Reader], Any]] = []

    def _note(self, read: Callable[[Reader], Any]) -> None:
        self._reads.append(read)
        read(self._reader)
        self._reader.catch_up()

    def entering(self, function: FunctionType) -> None:
        """Note a kernel or a `func` that is about to be compiled."""
        package = str(function.__globals__.get("__name__")).partition(".")[0]
        if package != "explorer":
            self._reader.packages.add(package)
        if not is_constant(function.__defaults__):
            self._note(lambda reader: reader.watchlist.add_root(handle(function), "a default"))
            self._note(lambda reader: reader.defaults(function))

    def template(self, name: str, value: Any) -> None:
        """Note a template argument. What its fingerprint leaves out needs guards."""
        anchors: list[Handle] = []
        fingerprint(value, anchors)
        self._note(lambda reader: reader.watchlist.add_roots(anchors, name))

    def global_name(self, namespace: dict[str, Any], name: str) -> Any:
        self._note(lambda reader: reader.global_name(namespace, name))
        return namespace.get(name, MISSING)

    def closed_over(self, cell: CellType, name: str) -> Any:
        try:
            value = cell.cell_contents
        except ValueError:
            return MISSING
        if not is_fixed(value):
            route = Route(id(cell), name, MethodType(_CONTENTS, cell))
            self._note(lambda reader: reader.watchlist.watch(route, route.read()))
        return value

    def attribute(self, owner: Any, name: str) -> Any:
        """Read an attribute."""
        if is_a(owner, StructType):
            self._note(lambda reader: reader.use(owner))
        if is_a(owner, SEALED) or is_fixed(owner):
            return getattr(owner, name)
        if is_a(owner, super):
            value, instance = getattr(owner, name), owner.__self__
            if not is_a(value, MethodType):
                self._note(lambda reader: reader.inherit(instance, None, [name]))
            return value
        route = self._reader.watchlist.route_to(owner)
        if route and is_a(definition(owner, name)[0], property):
            return self._property(owner, route, name)
        return self._part(
            lambda reader: reader.attribute(owner, name), partial(getattr, owner, name)
        )

    def _part(self, step: Callable[[Reader], Any], read: Callable[[], Any]) -> Any:
        self._note(step)
        value = read()
        if is_container(value):
            # Each read of a slice makes a new object, and the kernel goes on with this one.
            self._note(lambda reader: reader.watchlist.add_alias(value, step(reader)))
        return value

    def _property(self, owner: Any, route: Route, name: str) -> Any:
        """A property such as `self.buffers[self.frame % 2]` changes less often than what it reads.

        So if it gives a number or a field, a change to what it reads only makes us ask it again.
        """
        inner = Captures(self._reader.packages)
        inner._note(lambda reader: reader.watchlist.add_route(route, owner))
        inner._note(lambda reader: reader.attribute(owner, name))
        value = getattr(owner, name)
        if is_a(value, (FieldBase, *NUMBERS)):
            step = partial(_ask_if_changed, *inner.finish(), handle(value), name)
            asked = route.then((name, "result"), name, step)
            self._note(lambda reader: reader.watchlist.watch(asked, value))
        else:
            self._part(lambda reader: reader.attribute(owner, name), lambda: value)
            # These were made before the property ran, so they show what it has changed.
            self._reader.watchlist.guards |= inner._reader.watchlist.guards
        return value

    def item(self, container: Any, key: Any) -> Any:
        """Read an item."""
        if is_a(container, SEALED):
            return container[key]
        return self._part(lambda reader: reader.item(container, key), lambda: container[key])

    def call(self, callee: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
        self._note(lambda reader: reader.call(callee, args, kwargs))

    def compare(self, left: Any, right: Any) -> None:
        self._note(lambda reader: reader.compare(left, right))

    def show(self, *values: Any) -> None:
        self._note(lambda reader: reader.show(*values))

    def use(self, value: Any) -> None:
        if not is_a(value, SEALED):
            self._note(lambda reader: reader.use(value))

    def finish(self) -> tuple[tuple[Guard, ...], tuple[Handle, ...]]:
        """The guards, and the objects whose death ends their validity.

        If the user's Python changed something during the compile, the reads are gone through again.
        What it filled in, such as a cache, is then watched as it is now. What it overwrote, such
        as a counter, is not watched, or two kernels that share it would recompile each other.
        """
        reader = self._reader
        changed = reader.watchlist.changed()
        if changed and (reader.has_walked or all(changed.values())):
            overwritten = {key for key, was_empty in changed.items() if not was_empty}
            reader = Reader(Watchlist(overwritten), reader.packages)
            for read in self._reads:
                read(reader)
                reader.catch_up()
        for cache in reader.caches:
            step = partial(_is_not_cleared, cache.cache_info())
            route = Route(id(cache), "a cache", handle(cache)).then("kept", "a cache", step)
            reader.watchlist.watch(route, True)
        return tuple(reader.watchlist.needed_guards()), tuple(reader.watchlist.anchors)


def _ask_if_changed(
    guards: tuple[Guard, ...], anchors: tuple[Handle, ...], result: Handle, name: str, owner: Any
) -> Any:
    value = result()
    is_whole = value is not None and all(anchor() is not None for anchor in anchors)
    if is_whole and all(guard.holds() for guard in guards):
        return value
    return getattr(owner, name)


def _is_not_cleared(before: Any, cache: Any) -> bool:
    now = cache.cache_info()
    return bool(now.hits >= before.hits and now.misses >= before.misses)
