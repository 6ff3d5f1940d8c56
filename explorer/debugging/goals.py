"""Where a run may be sent: to the ops that begin a source line, or to one iteration of a loop."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from explorer.errors import Source, Span
from explorer.interpreter import Interpreter
from explorer.ir import Op, Program, Region, Value, ops, walk
from explorer.passes import Target

Line = tuple[Source, int]


class Goal(NamedTuple):
    """Any of some ops, known by their `id`, while each open loop's counter is in its range."""

    stops: frozenset[int] = frozenset()
    counters: Mapping[Value, range] = {}

    def is_met(self, machine: Interpreter) -> bool:
        if id(machine.op) not in self.stops:
            return False
        return not self.counters or all(
            frame.values[param] in self.counters[param]
            for frame in machine.frame.chain()
            for param in frame.region.params
            if param in self.counters
        )


# Lines


def lines_of(span: Span | None) -> tuple[Line, ...]:
    """The user's lines that led to a span, the outermost call first."""
    return tuple((each.source, each.line) for each in reversed(span.user_chain())) if span else ()


class LineStart(NamedTuple):
    """An op at which the `lines` of the call chain change. Those from `first_new` on are new."""

    op: Op
    lines: tuple[Line, ...]
    first_new: int


def line_starts(program: Program) -> list[LineStart]:
    def within(region: Region, before: tuple[Line, ...], around: set[Span | None]) -> None:
        for op in region.ops:
            # The flags behind `break` and `continue` have the span of a whole enclosing statement.
            if op.span is not None and op.span not in around:
                lines = lines_of(op.span)
                if lines != before:
                    same = itertools.takewhile(bool, map(tuple.__eq__, lines, before))
                    found.append(LineStart(op, lines, len(list(same))))
                # After a call, as after an inlined one, the rest of the line is a stop too.
                before = (*lines, lines[-1]) if op.kind is ops.CALL else lines
            for inner in op.regions:
                # Each iteration comes to its first line anew.
                above = before[:-1] if op.kind in ops.LOOPS else before
                encloses = op.kind is not ops.CHUNKS and op.kind is not ops.TRY and _is_block(op)
                within(inner, above, around | {op.span} if encloses else around)

    found: list[LineStart] = []
    for function in program.all_functions:
        within(function.body, (), {function.span})
    return found


def _is_block(op: Op) -> bool:
    return op.span is not None and op.span.end_line > op.span.line


# Iterations


class Axis(NamedTuple):
    """What one counter adds to an index: `divisor` times itself, to the entry at `position`."""

    position: int
    divisor: int = 1
    extent: int | None = None


class Nest(NamedTuple):
    """A loop of the source, as its counters at one stage. Its index is `origin` and their parts."""

    names: tuple[str, ...]
    origin: tuple[int, ...]
    counters: tuple[Value, ...]
    axes: tuple[Axis, ...]
    innermost: Op

    def index_at(self, counts: Sequence[int]) -> tuple[int, ...]:
        index = list(self.origin)
        for axis, count in zip(self.axes, counts, strict=True):
            index[axis.position] += count * axis.divisor
        return tuple(index)

    def ranges(self, index: Sequence[int]) -> dict[Value, range] | None:
        """Where each counter is during an iteration, unless there can be no such iteration."""
        counts = []
        for position, divisor, extent in self.axes:
            count = (index[position] - self.origin[position]) // divisor
            counts.append(count if extent is None else count % extent)
        if self.index_at(counts) != tuple(index):
            return None
        ranges = {each: range(n, n + 1) for each, n in zip(self.counters, counts, strict=True)}
        if (lanes := self.innermost.attr.lanes) > 1:
            ranges[self.counters[-1]] = range(counts[-1] - lanes + 1, counts[-1] + 1)
        return ranges


def counters_of(loop: Op) -> tuple[Value, ...]:
    """A `for` that can `break` is a `while`, whose body is given the counter first."""
    if loop.kind is ops.EACH:
        return loop.regions[0].params
    return loop.regions[-1].params[:1] if loop.kind is ops.FOR or loop.operands else ()


class Loops:
    """Reads the user's indices off the counters of a later stage, where that can be done.

    Lowering gives a loop over a field a counter for each digit of its layout. Masks and lists are
    scanned in other ways, so there the index is not known.
    """

    def __init__(self, first: Program, target: Target) -> None:
        self.target = target
        self.written: dict[int, list[Op]] = {}  # The loops that each of the source's became.
        for op in walk(*(function.body for function in first.all_functions)):
            if op.kind in ops.LOOPS:
                self.written.setdefault(op.attr.number, []).append(op)

    def nests(self, loops: Sequence[Op]) -> list[Nest | None]:
        """One for each counted loop of the source that these, outermost first, belong to."""
        found = []
        for number, group in itertools.groupby(loops, lambda loop: loop.attr.number):
            members = list(group)
            if number:
                if any(map(counters_of, self.written.get(number, ()))):
                    found.append(self._nest(self.written[number], members))
            else:  # These are the compiler's own, unless they were written as IR.
                ours = [counters_of(each) for each in self.written.get(0, ())]
                written = [each for each in members if counters_of(each) in filter(None, ours)]
                found += [self._nest([each], [each]) for each in written]
        return found

    def _nest(self, written: Sequence[Op], loops: Sequence[Op]) -> Nest | None:
        names = tuple(each.name or "" for loop in written for each in counters_of(loop))
        counters = tuple(each for loop in loops for each in counters_of(loop))
        expected, origin = list(names), (0,) * len(names)
        axes = [Axis(position) for position in range(len(names))]
        if written[0].kind is ops.EACH and loops[0].kind is not ops.EACH:
            site = self.target.site(self.target.bound(written[0].attr.target)[0])
            digits = [d for level in site.levels for d in level.digits if d.extent > 1]
            expected, origin = [site.axes[digit.position] for digit in digits], site.origin
            axes = [Axis(digit.position, digit.divisor, digit.extent) for digit in digits]
            if any(step.kind in ("bitmasked", "dynamic") for step in site.path):
                return None
        if [each.name or "" for each in counters] != expected:
            return None
        return Nest(names, origin, counters, tuple(axes), loops[-1])

    def goal(self, program: Program, index: Sequence[int], accepts: Callable[[Op], bool]) -> Goal:
        """The start of the iteration in which the loops' indices, joined, are `index`.

        It is looked for in the outermost loops that are accepted.
        """
        stops: set[int] = set()
        counters: dict[Value, range] = {}
        for path in loop_paths(program.kernel.body):
            nests = self.nests(path)
            known = [nest for nest in nests if nest]
            if not known or known != nests or known[-1].innermost is not path[-1]:
                continue
            if sum(len(nest.names) for nest in known) != len(index) or not accepts(path[0]):
                continue
            entries = iter(index)
            found = [nest.ranges([next(entries) for _ in nest.names]) for nest in known]
            if None not in found:
                stops |= set(map(id, path[-1].regions[-1].ops[:1]))
                counters |= {each: at for ranges in found for each, at in (ranges or {}).items()}
        return Goal(frozenset(stops), counters)


def loop_paths(region: Region, around: tuple[Op, ...] = ()) -> Iterator[tuple[Op, ...]]:
    """Each loop, after those that it is in."""
    for op in region.ops:
        path = (*around, op) if op.kind in ops.LOOPS else around
        if op.kind in ops.LOOPS:
            yield path
        for inner in op.regions:
            yield from loop_paths(inner, path)
