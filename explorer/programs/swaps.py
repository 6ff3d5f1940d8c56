"""Notices when a program swaps its buffers, so that a frame can be written out with its swaps."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

import numpy as np

from explorer.fields import Field, Ndarray
from explorer.frontend.captures import is_a
from explorer.programs.variables import reached_from, running_frames, variables_in

BUFFERS = (Field, Ndarray, np.ndarray)
Held = tuple[Any, ...]  # What each route leads to.


class Swapped(NamedTuple):
    """`changes` has what the `routes` hold from some position among a frame's events on."""

    roots: dict[str, Any]
    routes: list[str]
    changes: list[tuple[int, Held]]


class Swaps:
    """Follows each of the `routes` that leads to a buffer now, from the start of a tape."""

    def __init__(self) -> None:
        # An outer function's variable hides an inner one's: the main loop outlasts what it calls.
        self._frames = running_frames()[::-1]
        self.roots = scope = self._scope()
        self.routes: list[str] = []
        for route, value in reached_from(scope.items(), every=BUFFERS).items():
            with contextlib.suppress(Exception):  # Some routes are not expressions.
                if is_a(value, BUFFERS) and eval(route, {}, scope) is value:
                    self.routes.append(route)
        self._reading = compile(f"({''.join(f'{r}, ' for r in self.routes)})", "<routes>", "eval")
        self.changes: list[tuple[int, Held]] = [(0, eval(self._reading, {}, scope))]

    def _scope(self) -> dict[str, Any]:
        return dict(variables_in(self._frames))

    def look(self, position: int) -> None:
        try:
            held = eval(self._reading, {}, self._scope())
        except Exception:  # A route has gone, as when a list has been emptied.
            return
        if any(now is not then for now, then in zip(held, self.changes[-1][1], strict=True)):
            self.changes.append((position, held))

    def between(self, start: int, end: int) -> Swapped:
        """The swaps of a frame, up to those that follow its last event."""
        first = next(held for at, held in reversed(self.changes) if at <= start)
        later = [(at - start, held) for at, held in self.changes if start < at <= end]
        return Swapped(self.roots, self.routes, [(0, first), *later])
