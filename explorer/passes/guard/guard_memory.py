"""Software fault isolation: untrusted code is made to check itself.

The other passes trust what they are given: that an offset is inside its field, that a loop polls,
that an `exclusive` access is. Hand-written IR promises none of that, and nor does a student's pass.
So this runs last, believes nothing but its own range analysis, and checks the rest at run time.

Why it is safe: an address is only ever the start of a tree, block, array or scratch, and which one
is known (`origins.py`). Each offset from it is proved or checked (`accesses.py`), and may not touch
a tree's bookkeeping (`tree_offsets.py`). Calls are counted and loops poll (`polls.py`), and what
cannot be checked is refused (`refusals.py`). Wrong IR can still give wrong numbers.
"""

from __future__ import annotations

from collections.abc import Sequence

from explorer.errors import BoundsError
from explorer.ir import (
    Body,
    Const,
    Failure,
    Function,
    Local,
    Message,
    Op,
    Program,
    Region,
    Value,
    ops,
    verify,
    walk,
)
from explorer.passes.analyses.facts import Facts
from explorer.passes.custom import is_custom
from explorer.passes.guard.accesses import Accesses
from explorer.passes.guard.origins import Origins
from explorer.passes.guard.polls import with_polls
from explorer.passes.guard.refusals import refuse_unsafe
from explorer.passes.lowering.limit_calls import limit_calls
from explorer.passes.pipeline import Pass
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import i32

_ON_ONE_THREAD = (ops.PRINT, ops.RELEASE, ops.ZERO)


def guard_memory(program: Program, target: Target) -> Program:
    """IR that was written by hand, or by a pass of your own, checks each address that cannot be
    proved good, counts its calls and polls in its loops, so that it cannot harm the process."""
    verify(program, "the passes before `guard_memory`")
    checked = program.rewritten(lambda function: _Guard(program, target).function(function))
    limited = limit_calls(checked, target)
    polled = limited.rewritten(lambda each: with_polls(each.body, each is limited.kernel))
    return polled._replace(is_handwritten=False)


GUARD = Pass(guard_memory, required=True)


def guarded(program: Program, passes: Sequence[Pass]) -> Sequence[Pass]:
    """The passes, and then the guard if the program or any of them is not to be trusted."""
    if program.is_handwritten or any(step == GUARD or is_custom(step) for step in passes):
        return (*(step for step in passes if step != GUARD), GUARD)
    return passes


class _Guard(Rewriter):
    accesses: Accesses

    def __init__(self, program: Program, target: Target) -> None:
        super().__init__()
        self.program = program
        self.target = target
        self.facts = Facts()
        self.slots: dict[Value, Local] = {}
        # For the start of a chunk: the start of its range, if that is constant, and its grain.
        self.grains: dict[Value, tuple[int, int]] = {}

    def function(self, function: Function) -> Region:
        origins = Origins(function.body)
        refuse_unsafe(function, origins, self.program, self.target)
        self.accesses = Accesses(self, self.facts, origins, self.target)
        inside = list(walk(function.body))

        def body(*_: Value) -> Results:
            for array in dict.fromkeys(op.attr.array for op in inside if op.kind is ops.DATA):
                self.accesses.measure(array)
            if any(op.kind is ops.SCRATCH for op in inside):
                self.accesses.declare_scratch()
            return self.inline(function.body)

        self.span = function.span
        return self.region(function.body.params, body)

    # What is known

    def region(self, params: Sequence[Value], body: Body | None) -> Region:
        assumed = len(self.facts.assumed)
        region = super().region(params, body)
        self.facts.rewind(assumed)
        return region

    def keep(self, op: Op) -> Sequence[Value]:
        if op.kind is ops.CHECK:
            self.facts.assume(op.operands[0])
        elif op.kind.effect == "pure" and all(v.lanes == 1 for v in (*op.operands, op.result)):
            self.facts.learn(op)
        return super().keep(op)

    def branch_with_facts(self, op: Op) -> Results:
        def arm(region: Region, holds: bool) -> Region:
            def body() -> Results:
                self.facts.assume(op.operands[0], holds)
                return self.inline(region)

            return self.region((), body)

        return self.add(op._replace(regions=(arm(op.regions[0], True), arm(op.regions[1], False))))

    # What is checked

    def visit(self, op: Op) -> Results:
        if hasattr(op.attr, "area"):
            return self.accesses.access(op)
        if op.kind is ops.SCRATCH:
            return self.accesses.scratch(op)
        if op.kind is ops.IF:
            return self.branch_with_facts(op)
        if op.kind is ops.WITHIN:
            return self.within(op)
        if op.kind is ops.CHUNKS:
            return self.chunks(op)
        if op.kind is ops.FOR:
            self.counted_loop(op)
        elif op.kind is ops.SLOT:
            self.slots[op.result] = op.attr
        elif op.kind in ops.ON_VARIABLES:
            slot, component = op.operands[:2]
            lanes = (op.result if op.results else op.operands[2]).lanes
            self.need_within(component, 0, self.slots[slot].size - lanes + 1, "component")
        elif op.kind is ops.LANE:
            self.need_within(op.operands[1], 0, op.operands[0].lanes, "lane")
        return None

    def need_within(self, value: Value, start: int, end: int, what: str) -> None:
        low, high = self.facts.range(value)
        if low < start or high >= end:
            failure = Failure(BoundsError, what, Message.of(f"{what} ", " is out of range"))
            self.check(self.op(ops.WITHIN, value, start, max(start, end)), failure, value)

    def within(self, op: Op) -> Results:
        """Its machine code is right only if its range is not back to front."""
        value, low, high = op.operands
        if value.lanes == 1 and self.facts.range(low)[1] <= self.facts.range(high)[0]:
            return None
        tests = [Value(op.result.type, None, value.lanes) for _ in range(2)]
        self.keep(op._replace(kind=ops.LE, operands=(low, value), results=(tests[0],)))
        self.keep(op._replace(kind=ops.LT, operands=(value, high), results=(tests[1],)))
        return self.keep(op._replace(kind=ops.AND, operands=tuple(tests)))

    def counted_loop(self, op: Op) -> None:
        (begin, end), step = op.operands[:2], op.attr.lanes
        if step > 1:  # The counter must not wrap around as it steps past the end.
            self.need_within(end, i32.min, i32.max - step + 2, "the loop's end")
        low, high = self.facts.range(begin)[0], self.facts.range(end)[1] - 1
        first, grain = (low, step) if isinstance(begin, Const) else self.grains.get(begin, (0, 1))
        if grain % step == 0:
            high -= (high - first) % step
        self.facts.ranges[op.regions[0].params[0]] = low, max(low, high)

    def chunks(self, op: Op) -> Results:
        (body,), (begin, end) = op.regions, op.operands
        # A range that is back to front is still handed to the region, as one chunk.
        limits = (*self.facts.range(begin), *self.facts.range(end))
        self.facts.ranges.update(dict.fromkeys(body.params[:2], (min(limits), max(limits))))
        if isinstance(begin, Const):
            self.grains[body.params[0]] = begin.value, op.attr.grain
        calls = any(inner.kind is ops.CALL for inner in walk(body))
        reached = walk(body, *(self.program.callees.values() if calls else ()))
        if not op.attr.serial_because and any(inner.kind in _ON_ONE_THREAD for inner in reached):
            op = op._replace(attr=op.attr._replace(serial_because="it prints or deactivates"))
        return self.keep(op)
