"""Turns what the user asks for (a line, an iteration, a step over a call) into goals."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from explorer.debugging.goals import Goal, Line, LineStart, Loops, line_starts, lines_of, loop_paths
from explorer.debugging.travel import Traveller
from explorer.errors import ArgumentError
from explorer.inspection import Compilation, Stage
from explorer.ir import Op, ops, print_lines, walk

# A line's number or, if that could be in two functions, a function's name and the number.
Where = int | tuple[str, int]
STRIDES = ("op", "line", "over", "out", "iteration")
Move = Callable[[Goal], bool]


def _goal_of(stops: Iterable[Op]) -> Goal:
    return Goal(frozenset(map(id, stops)))


class Navigator:
    def __init__(self, compilation: Compilation, stage: Stage, traveller: Traveller) -> None:
        self.compilation = compilation
        self.stage = stage
        self.program = stage.program
        self.traveller = traveller

    # Lines

    @cached_property
    def starts(self) -> list[LineStart]:
        return line_starts(self.program)

    @cached_property
    def lines(self) -> frozenset[Line]:
        """The source lines that this stage can stop at."""
        return frozenset(line for each in self.starts for line in each.lines[each.first_new :])

    def line(self, where: Where) -> Line:
        """The line that is meant. By itself, a number is first looked for in the kernel."""
        name, number = where if isinstance(where, tuple) and len(where) == 2 else (None, where)
        for source in self.compilation.sources:
            numbers = range(source.first_line, source.first_line + len(source.lines))
            if name in (None, source.function) and isinstance(number, int) and number in numbers:
                return source, number
        extents = (
            f"`{each.function}` has {len(each.lines)} lines from line {each.first_line}"
            for each in self.compilation.sources
        )
        raise ArgumentError(f"there is no line {where!r} in this kernel", help=", ".join(extents))

    def line_with_ops(self, where: Where) -> Line:
        line = self.line(where)
        if line not in self.lines:
            numbers = sorted(number for source, number in self.lines if source == line[0])
            raise ArgumentError(
                f"line {line[1]} has no op of its own in the stage `{self.stage.name}`",
                help=f"these lines have: {', '.join(map(str, numbers))}" if numbers else None,
            )
        return line

    def beginning_of(self, lines: Collection[Line]) -> Goal:
        """A line is begun by its first op, even if that is in a func which it calls."""
        wanted = set(lines)
        return _goal_of(s.op for s in self.starts if not wanted.isdisjoint(s.lines[s.first_new :]))

    def breakpoints(self, in_source: Collection[Where], in_ir: Collection[int]) -> Goal:
        text = print_lines(self.program) if in_ir else []
        marked = _goal_of(row.op for n, row in enumerate(text, 1) if n in in_ir and row.op)
        return Goal(self.beginning_of(list(map(self.line, in_source))).stops | marked.stops)

    # Strides

    def stride(self, count: int, by: str, move: Move) -> None:
        """Move by lines or iterations, in whichever direction `move` goes."""
        for _ in range(count):
            arrived = move(self._iterations()) if by == "iteration" else self._by_line(by, move)
            if not arrived:
                return

    def _open_loops(self) -> list[Op]:
        """The innermost first."""
        owners = (frame.owner for frame in self.traveller.machine.frame.chain())
        return [owner for owner in owners if owner and owner.kind in ops.LOOPS]

    def _iterations(self) -> Goal:
        """The start of any iteration of the source's innermost open loop, or else of any loop."""
        number = next((loop.attr.number for loop in self._open_loops() if loop.attr.number), None)
        bodies = [function.body for function in self.program.all_functions]
        alike = [
            op for op in walk(*bodies) if op.kind in ops.LOOPS and number in (None, op.attr.number)
        ]

        def is_innermost(loop: Op) -> bool:
            inside = (op for op in walk(*loop.regions) if op.kind in ops.LOOPS)
            return all(op.attr.number != loop.attr.number for op in inside)

        return _goal_of(
            op for loop in filter(is_innermost, alike) for op in loop.regions[-1].ops[:1]
        )

    def _by_line(self, by: str, move: Move) -> bool:
        if by == "line":
            return move(_goal_of(start.op for start in self.starts))
        machine = self.traveller.machine
        calls, depth = machine.frame.calls, len(lines_of(machine.op.span)) if machine.op else 1
        # How deep a stop is in inlined funcs is known beforehand, but not how deep in real ones.
        starts = [each for each in self.starts if len(each.lines) < depth]
        if by == "over":
            starts += [s for s in self.starts if s.first_new < min(depth, len(s.lines))]
        near = _goal_of(start.op for start in starts)
        if calls == 0:
            return move(Goal(near.stops & _goal_of(walk(self.program.kernel.body)).stops))
        anywhere = _goal_of(start.op for start in self.starts)
        while move(anywhere):
            machine = self.traveller.machine
            if machine.frame.calls < calls or (
                machine.frame.calls == calls and near.is_met(machine)
            ):
                return True
        return False

    # Iterations

    def go_to_iteration(self, index: tuple[int, ...], where: Where | None) -> None:
        """It is looked for first in the loop that has a line, or else in the one that is open."""
        line = None if where is None else self.line(where)
        outermost = self._open_loops()[-1:]

        def is_meant(loop: Op) -> bool:
            if line:
                return any(line in lines_of(op.span) for op in (loop, *walk(*loop.regions)))
            return any(loop.attr.number == each.attr.number for each in outermost)

        loops = Loops(*self.compilation.plan)
        meant, any_loop = (loops.goal(self.program, index, f) for f in (is_meant, lambda _: True))
        for goal in dict.fromkeys([meant.stops, any_loop.stops]):
            if goal and self.traveller.first_time(Goal(goal, any_loop.counters)):
                return
        is_lost = any(None in loops.nests(path) for path in loop_paths(self.program.kernel.body))
        help = "give an index for each loop around it, outermost first"
        if is_lost and self.stage.before:
            help += ". Some loops no longer have their indices here; the front end's stage has all"
        shown = index if len(index) > 1 else index[0]
        raise ArgumentError(f"`{self.compilation.name}` has no iteration {shown}", help=help)
