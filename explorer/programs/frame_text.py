"""A frame's launches written out as a Python function, which the workbench can show and edit."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from explorer.fields import Ndarray
from explorer.frontend.captures import is_a
from explorer.kernels import Kernel, Translated
from explorer.language import MatrixType, StructType, run_text, value_type
from explorer.programs.repeats import repeat_at_start
from explorer.programs.taped_frames import Event
from explorer.sandbox import Launched, Written

_LONGEST_LOOP = 4096  # In lines, that is looked for from each line on.
_PYTHON_CHANGED = "  # Python changed what this reads, which is not done here."


def functions_of(events: Sequence[Event], routes: Mapping[str, Any]) -> list[Callable[..., Any]]:
    """The function, and then each kernel that it calls which is no method."""
    writer = _Writer(routes)
    lines = [writer.line(event) for event in _less_read_outs(events, writer) or events]
    name = writer.free_name("frame")
    body = "".join(f"    {line}\n" for line in _with_loops(lines))
    run_text(f"def {name}():\n{body}", writer.names)
    return [writer.names[name], *writer.kernels]


def _less_read_outs(events: Sequence[Event], writer: _Writer) -> list[Event]:
    """Less the launches that only fill a temporary array for Python, whose size would go stale."""
    launches = [event for event in events if isinstance(event, Launched)]
    uses = Counter(id(array) for each in launches for _, array in each.call.arrays)

    def is_read_out(event: Event) -> bool:
        if not isinstance(event, Launched) or not event.writes:
            return False
        arrays = event.call.arrays
        lost = {
            s.name for s, array in arrays if uses[id(array)] == 1 and not writer.holders_of(array)
        }
        return lost.issuperset(event.writes)

    return [event for event in events if not is_read_out(event)]


def _with_loops(lines: list[str]) -> Iterator[str]:
    position = 0
    while position < len(lines):
        ahead = lines[position : position + _LONGEST_LOOP]
        run = repeat_at_start(ahead) if ahead[0] in ahead[1:] else None
        if run is None:
            yield lines[position]
            position += 1
        else:
            yield f"for _ in range({run.times}):"
            yield from (f"    {line}" for line in _with_loops(ahead[: run.length]))
            position += run.covered


class _Writer:
    def __init__(self, routes: Mapping[str, Any]) -> None:
        self.names: dict[str, Any] = {"__name__": "__main__"}  # The text's globals.
        self.kernels: list[Kernel] = []
        self._routes = routes
        self._spelled = {id(value): route for route, value in routes.items() if ": " not in route}
        self._first_sources: dict[Hashable, Translated] = {}

    def free_name(self, stem: str) -> str:
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in self.names and name not in self._routes)

    def line(self, event: Event) -> str:
        if isinstance(event, Written):
            return self._write(event)
        if not isinstance(event.source, Translated):
            return f"pass  # `{event.kernel}` is of a saved module, and is left out."
        kernel, call = event.source.kernel, event.call
        assert isinstance(kernel, Kernel)
        numbers, arrays, given = iter(call.numbers), iter(call.arrays), []
        for name, kind, type in kernel.parameters:
            if kind == "template":
                given.append(self._value(call.fixed[name], name))
            elif kind == "array":
                _, array = next(arrays)
                given.append(self._value([*self.holders_of(array), array][0], name))
            else:
                given.append(_numbers(type, numbers))
        if kernel.is_method:
            text = f"{given[0]}.{kernel.name}({', '.join(given[1:])})"
        else:
            text = f"{self._kernel(kernel)}({', '.join(given)})"
        first = self._first_sources.setdefault((kernel, call.key), event.source)
        return text if first is event.source else text + _PYTHON_CHANGED

    def _write(self, event: Written) -> str:
        target = getattr(next(iter(event.action.args), None), "name", "array")
        name = self.free_name("write_to_" + re.sub(r"\W", "_", target))
        self.names[name] = event.action
        return f"{name}()  # As the program's Python did."

    def _kernel(self, kernel: Kernel) -> str:
        if self.names.setdefault(kernel.name, kernel) is not kernel:
            return self._value(kernel, kernel.name)
        self.kernels += [] if kernel in self.kernels else [kernel]
        return str(kernel.name)

    def holders_of(self, array: Any) -> list[Any]:
        """The program's own arrays that a launch was given the memory of."""
        known = (each for each in self._routes.values() if is_a(each, (np.ndarray, Ndarray)))
        same = (e for e in known if np.asarray(e).__array_interface__ == array.__array_interface__)
        return list(same)

    def _value(self, value: Any, hint: str) -> str:
        """A route to a value or, if there is none, a new variable that holds it."""
        if type(value) in (bool, int, float, str, type(None)):
            return _literal(value)
        route = self._spelled.get(id(value), "self")
        root = re.split(r"\W", route)[0]
        if (
            root == "self"
            or self.names.setdefault(root, self._routes[root]) is not self._routes[root]
        ):
            stem = type(value).__name__.lower() if hint == "self" else hint
            route = self._spelled[id(value)] = self.free_name(stem)
            self.names[route] = value
            self._routes = {**self._routes, route: value}
        return route


def _literal(value: Any) -> str:
    is_special = isinstance(value, float) and not math.isfinite(value)
    return f'float("{value}")' if is_special else repr(value)


def _scalar(type: Any, value: int | float) -> str:
    """A number with no more digits than its type has."""
    return _literal(float(str(np.array(value, type.numpy))) if isinstance(value, float) else value)


def _numbers(type: Any, numbers: Iterator[int | float]) -> str:
    """An argument that is passed by value, from the next of a call's numbers."""
    type = value_type(type)
    if isinstance(type, StructType):
        members = (f"{name!r}: {_numbers(each, numbers)}" for name, each in type.members.items())
        return f"{{{', '.join(members)}}}"
    if not isinstance(type, MatrixType):
        return _scalar(type, next(numbers))
    entries = [_scalar(type.dtype, next(numbers)) for _ in range(math.prod(type.shape))]
    return str(np.reshape(entries, type.shape).tolist()).replace("'", "")
