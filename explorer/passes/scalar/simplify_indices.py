"""Range analysis and bounds check elimination.

A loop's counter has a known range, and interval arithmetic gives the range of what is computed from
it. Inside an `if`, or after a check, the condition narrows the ranges further. A comparison that
the ranges decide becomes a constant, and a check of it goes. So does a test that an earlier check
has made.

The pass also keeps each integer as a sum of multiples of other values. That undoes the divisions of
a blocked layout: if `j` is from 0 to 7, then `(8 * i + j) // 8` is `i`. And it rewrites each
address as such a sum, with what changes most slowly first, so that the start of the sum can leave
inner loops and neighbours differ by a constant.

It is safe because a range holds every value that can occur. Integers wrap, so a range or a sum is
trusted only where it is shown to fit its type.

Before:

    kernel blocks():
      for %i in 0..4:
        for %j in 0..8:
          %start: i32 = mul %i, 8
          %index: i32 = add %start, %j
          %inside: u1 = within %index, 0, 32
          check %inside
          %block: i32 = floordiv %index, 8
          %cell: i32 = mod %index, 8
          print "{} {} ", %block, %cell

After:

    kernel blocks():
      for %i in 0..4:
        for %j in 0..8:
          %start: i32 = mul %i, 8
          %index: i32 = add %start, %j
          print "{} {} ", %i, %j
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from explorer.ir import (
    Body,
    Const,
    Function,
    HeapBlock,
    Memory,
    Op,
    Program,
    Region,
    Value,
    const,
    ops,
    walk,
)
from explorer.passes.analyses.facts import Facts, Linear, fits, type_range
from explorer.passes.log import Log, Phrase
from explorer.passes.rewriter import Numbering, Results
from explorer.passes.scalar.fold_constants import arm_taken, fold
from explorer.passes.target import Target
from explorer.typeir import Int, Scalar, i64, u1

_PASSED = "passed"  # With a test, the key that says that a check of it is in scope.

# The commonest ops. They are kept as linear forms, so `simpler` has nothing to say about them.
_SUMS = frozenset({ops.ADD, ops.SUB, ops.MUL})


def simplify_indices(program: Program, target: Target) -> Program:
    """Knowing the range of each loop counter proves most bounds checks and undoes the divisions of
    a blocked layout. Addresses become sums, so that neighbours differ by a constant."""
    return program.rewritten(lambda function: simplified(function, target.log))


def simplified(function: Function, log: Log) -> Region:
    return _Simplifier(log).function(function)


class _Simplifier(Numbering):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.facts = Facts()
        self.ends: dict[Value, Value] = {}  # A loop counter is less than its loop's end.
        self.depth = 0
        # For each value, how deep in regions it belongs and how many came before it.
        self.born: dict[Value, tuple[int, int]] = {}

    def region(self, params: Sequence[Value], body: Body | None) -> Region:
        assumed = len(self.facts.assumed)
        self.depth += 1
        self.note(params)
        region = super().region(params, body)
        self.depth -= 1
        self.facts.rewind(assumed)
        return region

    def note(self, values: Sequence[Value], depth: int | None = None) -> None:
        for value in values:
            self.born[value] = (self.depth if depth is None else depth, len(self.born))

    def visit(self, op: Op) -> Results:
        if op.kind is ops.IF:
            return self.visit_if(op)
        if op.kind is ops.CHECK:
            return self.visit_check(op)
        if op.kind is ops.FOR:
            begin, end = op.operands[:2]
            counter = op.regions[0].params[0]
            low, high = self.facts.range(begin)[0], self.facts.range(end)[1] - 1
            if low > high:
                self.because(op, "empty_loop", "Its range is empty, so it never runs.")
                self.log.because_of_all(walk(*op.regions), "unreachable", "Its loop never runs.")
                return op.operands[2:]
            self.facts.ranges[counter], self.ends[counter] = (low, high), end
        elif isinstance(op.attr, (Memory, HeapBlock)):
            base, offset, *rest = op.operands
            reason = "The address of `{}` is summed anew, with what changes most slowly first."
            self.because(op, "address_as_sum", reason, op.attr.label)
            offset = self.sum(self.facts.linear(offset), i64)
            return self.add(op._replace(operands=(base, offset, *rest)))
        elif op.kind in ops.ON_VARIABLES and op.operands[1] in self.facts.forms:
            slot, position, *rest = op.operands
            self.because(op, "position_as_sum", "The position in {} is summed anew.", slot)
            position = self.sum(self.facts.linear(position), position.type)
            return self.add(op._replace(operands=(slot, position, *rest)))
        return None

    def visit_check(self, op: Op) -> Results:
        """Each test is checked once, so the 27 cells round a point need only 7 checks."""
        tests = self.facts.conjuncts(op.operands[0])
        new = [test for test in tests if (_PASSED, test) not in self.known]
        self.known.update({(_PASSED, test): () for test in new})
        if len(new) == len(tests):
            return None
        if not new:
            self.because(op, "tests_passed", "Earlier checks have made each of its tests.")
            return ()
        self.because(op, "tests_left", "Earlier checks have made all of its tests but {}.", new)
        condition = reduce(partial(self.op, ops.AND), new)
        return self.add(op._replace(operands=(condition, *op.operands[1:])))

    def visit_if(self, op: Op) -> Results:
        (condition,) = op.operands
        if isinstance(condition, Const):
            return self.inline(arm_taken(op, self.log))

        # An address that was summed before the branch stays there, for other branches to share.
        for load in op.regions[0].ops:
            if load.kind is ops.LOAD:
                offset = self.replaced.get(load.operands[1], load.operands[1])
                if offset in self.facts.forms:
                    reason = "The address of `{}` is summed anew before its branch."
                    self.span = self.log.besides(load, "sum_outside", reason, load.attr.label)
                    self.sum(self.facts.linear(offset), i64)
        self.span = op.span

        def arm(region: Region, holds: bool) -> Results:
            self.facts.assume(condition, holds)
            return self.inline(region)

        then, otherwise = partial(arm, op.regions[0], True), partial(arm, op.regions[1], False)
        return self.add(op._replace(regions=(self.region((), then), self.region((), otherwise))))

    def add(self, op: Op) -> tuple[Value, ...]:
        if (folded := fold(op, self.log)) is not None:
            return folded
        pure = op.kind.effect == "pure"
        if pure and op.kind not in _SUMS and op.operands and isinstance(op.operands[0].type, Int):
            if (simpler := self.simpler(op)) is not None:
                return (simpler,)
        results = super().add(op)
        if op.kind is ops.CHECK:
            self.facts.assume(op.operands[0])
        elif results is op.results:
            # A pure value belongs as far out as its operands do: it will be hoisted there.
            self.note(results, self.depth_of(op.operands) if pure else None)
            if pure:
                self.facts.learn(op)
        return results

    def depth_of(self, values: Sequence[Value]) -> int:
        depth = 0
        for value in values:
            if value in self.born and self.born[value][0] > depth:
                depth = self.born[value][0]
        return depth

    def simpler(self, op: Op) -> Value | None:
        if op.kind in ops.PREDICATES:
            verdict = self.decide(op)
            if self.log.listens:
                self.explain_verdict(op, verdict)
            return None if verdict is None else const(verdict, u1)
        if op.kind in (ops.FLOORDIV, ops.MOD, ops.QUOT, ops.REM):
            return self.divide(op)
        if op.kind is ops.WIDEN:
            form = self.facts.exact(op.operands[0])
            if op.operands[0] not in form.terms:
                reason = "The sum {} cannot overflow, so its terms are widened one by one."
                self.because(op, "widen_terms", reason, op.operands[0])
                terms = {self.cast(v, i64, ops.WIDEN): n for v, n in form.terms.items()}
                return self.sum(Linear(terms, form.constant), i64)
        if op.kind is ops.MIN or op.kind is ops.MAX:
            for small, large in (op.operands, op.operands[::-1]):
                if self.facts.range(small)[1] <= self.facts.range(large)[0]:
                    winner = small if op.kind is ops.MIN else large
                    known = self.what_is_known(op.operands)
                    self.because(op, "known_extreme", "{}, so this gives {}.", known, winner)
                    return winner
        return None

    def at_most(self, small: Value, large: Value, gap: int = 0) -> bool:
        """Whether `small + gap <= large` is certain."""
        facts = self.facts
        if facts.range(small)[1] + gap <= facts.range(large)[0]:
            return True
        excess = facts.exact(small).plus(facts.exact(large), -1)
        for counter, factor in excess.terms.items():
            if factor == 1 and counter in self.ends:
                # The excess is greatest in the last iteration, where the counter is `end - 1`.
                last = facts.exact(self.ends[counter]).plus(Linear({}, -1))
                at_last = excess.plus(Linear({counter: 1}), -1).plus(last)
                return facts.span(at_last)[1] + gap <= 0
        return False

    def decide(self, op: Op) -> bool | None:
        """The outcome of a comparison, if it is always the same."""
        if op.kind is ops.WITHIN:
            index, low, high = op.operands
            return True if self.at_most(low, index) and self.at_most(index, high, gap=1) else None
        left, right = op.operands
        if op.kind in (ops.EQ, ops.NE):
            apart = self.at_most(left, right, 1) or self.at_most(right, left, 1)
            return op.kind is ops.NE if apart else None
        small, large = (left, right) if op.kind in (ops.LT, ops.LE) else (right, left)
        gap = 1 if op.kind in (ops.LT, ops.GT) else 0
        if self.at_most(small, large, gap):
            return True
        return False if self.at_most(large, small, 1 - gap) else None

    def divide(self, op: Op) -> Value | None:
        """`(n * whole + rest) // n` is `whole + rest // n`, and the remainder is that of `rest`."""
        value, divisor = op.operands
        if not isinstance(divisor, Const) or divisor.value < 1:
            return None
        n, type, form = divisor.value, value.type, self.facts.exact(value)
        floors, wants_rest = op.kind in (ops.FLOORDIV, ops.MOD), op.kind in (ops.MOD, ops.REM)
        # Without negative numbers, rounding down and rounding toward zero are the same.
        either_way = self.facts.range(value)[0] >= 0
        if not floors and not either_way:
            return None
        whole = Linear({v: factor // n for v, factor in form.terms.items() if factor % n == 0})
        rest = form.plus(whole, -n)
        low, high = self.facts.span(rest)
        if low // n == high // n:
            reason = "{} is a multiple of {} plus a part from {} to {}, so no division is needed."
            self.because(op, "undo_division", reason, value, n, low % n, high % n)
            carry = Linear({}, low // n)
            return self.sum(rest.plus(carry, -n) if wants_rest else whole.plus(carry), type)
        if whole.terms and fits((low, high), value):
            reason = "Some terms of {} are multiples of {}, so only the others are divided."
            self.because(op, "divide_the_rest", reason, value, n)
            part = self.op(ops.MOD if wants_rest else ops.FLOORDIV, self.sum(rest, type), divisor)
            return part if wants_rest else self.plus(self.sum(whole, type), part)
        if floors and either_way and n.bit_count() > 1:  # By a power of two it is only a shift.
            reason = "{} is never negative, so it can be rounded toward zero, which is cheaper."
            self.because(op, "round_to_zero", reason, value)
            return self.op(ops.REM if wants_rest else ops.QUOT, value, divisor)
        return None

    def sum(self, form: Linear, type: Scalar) -> Value:
        """Emit a form, slowest-changing terms first, so that its start can leave inner loops."""

        def terms() -> Value:
            total: Value = const(0, type)
            for value in sorted(form.terms, key=self.born.__getitem__):
                total = self.plus(total, self.times(value, form.terms[value]))
            return total

        return self.plus(self.once((id(type), *form.terms.items()), terms), form.constant)

    # Reasons

    def explain_verdict(self, test: Op, verdict: bool | None) -> None:
        known = self.what_is_known(test.operands)
        if test.kind is not ops.WITHIN:
            if verdict is not None:
                self.because(
                    test, "known_test", "{}, so the test is {}.", known, const(verdict, u1)
                )
        elif verdict:
            self.because(test, "in_bounds", "{}, so the index is always in bounds.", known)
        else:
            reason = "It is known only that {}, so the index must be checked."
            self.log.left_alone(test, "unproved", reason, known)

    def what_is_known(self, values: Sequence[Value]) -> list[Phrase]:
        """The range of each value in words, and the end of any loop whose counter it follows."""
        variables = [value for value in values if not isinstance(value, Const)]
        phrases = []
        for value in variables:
            (low, high), (least, most) = self.facts.range(value), type_range(value)
            if high < most - 1:  # A counter is always below `most`, which is not worth saying.
                phrases.append(Phrase("{} is from {} to {}", (value, low, high)))
            elif low > least:
                phrases.append(Phrase("{} is at least {}", (value, low)))
            for term in self.facts.exact(value).terms:
                if term in self.ends and not isinstance(self.ends[term], Const):
                    phrases.append(Phrase("{} is less than {}", (term, self.ends[term])))
        return phrases or [Phrase("{} fits in {}", (each, each.type.name)) for each in variables]
