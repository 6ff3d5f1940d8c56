"""Puts meters into finished code: clocks between its top-level loops, or a count in every region.

Both run after the last pass, so the loops that they measure are the ones that really run. A meter
is a numbered word of a block that the host gives.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from explorer.errors import Span
from explorer.ir import Op, Program, Region, Value, const, ops, walk
from explorer.passes.parallel.split_parallel import GRAINS_WORTH_SHARING
from explorer.passes.rewriter import Results, Rewriter
from explorer.typeir import i64

# The first word of a block of clocks is the time of the last lap.
OUTSIDE, SERIAL, FIRST_LOOP = 1, 2, 3


class TopLoops:
    """The outermost loops of a kernel as it was written, and which code was made of each.

    The copies that a static loop makes of one count as one.
    """

    def __init__(self, written: Program) -> None:
        self.spans: list[Span] = []
        self._owners: dict[int | Span, Span] = {}  # By a loop's number, and by any op's span.
        for loop in _outermost_loops(written.kernel.body):
            if loop.span is None:
                continue
            if loop.span not in self.spans:
                self.spans.append(loop.span)
            self._owners[loop.attr.number] = loop.span
            spans = (op.span for op in (loop, *walk(*loop.regions)))
            self._owners |= dict.fromkeys(filter(None, spans), loop.span)
        self._owners.pop(0, None)

    def owner(self, statement: Op) -> Span | None:
        """The loop that a statement outside every loop is part of, or clears up after."""
        if statement.kind is ops.IF or not (statement.regions or statement.kind is ops.SCRATCH):
            return None
        inside = [statement, *walk(*statement.regions)]
        keys = [op.attr.number for op in inside if op.kind in ops.LOOPS]
        keys += [op.span for op in inside]
        return next((self._owners[key] for key in keys if key in self._owners), None)


def _outermost_loops(region: Region) -> Iterator[Op]:
    for op in region.ops:
        if op.kind in ops.LOOPS:
            yield op
        else:
            for inner in op.regions:
                yield from _outermost_loops(inner)


def with_clocks(final: Program, loops: TopLoops) -> Program:
    """Each loop's time goes to its own meter, from `FIRST_LOOP` on, and the rest to `SERIAL`."""

    def lap(meter: int) -> Op:
        return Op(ops.LAP, (), (), meter, (), final.kernel.span)

    def clocked(region: Region) -> Region:
        done = []
        for op in region.ops:
            if owner := loops.owner(op):
                done += [lap(SERIAL), op, lap(FIRST_LOOP + loops.spans.index(owner))]
            elif op.kind is ops.IF:
                done.append(op._replace(regions=tuple(map(clocked, op.regions))))
            else:
                done.append(op)
        return region._replace(ops=tuple(done))

    body = clocked(final.kernel.body)
    return final.with_kernel_body(body._replace(ops=(lap(OUTSIDE), *body.ops, lap(SERIAL))))


class Counted(NamedTuple):
    """A program in which each region starts with a `tally` of its runs, and has to have one thread.

    A `chunks` comes after a `tally` of the times that it was long enough for threads to share.
    """

    program: Program
    meters: int


def with_counts(final: Program) -> Counted:
    counter = _Counter()
    return Counted(final.rewritten(counter.function), counter.meters)


class _Counter(Rewriter):
    meters = 0

    def tally(self, amount: Value) -> None:
        self.emit(ops.TALLY, (amount,), (), self.meters)
        self.meters += 1

    def rewrite(self, region: Region) -> Region:
        def body(*_: Value) -> tuple[Value, ...]:
            self.tally(const(1, i64))
            return self.inline(region)

        return self.region(region.params, body)

    def visit(self, op: Op) -> Results:
        if op.kind is ops.CHUNKS:
            begin, end = (self.cast(each, i64) for each in op.operands)
            least = op.attr.grain * GRAINS_WORTH_SHARING
            self.tally(self.cast(self.op(ops.GE, self.op(ops.SUB, end, begin), least), i64))
        return None
