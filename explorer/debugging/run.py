"""`Run`: a debugged call, as the user sees it and moves it."""

from __future__ import annotations

import contextlib
import operator
import struct
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

from explorer.debugging.goals import Goal, Line, LineStart, line_starts, lines_of, loop_paths
from explorer.debugging.origins import Origin
from explorer.debugging.touches import Touch, recent_touches
from explorer.debugging.travel import Traveller
from explorer.debugging.variables import Call, Inspector, Lanes, in_scope, stacks_of
from explorer.display import Displayable, widget_of
from explorer.errors import ArgumentError, ExplorerError, did_you_mean
from explorer.interpreter import Interpreter, Variable
from explorer.ir import Op, Value, ops, print_lines, value_names, walk
from explorer.kernels.arguments import result_from, word_format
from explorer.runtime.memory import Array

# A line's number or, if that could be in two functions, a function's name and the number.
Where = int | tuple[str, int]
_STRIDES = ("op", "line", "over", "out", "iteration")
_TOUCHES, _OPS_SEARCHED_FOR_TOUCHES = 8, 1_000


class Run(Displayable):
    """One call of a kernel, on copies of its data. It stands just before an op.

    `step`, `back`, `run` and `run_back` move it, and give it back so that a notebook shows it. Add
    line numbers to `breakpoints`, or those of the stage's text to `ir_breakpoints`.
    """

    def __init__(self, origin: Origin, stage: str) -> None:
        self.compilation = origin.compilation
        self.stage = origin.compilation.stage(stage)
        self.breakpoints: set[Where] = set()
        self.ir_breakpoints: set[int] = set()
        self.watchers: weakref.WeakSet[Any] = weakref.WeakSet()  # Each has `run_has_moved()`.
        self._origin = origin
        self._traveller = Traveller(origin, self.stage.program)
        self._lock = threading.RLock()  # A widget moves it on a thread of its own.

    def at_stage(self, stage: str) -> Run:
        """The same call from its start, in the IR as another pass left it."""
        other = Run(self._origin, stage)
        other.breakpoints = set(self.breakpoints)
        return other

    @property
    def _machine(self) -> Interpreter:
        return self._traveller.machine

    # Where it is

    @property
    def done(self) -> bool:
        """Whether the kernel has returned, or has failed."""
        return self._traveller.is_over

    @property
    def error(self) -> ExplorerError | None:
        """What the kernel failed with. The run then stands at the op that failed."""
        return self._traveller.error

    @property
    def op(self) -> Op | None:
        """The op that runs next, unless the kernel has returned."""
        return self._machine.op

    @property
    def line(self) -> int | None:
        """The number of the source line that the next op came from."""
        return self.op.span.user_chain()[0].line if self.op and self.op.span else None

    @property
    def clock(self) -> int:
        """How many ops have been executed."""
        return self._machine.clock

    @property
    def counts(self) -> Counter[str]:
        """How many times each op has been executed, by its name, the commonest first."""
        return Counter(dict((+self._machine.counts).most_common()))

    @property
    def iteration(self) -> tuple[Any, ...] | None:
        """The indices of the kernel's open loops, outermost first, if this stage has them all."""
        *_, stack = stacks_of(self._machine)
        indices = self._inspector.indices(stack)
        known = [each[1] for each in indices if each]
        return sum(known, ()) if len(known) == len(indices) else None

    # What there is to see

    @cached_property
    def _inspector(self) -> Inspector:
        first, target = self.compilation.plan
        return Inspector(first, self.stage.program, target)

    def calls(self) -> Iterator[Call]:
        """The kernel and funcs that are running, innermost first, each with its variables."""
        return self._inspector.calls(self._machine)

    @property
    def variables(self) -> dict[str, Any]:
        """The variables of the innermost function, less any that this stage no longer has."""
        return next((call.variables for call in self.calls()), {})

    @cached_property
    def names(self) -> dict[Value, str]:
        """What the stage's text calls each value."""
        return value_names(self.stage.program)

    def ssa(self) -> dict[Value, Any]:
        """The SSA values that are in scope, in order. A slot gives a list of what it holds."""
        known, found = self._machine.frame.values, {}
        for value, _, _ in in_scope(next(stacks_of(self._machine))):
            number = known[value]
            if isinstance(number, Variable):
                number = [number[component] for component in range(number.local.size)]
            found[value] = Lanes(number) if isinstance(number, tuple) else number
        return found

    @property
    def values(self) -> dict[str, Any]:
        """The SSA values that are in scope, by their names in the stage's text, such as "%3"."""
        return {self.names[value]: number for value, number in self.ssa().items()}

    @property
    def touches(self) -> list[Touch]:
        """The scalars that the last few accesses touched, and then any that the next op will."""
        with self._lock, self._traveller.interruptible():
            return recent_touches(self._machine, _OPS_SEARCHED_FOR_TOUCHES, _TOUCHES)

    @property
    def fields(self) -> Mapping[str, Array]:
        """The values that the fields and arrays have here, as NumPy arrays, by name."""
        return _Fields(self._machine)

    @property
    def printed(self) -> str:
        """What the kernel has printed so far."""
        return "".join(self._machine.printed)

    @property
    def result(self) -> Any:
        """What the kernel has returned. Until it has, this is None."""
        numbers, types = self._machine.results, [v.type for v in self.stage.program.kernel.body.yields]
        if not numbers:
            return None
        words = struct.pack("=" + word_format(types), *numbers)
        return result_from(words, types, self._origin.declared)

    # Moving

    @contextlib.contextmanager
    def _moving(self) -> Iterator[Traveller]:
        try:
            with self._lock, self._traveller.interruptible():
                yield self._traveller
        except (ExplorerError, KeyboardInterrupt) as error:
            error.__traceback__ = None
            raise
        finally:
            for watcher in list(self.watchers):
                watcher.run_has_moved()

    def step(self, count: int = 1, by: str = "op") -> Self:
        """Go forwards `by` an "op", a "line" (into funcs), a line "over" its funcs, "out" of a
        func, or an "iteration" of the innermost loop."""
        count = _checked_count(count, by)
        with self._moving() as traveller:
            if by == "op":
                traveller.advance(count)
            while by != "op" and count and self._stride(by, traveller.forwards):
                count -= 1
        return self

    def back(self, count: int = 1, by: str = "op") -> Self:
        """Go backwards, in the same ways as `step`. Fields get their old values again."""
        count = _checked_count(count, by)
        with self._moving() as traveller:
            if by == "op" and count:
                # To have tried the op that failed was a step too.
                traveller.seek(max(self.clock - count + (self.error is not None), 0))
            while by != "op" and count and self._stride(by, traveller.backwards):
                count -= 1
        return self

    def seek(self, clock: int) -> Self:
        """Go to where so many ops have been executed. Zero is the start."""
        with self._moving() as traveller:
            traveller.seek(_checked_count(clock, "op"))
        return self

    def run(self, *, line: Where | None = None, iteration: int | Iterable[int] | None = None) -> Self:
        """Go on to the next breakpoint or the end; or else to a `line`, an `iteration` or both.

        An iteration is the indices of the loops around it, and may be earlier than this one.
        """
        goal = self._breaks() if line is None else self._goal_at(self._line_named(line))
        with self._moving() as traveller:
            if iteration is not None:
                self._go_to_iteration(_checked_index(iteration), line)
            if iteration is None or (line is not None and not goal.is_met(self._machine)):
                traveller.forwards(goal)
        return self

    def run_back(self, *, line: Where | None = None) -> Self:
        """Go back to the last breakpoint or the start, or else to when a `line` was last begun."""
        goal = self._breaks() if line is None else self._goal_at(self._line_named(line))
        with self._moving() as traveller:
            traveller.backwards(goal)
        return self

    # Goals

    @cached_property
    def _starts(self) -> list[LineStart]:
        return line_starts(self.stage.program)

    @cached_property
    def lines(self) -> frozenset[Line]:
        """The source lines that this stage can stop at."""
        return frozenset(line for each in self._starts for line in each.lines[each.first_new :])

    def _lines_called(self, where: Where) -> list[Line]:
        """The kernel's own line comes first."""
        name, number = where if isinstance(where, tuple) and len(where) == 2 else (None, where)
        return [
            (source, number)
            for source in self.compilation.sources
            if name in (None, source.function) and isinstance(number, int)
            if 0 <= number - source.first_line < len(source.lines)
        ]

    def _line_named(self, where: Where) -> Line:
        line = next(iter(self._lines_called(where)), None)
        if line not in self.lines:
            numbers = sorted({n for source, n in self.lines if line is None or source == line[0]})
            raise ArgumentError(
                f"line {where!r} has no op of its own in the stage `{self.stage.name}`",
                help=f"these lines have: {', '.join(map(str, numbers))}",
            )
        assert line
        return line

    def marked_lines(self) -> set[Line]:
        """The lines that have breakpoints."""
        return {line for where in self.breakpoints for line in self._lines_called(where)[:1]}

    def _goal_at(self, *lines: Line) -> Goal:
        starts = (s for s in self._starts if not set(lines).isdisjoint(s.lines[s.first_new :]))
        return Goal(frozenset(id(start.op) for start in starts))

    def _breaks(self) -> Goal:
        for where in self.breakpoints:
            if not self._lines_called(where):
                self._line_named(where)  # It says what is wrong.
        text = print_lines(self.stage.program) if self.ir_breakpoints else []
        marked = [row.op for n, row in enumerate(text, 1) if n in self.ir_breakpoints and row.op]
        return Goal(self._goal_at(*self.marked_lines()).stops | set(map(id, marked)))

    def _stride(self, by: str, move: Callable[[Goal], bool]) -> bool:
        frame = self._machine.frame
        if by == "iteration":
            loops = [f.owner for f in frame.chain() if f.owner and f.owner.kind in ops.LOOPS]
            every = [path[-1] for path in loop_paths(self.stage.program.kernel.body)]
            # A loop may have been split in several. Outside any loop, the next one will do.
            alike = [op for op in every if not loops or op.attr.number == loops[0].attr.number]
            firsts = [first for op in [*alike, *loops[:1]] for first in op.regions[-1].ops[:1]]
            inner = [op for op in firsts if op not in alike]
            return move(Goal(frozenset(map(id, inner))))
        # Funcs are inlined and real ones are called, so a depth is made of two numbers.
        depth = frame.calls, len(lines_of(self.op.span)) if self.op else 1
        goal = Goal(frozenset(id(start.op) for start in self._starts))
        if by != "line" and frame.calls == 0:
            inside = set(map(id, walk(self.stage.program.kernel.body)))
            deepest = depth[1] - (by == "out")
            starts = (s for s in self._starts if id(s.op) in inside)
            # A line is begun by its first op, even if that is in a func which it calls.
            wanted = (s for s in starts if _is_shallow(s, deepest, by))
            return move(Goal(frozenset(id(start.op) for start in wanted)))
        while move(goal):
            here = self._machine.frame.calls, len(lines_of(self.op.span if self.op else None))
            if by == "line" or here < depth or (by == "over" and here == depth):
                return True
        return False

    def _go_to_iteration(self, index: tuple[int, ...], line: Where | None) -> None:
        program, loops = self.stage.program, self._inspector.loops
        wanted = self._line_named(line) if line is not None else None
        open_loops = [f.owner for f in self._machine.frame.chain() if f.owner]
        number = next((op.attr.number for op in open_loops[::-1] if op.kind in ops.LOOPS), None)

        def is_meant(loop: Op) -> bool:
            if wanted:
                return any(wanted in lines_of(op.span) for op in (loop, *walk(*loop.regions)))
            return bool(loop.attr.number == number)

        goals = loops.goal(program, index, is_meant), loops.goal(program, index, lambda _: True)
        if not any(goal.stops and self._traveller.first_time(goal) for goal in goals):
            shown = index if len(index) != 1 else index[0]
            raise ArgumentError(
                f"`{self.compilation.name}` has no iteration {shown} at this stage",
                help="give an index for each loop around it, outermost first. Once it is lowered, "
                "a loop over a bitmasked or dynamic node has no index to look for",
            )

    # Showing

    def _ipython_display_(self) -> None:
        widget_of(self)._ipython_display_()

    def _display_(self) -> Any:
        """What marimo shows."""
        return widget_of(self)


def _is_shallow(start: LineStart, deepest: int, by: str) -> bool:
    if by == "out":
        return len(start.lines) <= deepest
    return start.first_new < min(deepest, len(start.lines)) or len(start.lines) < deepest


def _checked_count(count: Any, by: str) -> int:
    if by not in _STRIDES:
        help = did_you_mean(str(by), _STRIDES) or f"the ways are {', '.join(_STRIDES)}"
        raise ArgumentError(f"a run cannot move by `{by}`", help=help)
    if not hasattr(count, "__index__") or count < 0:
        help = f'to move by something else, write `by="{count}"`' if count in _STRIDES else None
        raise ArgumentError(f"a count is a whole number from 0 up, not {count!r}", help=help)
    return operator.index(count)


def _checked_index(iteration: Any) -> tuple[int, ...]:
    try:
        entries = iteration if isinstance(iteration, Iterable) else [iteration]
        index = tuple(map(operator.index, entries))
    except TypeError:
        index = ()
    if not index or max(map(abs, index)) > 1 << 31:
        raise ArgumentError(f"an iteration is one or more 32-bit integers, not {iteration!r}")
    return index


class _Fields(Mapping[str, Array]):
    """Each is read only when it is asked for."""

    def __init__(self, machine: Interpreter) -> None:
        self._data = machine.data
        names = (array.name for array in machine.program.arrays)
        self._arrays = dict(zip(names, machine.data.arrays, strict=True))
        self._names = list(machine.data.places() | self._arrays)

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            help = did_you_mean(str(name), self._names) or f"there are {', '.join(self._names)}"
            raise ArgumentError.also(KeyError)(f"this call has no field `{name}`", help=help)
        return self._arrays[name].copy() if name in self._arrays else self._data.to_numpy(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<the values of {', '.join(self._names)}>"
