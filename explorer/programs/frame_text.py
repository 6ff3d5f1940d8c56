"""A frame's launches, writes and swaps as a Python function, which the workbench can edit."""

from __future__ import annotations

import inspect
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from explorer.fields import Field, Leaf, elements, leaves_of
from explorer.kernels import Kernel, Translated
from explorer.language import MatrixType, StructType, run_text, value_type, worlds
from explorer.layouts import selectors_of
from explorer.programs.repeats import repeat_at_start
from explorer.programs.spelling import Speller, literal
from explorer.programs.taped_frames import Event, TapedFrame
from explorer.programs.trends import Trend, Trends, numbers_of, trends_of
from explorer.sandbox import Launched, Written

_LONGEST_LOOP = 4096  # In lines, that is looked for from each line on.
_HEADING = "# The launches, writes and swaps of the program's last frame, without its other Python."
_TWO_FRAMES = "# These are two frames, since the last two gave their kernels different things."
_TOO_FEW = "# It takes three frames to see which numbers grow, and which buffers take turns."
_PART_WAY = "# The program stopped in the middle of a frame, and its fields are as it left them."
_STANDS_STILL = "  # Python worked out another number for each frame. This is the last."
_PYTHON_CHANGED = "  # Python changed what this reads, which is not done here."


def functions_of(frame: TapedFrame, routes: Mapping[str, Any]) -> list[Callable[..., Any]]:
    """The function, and then each kernel that it calls which is no method."""
    speller = Speller(routes, frame.swapped)
    worlds.current().claim(speller.names)
    writer, lines = _Writer(speller, trends_of(frame)), [_HEADING]
    if frame.is_overtaken or frame.failure:
        lines.append(_PART_WAY)
    if not speller.ends_swapped and _take_turns(frame):
        lines += [_TWO_FRAMES, *writer.lines(frame.earlier[-1], with_swaps=False)]
    elif len(frame.earlier) < 2:
        lines.append(_TOO_FEW)
    lines += writer.lines(frame.events, with_swaps=True)
    lines = [*speller.declaration(), *_with_loops(lines)]
    name = speller.free_name("frame")
    run_text(f"def {name}():\n" + "".join(f"    {line}\n" for line in lines), speller.names)
    return [speller.names[name], *writer.kernels]


def _take_turns(frame: TapedFrame) -> bool:
    """Whether the frame before had the same kernels on other fields, as with `grids[n % 2]`."""
    events = frame.earlier[-1] if frame.earlier else ()
    before, now = [each for each in events if isinstance(each, Launched)], frame.launches
    is_alike = [each.kernel for each in before] == [each.kernel for each in now]
    return is_alike and [each.source for each in before] != [each.source for each in now]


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
    def __init__(self, speller: Speller, trends: Trends) -> None:
        self.speller, self.trends = speller, trends
        self._is_counting = any(each.step for row in trends.values() for each in row)
        # It counts the frames since the program stopped.
        self._count = f"{speller.spell(SimpleNamespace(frames=0), 'since')}.frames"
        self.kernels: list[Kernel] = []
        self._first_sources: dict[Hashable, Translated] = {}

    def lines(self, events: Sequence[Event], with_swaps: bool) -> list[str]:
        lines = [f"{self._count} += 1"] if self._is_counting else []
        read_outs = self._read_outs(events)
        for position, event in enumerate(events):
            lines += self.speller.swaps_before(position) if with_swaps else ()
            trends = self.trends.get(position) or [Trend(n, 0) for n in numbers_of(event)]
            note = _STANDS_STILL if any(each.step is None for each in trends) else ""
            if isinstance(event, Written):
                lines.append(self._write(event, trends) + note)
            elif event not in read_outs:
                lines.append(self._launch(event, trends) + note)
        return [*lines, *(self.speller.swaps_before(len(events)) if with_swaps else ())]

    def _read_outs(self, events: Sequence[Event]) -> set[Launched]:
        """The launches that only fill a new array for Python. Its size would go stale."""
        launches = [event for event in events if isinstance(event, Launched)]
        uses = Counter(id(array) for each in launches for _, array in each.call.arrays)

        def is_read_out(launch: Launched) -> bool:
            once = ((symbol, a) for symbol, a in launch.call.arrays if uses[id(a)] == 1)
            new = {symbol.name for symbol, array in once if not self.speller.is_lasting(array)}
            return bool(new and launch.writes) and new.issuperset(launch.writes)

        found = set(filter(is_read_out, launches))
        return found if len(found) < len(launches) else set()

    def _launch(self, event: Launched, trends: Sequence[Trend]) -> str:
        if not isinstance(event.source, Translated):
            return f"pass  # `{event.kernel}` is of a saved module, and is left out."
        kernel, call, spell = event.source.kernel, event.call, self.speller.spell
        assert isinstance(kernel, Kernel)
        numbers, arrays, given = iter(trends), iter(call.arrays), []
        for name, kind, type in kernel.parameters:
            if kind == "template":
                given.append(spell(call.fixed[name], name))
            elif kind == "array":
                given.append(spell(self.speller.holder_of(next(arrays)[1]), name))
            else:
                given.append(self._numbers(type, numbers))
        if kernel.is_method:
            text = f"{given[0]}.{kernel.name}({', '.join(given[1:])})"
        else:
            text = f"{self._kernel(kernel)}({', '.join(given)})"
        first = self._first_sources.setdefault((kernel, call.key, self.speller.state), event.source)
        return text if first is event.source else text + _PYTHON_CHANGED

    def _kernel(self, kernel: Kernel) -> str:
        if self.speller.names.setdefault(kernel.name, kernel) is not kernel:
            return self.speller.spell(kernel, kernel.name)
        self.kernels += [] if kernel in self.kernels else [kernel]
        return str(kernel.name)

    def _write(self, event: Written, trends: Sequence[Trend]) -> str:
        function, args = event.action.func, event.action.args
        name = function.__name__
        if function is inspect.unwrap(elements.write) and (field := self._field_of(args[0])):
            (leaf, index, _), route = args, self._route_of(field, args[0])
            within = "".join(selectors_of("x", leaf.of_shape, leaf.component)[1:])
            at = ", ".join(map(str, index)) or None
            return f"{route}[{at}]{within} = {self._number(leaf.dtype, trends[0])}"
        if function is inspect.unwrap(elements.write_all) and (part := self._part(args[0])):
            if args[1].ndim:
                return f"{part}.from_numpy({self.speller.spell(args[1], 'values')})"
            return f"{part}.fill({self._number(args[0].dtype, trends[0])})"
        if function is inspect.unwrap(elements.copy_values):
            if (source := self._part(args[0])) and (target := self._part(args[1])):
                return f"{target}.copy_from({source})"
        if name == "deactivate_all":
            return f"{self.speller.spell(args[0], 'node')}.deactivate_all()"
        return f"{self.speller.spell(event.action, name)}()  # A write by the program's Python."

    def _field_of(self, leaf: Leaf) -> Field | None:
        return next((each for each in self.speller.fields if leaf in leaves_of(each)), None)

    def _route_of(self, field: Field, leaf: Leaf) -> str:
        """The route to a field, and on to the member that has a component, if it is a struct's."""
        return self.speller.spell(field, "field") + leaf.field_name.removeprefix(field.name)

    def _part(self, leaf: Leaf) -> str:
        """One component as a field of its own, or nothing if no route leads to it."""
        if (field := self._field_of(leaf)) is None:
            return ""
        place = "".join(selectors_of("x", leaf.of_shape, leaf.component)[1:]).strip("[]")
        return self._route_of(field, leaf) + (f".get_scalar_field({place})" if place else "")

    def _number(self, type: Any, trend: Trend) -> str:
        """With no more digits than its type has."""
        last = trend.last
        text = literal(float(str(np.array(last, type.numpy))) if isinstance(last, float) else last)
        return f"{text} + {literal(trend.step)} * {self._count}" if trend.step else text

    def _numbers(self, type: Any, trends: Iterator[Trend]) -> str:
        """An argument that is passed by value, from the next of a call's numbers."""
        type = value_type(type)
        if isinstance(type, StructType):
            members = (f"{name!r}: {self._numbers(t, trends)}" for name, t in type.members.items())
            return f"{{{', '.join(members)}}}"
        if not isinstance(type, MatrixType):
            return self._number(type, next(trends))
        entries = [self._number(type.dtype, next(trends)) for _ in range(math.prod(type.shape))]
        return str(np.reshape(entries, type.shape).tolist()).replace("'", "")
