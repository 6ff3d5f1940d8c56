"""`Run`: a debugged call, as the user sees it and moves it."""

from __future__ import annotations

import contextlib
import itertools
import operator
import struct
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

from explorer.debugging.goals import Goal
from explorer.debugging.navigation import STRIDES, Navigator, Where
from explorer.debugging.origins import Origin
from explorer.debugging.touches import Touch, recent_touches
from explorer.debugging.travel import Traveller
from explorer.debugging.variables import Call, Inspector, Lanes, in_scope, stacks_of
from explorer.display import Displayable, widget_of
from explorer.errors import ArgumentError, ExplorerError, did_you_mean
from explorer.interpreter import Interpreter, Variable
from explorer.ir import Op, Value, value_names
from explorer.kernels.arguments import result_from, word_format
from explorer.runtime.memory import Array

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
        self._origin = origin
        self._traveller = Traveller(origin, self.stage.program)
        self.navigator = Navigator(self.compilation, self.stage, self._traveller)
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
    def iteration(self) -> tuple[Any, ...]:
        """The indices of the kernel's open loops, outermost first, as far as they are known."""
        *_, stack = stacks_of(self._machine)
        known = itertools.takewhile(bool, self._inspector.indices(stack))
        return tuple(entry for each in known if each for entry in each[1])

    # What there is to see

    @cached_property
    def _inspector(self) -> Inspector:
        first, target = self.compilation.plan
        return Inspector(first, self.stage.program, target, self._origin.is_trusted)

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
        numbers, types = (
            self._machine.results,
            [v.type for v in self.stage.program.kernel.body.yields],
        )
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

    def step(self, count: int = 1, by: str = "op") -> Self:
        """Go forwards `by` an "op", a "line" (into funcs), a line "over" its funcs, "out" of a
        func, or an "iteration" of the innermost loop."""
        count = _checked_count(count, by)
        with self._moving() as traveller:
            if by == "op":
                traveller.advance(count)
            else:
                self.navigator.stride(count, by, traveller.forwards)
        return self

    def back(self, count: int = 1, by: str = "op") -> Self:
        """Go backwards, in the same ways as `step`. Fields get their old values again."""
        count = _checked_count(count, by)
        with self._moving() as traveller:
            if by != "op":
                self.navigator.stride(count, by, traveller.backwards)
            elif count:
                tried = 1 if self.error else 0  # To try the op that failed was a step too.
                traveller.seek(max(self.clock + tried - count, 0))
        return self

    def seek(self, clock: int) -> Self:
        """Go to where so many ops have been executed. Zero is the start."""
        with self._moving() as traveller:
            traveller.seek(_checked_count(clock, "op"))
        return self

    def run(
        self, *, line: Where | None = None, iteration: int | Iterable[int] | None = None
    ) -> Self:
        """Go on to the next breakpoint or the end; or else to a `line`, an `iteration` or both.

        An iteration is the indices of the loops around it, and may be earlier than this one.
        """
        with self._moving() as traveller:
            goal = self._goal(line)
            if iteration is None:
                traveller.forwards(goal)
                return self
            index = _checked_index(iteration)
            self.navigator.go_to_iteration(index, line)
            if line is None or goal.is_met(self._machine):
                return self
            start = self.clock
            traveller.forwards(goal)
        if self.error is None and not self._is_in(index):
            self.seek(start)
            raise ArgumentError(
                f"iteration {index if index[1:] else index[0]} does not reach line {line}",
                help="the run is now at the start of that iteration",
            )
        return self

    def run_back(self, *, line: Where | None = None) -> Self:
        """Go back to the last breakpoint or the start, or else to when a `line` was last begun."""
        with self._moving() as traveller:
            traveller.backwards(self._goal(line))
        return self

    def _is_in(self, index: tuple[int, ...]) -> bool:
        now = [each if isinstance(each, Lanes) else [each] for each in self.iteration]
        return len(now) >= len(index) and all(map(operator.contains, now, index))

    def _goal(self, line: Where | None) -> Goal:
        if line is None:
            return self.navigator.breakpoints(self.breakpoints, self.ir_breakpoints)
        return self.navigator.beginning_of([self.navigator.line_with_ops(line)])

    # Showing

    def _ipython_display_(self) -> None:
        widget_of(self)._ipython_display_()

    def _display_(self) -> Any:
        """What marimo shows."""
        return widget_of(self)


def _checked_count(count: Any, by: str) -> int:
    if by not in STRIDES:
        help = did_you_mean(str(by), STRIDES) or f"the ways are {', '.join(STRIDES)}"
        raise ArgumentError(f"a run cannot move by `{by}`", help=help)
    if not hasattr(count, "__index__") or count < 0:
        raise ArgumentError(
            f"a count is a whole number from 0 up, not {count!r}",
            help=f'write `by="{count}"`' if str(count) in STRIDES else None,
        )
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
