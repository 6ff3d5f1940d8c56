"""Moves a debugged call to another reading of its clock, by whichever way is quickest."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from explorer.debugging.fast_forward import FastForward
from explorer.debugging.goals import Goal
from explorer.debugging.origins import Origin
from explorer.errors import ExplorerError
from explorer.interpreter import Data, Interpreter
from explorer.ir import Program

# This many ops are quicker to interpret than to compile for. As many can be taken back.
NEAR = 20_000
# A flight lands this many ops early, so that there is a past to show and to step back into.
RUN_UP = 2_000
NOWHERE = Goal()


class Traveller:
    """`machine` is where the call has got to. If its next op has been tried and failed, it has an
    `error`."""

    def __init__(self, origin: Origin, program: Program) -> None:
        self.origin = origin
        self.program = program
        self._fast = FastForward(origin, program, NEAR)
        self.machine = self._new_machine()
        self.error: ExplorerError | None = None

    def _new_machine(self) -> Interpreter:
        origin = self.origin
        data = Data.over(*origin.copies(), origin.random_state)
        target = origin.compilation.plan.target
        return Interpreter(self.program, target, data, origin.numbers, undoable=NEAR)

    @property
    def fast(self) -> FastForward | None:
        """The quick way, which is compiled on first use. Without one, everything is interpreted."""
        return self._fast if self._fast.is_possible else None

    @property
    def is_over(self) -> bool:
        return self.error is not None or self.machine.op is None

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Around every move. An interrupt leaves the machine between two ops."""
        try:
            yield
        finally:
            self.machine.mend()
            self._fast.latest = None

    def _interpret(self, goal: Goal, until: float) -> bool:
        """Step until a goal is met, which is what it says, or to the end, or to a clock."""
        machine = self.machine
        while machine.clock < until and not self.is_over:
            try:
                machine.step()
            except ExplorerError as error:
                self.error = error.with_traceback(None)
            else:
                if goal.is_met(machine):
                    return True
        return False

    def seek(self, clock: int) -> None:
        """Go to a clock, or to the end if that comes first."""
        machine, self.error = self.machine, None
        if machine.clock - len(machine.history) <= clock <= machine.clock:
            while machine.clock > clock:
                machine.undo()
            return
        start = machine.clock if clock > machine.clock else 0
        landed = None
        if clock - start > NEAR and self.fast:
            landed = self.fast.land(clock - RUN_UP, clock)
        if landed and landed.clock > start:
            self.machine = landed
        elif clock < machine.clock:
            self.machine = self._new_machine()
        self._interpret(NOWHERE, clock)

    def advance(self, count: int) -> None:
        """Go on by some ops, without compiling for a call that soon ends."""
        clock = self.machine.clock + count
        self._interpret(NOWHERE, min(clock, self.machine.clock + NEAR))
        if not self.is_over:
            self.seek(clock)

    def forwards(self, goal: Goal) -> bool:
        """Go on until a goal is next met, and say so, or else to the end."""
        if self._interpret(goal, self.machine.clock + NEAR):
            return True
        if not self.is_over and self.fast:
            now = self.machine.clock
            try:
                found = self.fast.next_time(goal, now + 1).clock
            except KeyboardInterrupt:
                self._land_where_stopped()
                raise
            self.seek(max(found, now))
            if found > now and goal.is_met(self.machine):
                return True
        return self._interpret(goal, float("inf"))

    def _land_where_stopped(self) -> None:
        """This is what shows where a kernel that never ends is stuck."""
        flight = self._fast.latest
        if flight and flight.clock > self.machine.clock:
            self.machine = self._fast.take_over(flight) or self.machine

    def backwards(self, goal: Goal) -> bool:
        """Go back to when a goal was last met, and say so, or else to the start."""
        machine, self.error = self.machine, None
        while goal.stops and machine.history:
            machine.undo()
            if goal.is_met(machine):
                return True
        found = self._last_time(goal) if goal.stops and machine.clock else None
        self.seek(found or 0)
        return found is not None

    def _last_time(self, goal: Goal) -> int | None:
        before = self.machine.clock
        if before > NEAR and self.fast:
            return self.fast.last_time(goal, self.machine)
        machine, found = self._new_machine(), None
        while machine.clock < before:
            if goal.is_met(machine):
                found = machine.clock
            machine.step()
        return found

    def first_time(self, goal: Goal) -> bool:
        """Go to where a goal is first met in the whole call. If it never is, stay here."""
        here = self.machine, self.error
        self.machine, self.error = self._new_machine(), None
        if goal.is_met(self.machine) or self.forwards(goal):
            return True
        if self.error is None:  # Otherwise the failure that came first is what there is to see.
            self.machine, self.error = here
            return False
        return True
