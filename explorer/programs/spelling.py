"""How the text of a frame refers to the program's objects, as its buffers are swapped."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from explorer.fields import Field, Ndarray
from explorer.frontend.captures import is_a
from explorer.programs.swaps import Swapped


def literal(value: Any) -> str:
    is_special = isinstance(value, float) and not math.isfinite(value)
    return f'float("{value}")' if is_special else repr(value)


class Speller:
    """`names` become the text's globals. `routes` are the program's as it ended."""

    def __init__(self, routes: Mapping[str, Any], swaps: Swapped | None) -> None:
        self.names: dict[str, Any] = {"__name__": "__main__"}
        self.fields = [each for each in routes.values() if is_a(each, Field)]
        self._roots = {**routes, **(swaps.roots if swaps else {})}
        self._spelled = {id(value): route for route, value in routes.items() if ": " not in route}
        followed, changes = (swaps.routes, swaps.changes) if swaps else ([], [(0, ())])
        first, last = changes[0][1], changes[-1][1]
        self._lasting = first if swaps else tuple(routes.values())
        # A route that is given a new array is not swapped: it must only ever hold old buffers.
        old = set(map(id, first))
        swapped = [
            n
            for n in range(len(first))
            if any(held[n] is not first[n] for _, held in changes)
            and all(id(held[n]) in old for _, held in changes)
        ]
        self.ends_swapped = any(last[n] is not first[n] for n in swapped)
        self._targets = [self._target(followed[n], last[n]) for n in swapped]
        self._changes = {at: [held[n] for n in swapped] for at, held in changes}
        self._held = [first[n] for n in swapped]

    def free_name(self, stem: str) -> str:
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in self.names and name not in self._roots)

    def _target(self, route: str, value: Any) -> str:
        """What to assign to. A variable gets a new name, since a field may have its old one."""
        if not route.isidentifier():
            return self._rooted(route)
        name = self.free_name(f"{route}_now")
        self.names[name] = value
        return name

    def _rooted(self, route: str) -> str:
        """A route whose first name is among the `names`. It cannot be `self` there."""
        root = re.split(r"\W", route)[0]
        value = self._roots[root]
        known = (name for name, each in self.names.items() if each is value)
        name = next(known, root)
        if name == "self" or self.names.get(name, value) is not value:
            name = self.free_name(type(value).__name__.lower())
        self.names[name] = value
        return name + route.removeprefix(root)

    def declaration(self) -> list[str]:
        variables = [each for each in self._targets if each.isidentifier()]
        return [f"global {', '.join(variables)}"] if variables else []

    @property
    def state(self) -> tuple[int, ...]:
        """Which buffers the swapped routes hold at this point of the text."""
        return tuple(map(id, self._held))

    def swaps_before(self, position: int) -> list[str]:
        """The assignment, if there was one, before the event at this position."""
        held = self._changes.get(position, self._held)
        moved = [n for n, value in enumerate(held) if value is not self._held[n]]
        sources = ", ".join(self.spell(held[n], "buffer") for n in moved)
        self._held = held
        return [f"{', '.join(self._targets[n] for n in moved)} = {sources}"] if moved else []

    def spell(self, value: Any, hint: str) -> str:
        """A route to a value or, if there is none, a new variable that holds it."""
        if type(value) in (bool, int, float, str, type(None)):
            return literal(value)
        if id(value) in self.state:
            return self._targets[self.state.index(id(value))]
        route = self._spelled.get(id(value))
        if route and re.split(r"\W", route)[0] in self._roots:
            return self._rooted(route)
        name = next((name for name, each in self.names.items() if each is value), None)
        name = name or self.free_name(type(value).__name__.lower() if hint == "self" else hint)
        self.names[name] = value
        return name

    def holder_of(self, array: Any) -> Any:
        """The program's own array that a launch was given the memory of, or else that memory."""
        arrays = (each for each in self._lasting if is_a(each, (np.ndarray, Ndarray)))
        same = (e for e in arrays if np.asarray(e).__array_interface__ == array.__array_interface__)
        return next(same, array)

    def is_lasting(self, array: Any) -> bool:
        """Whether the program had an array before this frame."""
        holder = self.holder_of(array)
        return any(each is holder for each in self._lasting)
