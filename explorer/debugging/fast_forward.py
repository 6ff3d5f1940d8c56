"""Runs the counting copy of a program as machine code, and hands its state to an interpreter.

Every flight is from the very start of the call, on fresh copies, so the same flight always ends in
the same state, and one that goes wrong or is stopped harms nothing.
"""

from __future__ import annotations

import contextlib
import ctypes
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from explorer.backend.interface import Context
from explorer.debugging import counting
from explorer.debugging.counting import DEADLINE, LAST_TIME, VISITS, WORD, Counting, Stretch
from explorer.debugging.goals import Goal
from explorer.debugging.origins import Origin
from explorer.errors import CompileError, RunError
from explorer.interpreter import Data, Frame, Interpreter, Variable
from explorer.interpreter.byte_trees import Cells
from explorer.interpreter.frames import has_own_streams
from explorer.ir import Op, Program, Value, ops
from explorer.kernels import Executable, Launch, Plan
from explorer.kernels.arguments import Call
from explorer.passes import GUARD, PIPELINE
from explorer.runtime import stack
from explorer.typeir import u64

NEVER = 1 << 62
# These leave alone whatever has been lowered already. No other pass may change what is counted.
_LOWERING = ("limit_calls", "check_bounds", "lower_access", "lower_quantised")
_MOST_SCRATCH = (1 << 31) - 1


class Flight:
    """One run of the machine code. It halts at the first stretch that begins after its deadline."""

    def __init__(self, origin: Origin, copy: Counting, scratch_size: int) -> None:
        self.origin = origin
        self.copy = copy
        self.storages, self.arrays = origin.copies()
        self.record = np.zeros(copy.size // WORD, np.int64)
        self.scratch = np.zeros(scratch_size, np.uint8)
        self.random_state = ctypes.c_uint64(origin.random_state)
        self.printed: list[str] = []
        self.has_ended = False
        self[counting.LANDING] = self[counting.LAST_LANDING_TIME] = -1
        for stretch in copy.stretches:
            self[stretch.offset + DEADLINE] = NEVER
        for offset in copy.ranges.values():
            self[offset], self[offset + WORD] = -NEVER // 2, NEVER // 2

    def __getitem__(self, offset: int) -> int:
        return int(self.record[offset // WORD])

    def __setitem__(self, offset: int, number: int) -> None:
        self.record[offset // WORD] = number

    @property
    def clock(self) -> int:
        return self[counting.CLOCK]

    @property
    def landing(self) -> Stretch | None:
        """The landing that it halted at, if it did."""
        number = self[counting.LANDING]
        return self.copy.stretches[number] if number >= 0 else None

    def fly(self, executable: Executable) -> None:
        def hear(site: int, words: bytes) -> None:
            self.printed.append(executable.reports[site].text(words))

        memories = [storage.memory for storage in self.storages]
        words = {Context.RANDOM: ctypes.addressof(self.random_state)}
        launch = Launch(executable, memories, hear, words)
        arrays = [*self.arrays, self.record.view(np.uint8), self.scratch]
        given = list(zip(self.copy.program.arrays, arrays, strict=True))
        call = Call(None, [], {}, list(self.origin.numbers), given, ())
        with contextlib.suppress(RunError):  # The interpreter will come to a real failure itself.
            launch.run(launch.frame(call), call)
            self.has_ended = True


class FastForward:
    """The quick way through one stage of one call."""

    def __init__(self, origin: Origin, program: Program, undoable: int) -> None:
        self.origin = origin
        self.program = program
        self.target = origin.compilation.plan.target
        self.undoable = undoable
        self.latest: Flight | None = None  # After an interrupt, this says how far it had come.
        self._scratch_size = 0
        self._executables: dict[int, Executable] = {}
        self._cells: tuple[int, Sequence[Any]] = -1, ()

    @cached_property
    def copy(self) -> Counting:
        return Counting(self.program, self.target)

    @cached_property
    def is_possible(self) -> bool:
        """It is not if the IR was written by hand, and does what the guard cannot check."""
        try:
            self._executable()
        except CompileError:
            if self.origin.is_trusted:
                raise
            return False
        return True

    def _executable(self) -> Executable:
        budget = stack.budget()
        if budget not in self._executables:
            when_wild: Any = "raise" if self.target.when_wild == "raise" else "skip"
            target = self.target._replace(
                check_bounds=True,
                fast_math=False,
                threads=1,
                stack_bytes=budget,
                when_wild=when_wild,
            )
            passes = [step for step in PIPELINE if step.name in _LOWERING]
            if not self.origin.is_trusted:
                passes.append(GUARD)
            plan = Plan(self.copy.program._replace(is_handwritten=False), target)
            self._executables[budget] = self.origin.source.compile(plan, passes)
        return self._executables[budget]

    def _fly(self, deadlines: dict[int, int], goal: Goal | None = None) -> Flight:
        """`deadlines` are by the offset of a stretch. They hold while `goal`'s counters do."""
        executable = self._executable()
        flight = self.latest = Flight(self.origin, self.copy, self._scratch_size)
        for offset, deadline in deadlines.items():
            flight[offset + DEADLINE] = min(deadline, NEVER)
        for counter, wanted in goal.counters.items() if goal else ():
            offset = self.copy.ranges[counter]
            flight[offset], flight[offset + WORD] = wanted.start, wanted.stop
        flight.fly(executable)
        if self._scratch_size < flight[counting.SCRATCH_NEEDED] <= _MOST_SCRATCH:
            self._scratch_size = flight[counting.SCRATCH_NEEDED]
            return self._fly(deadlines, goal)
        return flight

    # Looking for a goal

    def _stops_in(self, stretch: Stretch, goal: Goal) -> list[int]:
        return [number for number, op in enumerate(stretch.ops) if id(op) in goal.stops]

    def next_time(self, goal: Goal, earliest: int) -> Flight:
        """Fly to the stretch in which a goal is next met, or else to the end."""
        deadlines = {
            stretch.offset: earliest - stops[-1]
            for stretch in self.copy.stretches
            if (stops := self._stops_in(stretch, goal))
        }
        return self._fly(deadlines, goal)

    def last_time(self, goal: Goal, machine: Interpreter) -> int | None:
        """The latest clock before a machine's at which a goal was met."""
        # A flight cannot halt within a stretch, so the machine's own is searched by hand.
        for stretch in self.copy.stretches:
            if own := self._stops_in(stretch, Goal(frozenset([id(machine.op)]))):
                earlier = [number for number in self._stops_in(stretch, goal) if number < own[0]]
                if earlier:
                    return machine.clock - own[0] + earlier[-1]
                break
        before = machine.clock - (own[0] if own else 0)
        flight = self._fly({stretch.offset: before for stretch in self.copy.stretches})
        times = (
            flight[stretch.offset + LAST_TIME] + number
            for stretch in self.copy.stretches
            if flight[stretch.offset + VISITS]
            for number in self._stops_in(stretch, goal)
        )
        return max(times, default=None)

    # Landing

    def land(self, earliest: int, latest: int) -> Interpreter | None:
        """An interpreter at the first landing between two clocks, or else the last before them."""
        flight = self._fly_to_landing(earliest)
        if not flight.landing or flight.clock > latest:
            time = flight[counting.LAST_LANDING_TIME]
            if time < 0:
                return None
            flight = self._fly_to_landing(time)
        return self.take_over(flight)

    def _fly_to_landing(self, earliest: int) -> Flight:
        return self._fly({each.offset: earliest for each in self.copy.stretches if each.is_landing})

    def take_over(self, flight: Flight) -> Interpreter | None:
        """An interpreter in just the state in which a flight halted, if that was at a landing."""
        landing = flight.landing
        if landing is None:
            return None
        data = Data.over(flight.storages, flight.arrays, self.origin.random_state)
        machine = Interpreter(
            self.program, self.target, data, self.origin.numbers, None, self.undoable
        )
        data.random_state = flight.random_state.value
        data.add_array(flight.scratch)
        data.add_array(flight.record)
        machine.clock, machine.printed = flight.clock, flight.printed
        machine.counts = self._counts(flight)
        machine.frame = Frame(self.program.kernel.body, machine.frame.values)
        machine.frame.values.update(
            {value: self._saved(flight, data, value) for value in self.copy.saved}
        )

        streams = (flight[offset] & u64.max for _, offset in sorted(self.copy.streams.items()))
        machine.stream = next(streams, 0)
        for depth, (position, number) in enumerate(landing.path):
            machine.position = position
            op = machine.frame.region.ops[position]
            arguments = machine.look_up(op.regions[number].params)
            turns: Sequence[Any] = ()
            turn, outer_stream = number, None
            if op.kind is ops.EACH:
                turns = self._cells_of(op, flight, machine, landing.path[:depth])
                turn = self._turn_at(op, turns, arguments)
            elif op.kind in (ops.FOR, ops.CHUNKS):
                turns = machine.turns_of(op)
                turn = turns.index(arguments[0])
            if has_own_streams(op) and machine.draws(op.regions[0]):
                outer_stream, machine.stream = machine.stream, next(streams)
            machine.enter(op, number, arguments, turns, turn, outer_stream)
        machine.position = landing.start
        machine.settle()
        return machine

    def _counts(self, flight: Flight) -> Counter[str]:
        """At a landing every stretch that has begun has also run to its last op."""
        counts: Counter[str] = Counter()
        for stretch in self.copy.stretches:
            visits = flight[stretch.offset + VISITS]
            for op in stretch.ops:
                counts[op.kind.name] += visits
        return counts

    def _saved(self, flight: Flight, data: Data, value: Value) -> Any:
        record, offset = flight.record.ctypes.data, self.copy.saved[value]
        if value not in self.copy.variables:
            return data.memory.load(record, offset, value.type, value.lanes)
        variable = Variable(local := self.copy.variables[value])
        numbers = data.memory.load(record, offset, local.dtype, local.size)
        variable.update(enumerate(numbers if local.size > 1 else [numbers]))
        return variable

    def _cells_of(
        self, loop: Op, flight: Flight, machine: Interpreter, path: counting.Path
    ) -> Sequence[Any]:
        """What an `each` is going over: the cells that were active when it began."""
        if not self.copy.is_landing_before(loop):
            return machine.turns_of(loop)
        place = path, machine.position
        before = next(each for each in self.copy.stretches if (each.path, each.start) == place)
        began = flight[before.offset + LAST_TIME]
        if self._cells[0] != began:
            earlier = self.take_over(self._fly({before.offset: began}))
            assert earlier
            self._cells = began, earlier.turns_of(loop)
        return self._cells[1]

    def _turn_at(self, loop: Op, cells: Sequence[Any], index: Sequence[int]) -> int:
        assert isinstance(cells, Cells)
        from_zero = [entry - low for entry, low in zip(index, loop.attr.target.origin, strict=True)]
        return cells.number_of(from_zero)
