"""Loop striding, for sweeps that go by colour.

A red-black sweep visits every cell and skips half of them, with `if (i + j) % 2 == colour`. In a
vector loop half of the lanes would be off, and every store would need a mask. But the iterations
that pass such a guard are evenly spaced. So the loop works out the first of them, and steps from
one to the next with no test.

It is safe because the iterations that are left out did nothing, and the others keep their order.
The divisor must be a power of two, since then a sum that wraps around has the same remainder.

Before:

    kernel evens(%row: i32):
      parallel for %i in 0..8:
        %sum: i32 = add %row, %i
        %colour: i32 = mod %sum, 2
        %is_red: u1 = eq %colour, 0
        if %is_red:
          print "{} ", %i

After:

    kernel evens(%row: i32):
      %0: i32 = sub 0, %row
      %1: i32 = mod %0, 2
      parallel for %step in 0..4:
        %2: i32 = mul %step, 2
        %3: i32 = add %1, %2
        %sum: i32 = add %row, %3
        %colour: i32 = mod %sum, 2
        print "{} ", %3
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from explorer.ir import Const, Op, Program, Value, const, ops, walk
from explorer.ir.queries import is_parallel
from explorer.passes.analyses import cost
from explorer.passes.analyses.facts import Facts, Linear, facts_of, number
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import i32, u1

_LONGEST_STEP = 16


def step_over_guards(program: Program, target: Target) -> Program:
    """A parallel loop that does something only in every second iteration, or every fourth, steps
    straight from one of those to the next."""
    body = program.kernel.body
    if not any(_guard_of(op) for op in walk(body)):
        return program
    return program.with_kernel_body(_Stepper(facts_of(body), target).function(program.kernel))


class _Colour(NamedTuple):
    """A `test` of whether `(counter + rest) % step == wanted`."""

    test: Value
    rest: Linear
    step: int
    wanted: Value


def _guard_of(loop: Op) -> Op | None:
    """The `if` that has all of a parallel loop's work, if there is one."""
    if loop.kind is not ops.FOR or not is_parallel(loop) or loop.results:
        return None
    work = [
        op for op in loop.regions[0].ops if op.kind.effect != "pure" and op.kind is not ops.POLL
    ]
    if len(work) != 1 or work[0].kind is not ops.IF or work[0].results or work[0].regions[1].ops:
        return None
    return work[0]


class _Stepper(Rewriter):
    def __init__(self, facts: Facts, target: Target) -> None:
        super().__init__(target.log)
        self.facts = facts

    def visit(self, op: Op) -> Results:
        if (guard := _guard_of(op)) is None:
            return None
        (body,), (begin, end) = op.regions, op.operands
        (first, last), (least, most) = self.facts.range(begin), self.facts.range(end)
        if most - first > i32.max or max(last, last - least) + _LONGEST_STEP > i32.max:
            return None  # The count would not fit.
        inside = {value for each in body.ops for value in each.results}
        colour = next(self.colours(guard.operands[0], body.params[0], inside), None)
        return self.stepped(op, guard, colour) if colour else None

    def colours(self, condition: Value, counter: Value, inside: set[Value]) -> Iterator[_Colour]:
        """The parts of a condition that pick evenly spaced iterations."""
        test = self.facts.definitions.get(condition)
        if test and test.kind is ops.AND:
            for part in test.operands:
                yield from self.colours(part, counter, inside)
        if not test or test.kind is not ops.EQ or condition not in inside:
            return
        for remainder, wanted in (test.operands, test.operands[::-1]):
            maker = self.facts.definitions.get(remainder)
            if not maker or maker.kind not in (ops.MOD, ops.AND) or remainder.type is not i32:
                continue
            step = (number(maker.operands[1]) or 0) + (1 if maker.kind is ops.AND else 0)
            rest = self.facts.linear(maker.operands[0]).plus(Linear({counter: 1}), -1)
            is_fixed = {counter, *inside}.isdisjoint([wanted, *rest.terms])
            if is_fixed and 1 < step <= _LONGEST_STEP and step.bit_count() == 1:
                yield _Colour(condition, rest, step, wanted)

    def stepped(self, loop: Op, guard: Op, colour: _Colour) -> Results:
        reason = "Only one iteration in {} passes {}, so the loop steps over the others."
        self.because(loop, "step_over", reason, colour.step, colour.test)
        (body,), (begin, end) = loop.regions, loop.operands
        wanted = self.replaced.get(colour.wanted, colour.wanted)
        at_begin = self.plus(begin, colour.rest.constant)
        for term, factor in colour.rest.terms.items():
            at_begin = self.plus(at_begin, self.times(self.replaced.get(term, term), factor))
        skipped = self.op(ops.MOD, self.op(ops.SUB, wanted, at_begin), colour.step)
        first = self.plus(begin, skipped)
        trips = cost.trips(loop)
        if trips is not None and trips % colour.step == 0:
            count: Value = const(trips // colour.step, i32)
        else:
            left = self.plus(self.op(ops.SUB, end, first), -1)
            count = self.plus(self.op(ops.FLOORDIV, left, colour.step), 1)

        def turn(steps: Value) -> None:
            counter = self.plus(first, self.times(steps, colour.step))
            self.replaced[colour.test] = const(1, u1)
            kept: list[Op] = []
            for op in body.ops:
                if op is guard and op.operands[0] is colour.test:
                    self.log.because(op, "always_passes", "Every iteration that is left passes.")
                    kept += op.regions[0].ops
                elif colour.test in op.results:
                    self.log.because(op, "always_passes", "Every iteration that is left passes.")
                else:
                    kept.append(op)
            self.inline(body._replace(ops=tuple(kept)), [counter])

        emit = partial(self.loop, 0, count, turn, attr=loop.attr, name="step")
        if isinstance(wanted, Const) and 0 <= wanted.value < colour.step:
            emit()
        else:
            self.when(self.op(ops.WITHIN, wanted, 0, colour.step), emit)
        return ()
