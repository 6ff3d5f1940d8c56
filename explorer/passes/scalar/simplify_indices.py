"""Uses the ranges of integers to remove checks and divisions, and to tidy addresses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from explorer.ir import Body, Const, Function, Memory, Op, Program, Region, Value, const, ops
from explorer.passes.analyses.facts import Facts, Linear, fits
from explorer.passes.rewriter import Numbering, Results
from explorer.passes.scalar.fold_constants import fold
from explorer.passes.target import Target
from explorer.typeir import Int, Scalar, i64, u1


def simplify_indices(program: Program, target: Target) -> Program:
    """Knowing the range of each loop counter proves most bounds checks and undoes the divisions of
    a blocked layout. Addresses become sums, so that neighbours differ by a constant."""
    return program.rewritten(simplified)


def simplified(function: Function) -> Region:
    return _Simplifier().function(function)


class _Simplifier(Numbering):
    def __init__(self) -> None:
        super().__init__()
        self.facts = Facts()
        self.ends: dict[Value, Value] = {}  # A loop counter is less than its loop's end.
        self.depth = 0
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
        if op.kind is ops.FOR:
            begin, end = op.operands[:2]
            counter = op.regions[0].params[0]
            low, high = self.facts.range(begin)[0], self.facts.range(end)[1] - 1
            if low > high:
                return op.operands[2:]
            self.facts.ranges[counter], self.ends[counter] = (low, high), end
        elif isinstance(op.attr, Memory):
            base, offset, *rest = op.operands
            return self.add(op._replace(operands=(base, self.rebuilt(offset), *rest)))
        return None

    def visit_if(self, op: Op) -> Results:
        (condition,) = op.operands
        if isinstance(condition, Const):
            return self.inline(op.regions[0 if condition.value else 1])

        def arm(region: Region, holds: bool) -> Results:
            self.facts.assume(condition, holds)
            return self.inline(region)

        then, otherwise = partial(arm, op.regions[0], True), partial(arm, op.regions[1], False)
        return self.add(op._replace(regions=(self.region((), then), self.region((), otherwise))))

    def add(self, op: Op) -> tuple[Value, ...]:
        if (folded := fold(op)) is not None:
            return folded
        pure = op.kind.effect == "pure"
        if pure and op.operands and isinstance(op.operands[0].type, Int):
            if (simpler := self.simpler(op)) is not None:
                return (simpler,)
        results = super().add(op)
        if op.kind is ops.CHECK:
            self.facts.assume(op.operands[0])
        elif results is op.results:
            # A pure value belongs as far out as its operands do: it will be hoisted there.
            depths = [self.born[value][0] for value in op.operands if value in self.born]
            self.note(results, max(depths, default=0) if pure else None)
            if pure:
                self.facts.learn(op)
        return results

    def simpler(self, op: Op) -> Value | None:
        if op.kind in ops.PREDICATES:
            verdict = self.decide(op)
            return None if verdict is None else const(verdict, u1)
        if op.kind in (ops.FLOORDIV, ops.MOD, ops.QUOT, ops.REM):
            return self.divide(op)
        if op.kind is ops.WIDEN:
            form = self.facts.exact(op.operands[0])
            if op.operands[0] not in form.terms:
                terms = {self.cast(v, i64, ops.WIDEN): n for v, n in form.terms.items()}
                return self.sum(Linear(terms, form.constant), i64)
        if op.kind is ops.MIN or op.kind is ops.MAX:
            for small, large in (op.operands, op.operands[::-1]):
                if self.facts.range(small)[1] <= self.facts.range(large)[0]:
                    return small if op.kind is ops.MIN else large
        return None

    def at_most(self, small: Value, large: Value, gap: int = 0) -> bool:
        """Whether `small + gap <= large` is certain."""
        facts = self.facts
        if facts.range(small)[1] + gap <= facts.range(large)[0]:
            return True
        excess = facts.exact(small).plus(facts.exact(large), -1)
        for counter, factor in excess.terms.items():
            if factor == 1 and counter in self.ends:
                bounded = excess.plus(Linear({counter: 1}, 1), -1).plus(
                    facts.exact(self.ends[counter])
                )
                return facts.span(bounded)[1] + gap <= 0
        return False

    def decide(self, op: Op) -> bool | None:
        left, right = op.operands[:2]
        if op.kind is ops.WITHIN:
            inside = self.at_most(right, left) and self.at_most(left, op.operands[2], 1)
            return True if inside else None
        if op.kind in (ops.EQ, ops.NE):
            apart = self.at_most(left, right, 1) or self.at_most(right, left, 1)
            return op.kind is ops.NE if apart else None
        small, large = (left, right) if op.kind in (ops.LT, ops.LE) else (right, left)
        strict = op.kind in (ops.LT, ops.GT)
        if self.at_most(small, large, strict):
            return True
        return False if self.at_most(large, small, not strict) else None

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
            carry = Linear({}, low // n)
            return self.sum(rest.plus(carry, -n) if wants_rest else whole.plus(carry), type)
        if whole.terms and fits((low, high), value):
            part = self.op(ops.MOD if wants_rest else ops.FLOORDIV, self.sum(rest, type), divisor)
            return part if wants_rest else self.plus(self.sum(whole, type), part)
        if floors and either_way and n & n - 1:
            return self.op(ops.REM if wants_rest else ops.QUOT, value, divisor)  # This is cheaper.
        return None

    def rebuilt(self, offset: Value) -> Value:
        return self.sum(self.facts.linear(offset), i64)

    def sum(self, form: Linear, type: Scalar) -> Value:
        """Emit a form, slowest-changing terms first, so that its start can leave inner loops."""
        total: Value = const(0, type)
        for value in sorted(form.terms, key=self.born.__getitem__):
            total = self.plus(total, self.times(value, form.terms[value]))
        return self.plus(total, form.constant)
