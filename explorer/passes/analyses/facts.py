"""What is known about integers at a point in a program: their ranges, and their linear forms."""

from __future__ import annotations

from typing import Any, NamedTuple

from explorer.ir import Const, Op, Program, Region, Value, ops, walk
from explorer.ir.queries import defined_values
from explorer.typeir import Int

# The least and the greatest value, both included.
Range = tuple[int, int]


class Linear(NamedTuple):
    """A linear form, `constant + sum(factor * value)`. It equals its value, up to wrapping."""

    terms: dict[Value, int]
    constant: int = 0

    def plus(self, other: Linear, scale: int = 1) -> Linear:
        terms = dict(self.terms)
        for value, factor in other.terms.items():
            if total := terms.get(value, 0) + scale * factor:
                terms[value] = total
            else:
                terms.pop(value, None)
        return Linear(terms, self.constant + scale * other.constant)

    def times(self, scale: int) -> Linear:
        return _ZERO.plus(self, scale)


_ZERO = Linear({})


def type_range(value: Value) -> Range:
    assert isinstance(value.type, Int)
    return value.type.min, value.type.max


def number(value: Value) -> Any:
    """A constant's number, or None for any other value."""
    return value.value if isinstance(value, Const) else None


def fits(span: Range, value: Value) -> bool:
    low, high = type_range(value)
    return low <= span[0] and span[1] <= high


_OPPOSITE = {ops.LT: ops.GE, ops.LE: ops.GT, ops.GT: ops.LE, ops.GE: ops.LT}


class Facts:
    """The ranges and linear forms learnt so far. `rewind` forgets what a region assumed."""

    def __init__(self) -> None:
        self.definitions: dict[Value, Op] = {}
        self.forms: dict[Value, Linear] = {}
        self.ranges: dict[Value, Range] = {}
        self.assumed: list[tuple[Value, Range]] = []

    def linear(self, value: Value) -> Linear:
        if isinstance(value, Const):
            return Linear({}, value.value)
        return self.forms.get(value) or Linear({value: 1})

    def exact(self, value: Value) -> Linear:
        """A form that equals the value with no wrapping."""
        form = self.linear(value)
        return form if fits(self.span(form), value) else Linear({value: 1})

    def span(self, form: Linear) -> Range:
        low = high = form.constant
        for value, factor in form.terms.items():
            least, most = self.ranges.get(value) or type_range(value)
            low += factor * (least if factor > 0 else most)
            high += factor * (most if factor > 0 else least)
        return low, high

    def range(self, value: Value) -> Range:
        if isinstance(value, Const):
            return value.value, value.value
        known = self.ranges.get(value) or type_range(value)
        if value not in self.forms:
            return known
        span = self.span(self.forms[value])
        if span == known or not fits(span, value):
            return known
        return max(known[0], span[0]), min(known[1], span[1])

    def learn(self, op: Op) -> None:
        """Note the range and form of a pure op's integer result."""
        result = op.results[0]
        self.definitions[result] = op
        if op.kind is ops.SIZE:
            self.ranges[result] = (0, type_range(result)[1])
        if not op.operands or not isinstance(op.operands[-1].type, Int) or result.type.bits == 1:
            return
        if not isinstance(result.type, Int):
            return
        if (form := self._form(op)) is not None:
            self.forms[result] = form
        span = _range_of(op, list(map(self.range, op.operands)))
        if span and fits(span, result):
            self.ranges[result] = span

    def _form(self, op: Op) -> Linear | None:
        if op.kind is ops.ADD or op.kind is ops.SUB:
            left, right = self.linear(op.operands[0]), op.operands[1]
            sign = 1 if op.kind is ops.ADD else -1
            if isinstance(right, Const):
                return Linear(left.terms, left.constant + sign * right.value)
            return left.plus(self.linear(right), sign)
        if op.kind is ops.MUL:
            for scale, other in (op.operands, op.operands[::-1]):
                if isinstance(scale, Const):
                    return self.linear(other).times(scale.value)
        return self.linear(op.operands[0]).times(-1) if op.kind is ops.NEG else None

    def conjuncts(self, condition: Value) -> list[Value]:
        """The tests that a condition joins with `and`."""
        op = self.definitions.get(condition)
        if op is None or op.kind is not ops.AND:
            return [condition]
        left, right = map(self.conjuncts, op.operands)
        return list(dict.fromkeys(left + right))

    def assume(self, condition: Value, holds: bool = True) -> None:
        op = self.definitions.get(condition)
        if op is None or not isinstance(op.operands[0].type, Int):
            return
        if op.kind is ops.NOT:
            self.assume(op.operands[0], not holds)
        elif op.kind is (ops.AND if holds else ops.OR):
            for part in op.operands:
                self.assume(part, holds)
        elif op.kind is ops.WITHIN and holds:
            value, low, high = op.operands
            self.narrow(value, self.range(low)[0], self.range(high)[1] - 1)
        elif op.kind in _OPPOSITE:
            kind = op.kind if holds else _OPPOSITE[op.kind]
            small, large = op.operands if kind in (ops.LT, ops.LE) else op.operands[::-1]
            gap = 1 if kind in (ops.LT, ops.GT) else 0
            self.narrow(small, type_range(small)[0], self.range(large)[1] - gap)
            self.narrow(large, self.range(small)[0] + gap, type_range(large)[1])

    def narrow(self, value: Value, low: int, high: int) -> None:
        if isinstance(value, Const):
            return
        before = self.range(value)
        low, high = max(low, before[0]), min(high, before[1])
        if low > high:
            return  # This code cannot be reached, and an empty range would only confuse.
        self.assumed.append((value, self.ranges.get(value) or type_range(value)))
        self.ranges[value] = (low, high)
        form = self.forms.get(value)
        if form and list(form.terms.values()) == [1]:
            (inner,) = form.terms
            shifted = (low - form.constant, high - form.constant)
            if fits(shifted, inner):
                self.narrow(inner, *shifted)

    def rewind(self, count: int) -> None:
        while len(self.assumed) > count:
            value, before = self.assumed.pop()
            self.ranges[value] = before


def _range_of(op: Op, ranges: list[Range]) -> Range | None:
    kind, (a, b), (c, d) = op.kind, ranges[0], ranges[-1]
    if kind is ops.ADD:
        return a + c, b + d
    if kind is ops.SUB:
        return a - d, b - c
    if kind is ops.MUL:
        products = (a * c, a * d, b * c, b * d)
        return min(products), max(products)
    if kind is ops.CAST or kind is ops.WIDEN:
        return a, b
    if kind is ops.MIN:
        return min(a, c), min(b, d)
    if kind is ops.MAX:
        return max(a, c), max(b, d)
    if kind is ops.SELECT:
        return min(ranges[1][0], c), max(ranges[1][1], d)
    if kind in (ops.CTZ, ops.CLZ, ops.POPCNT):
        return 0, op.result.type.bits
    if kind is ops.AND and (a >= 0 or c >= 0):
        return 0, min(high for low, high in ranges if low >= 0)
    if c > 0 and (kind is ops.MOD or (kind is ops.REM and a >= 0)):
        return 0, d - 1
    if c == d > 0 and (kind is ops.FLOORDIV or (kind is ops.QUOT and a >= 0)):
        return a // c, b // c
    return None


def facts_of(body: Region) -> Facts:
    """What holds wherever each value is defined, whichever branches were taken."""
    facts = Facts()
    for op in walk(body):
        if op.kind.effect == "pure":
            if op.results[0].lanes == 1:
                facts.learn(op)
        elif op.kind is ops.FOR or op.kind is ops.CHUNKS:
            low, high = facts.range(op.operands[0])[0], facts.range(op.operands[1])[1]
            params = op.regions[0].params
            if op.kind is ops.CHUNKS:
                facts.ranges.update(dict.fromkeys(params[:2], (low, max(low, high))))
            else:
                facts.ranges[params[0]] = (low, max(low, high - 1))
        elif op.kind is ops.EACH:
            symbol = op.attr.target
            rows = zip(op.regions[0].params, symbol.origin, symbol.shape, strict=True)
            facts.ranges.update({counter: (low, low + size - 1) for counter, low, size in rows})
    return facts


def integer_ranges(program: Program) -> dict[Value, Range]:
    """The range of each integer of which more is known, where it is defined, than its type says."""
    ranges = {}
    for function in program.all_functions:
        facts = facts_of(function.body)
        for value in defined_values(function.body):
            if isinstance(value.type, Int) and facts.range(value) != type_range(value):
                ranges[value] = facts.range(value)
    return ranges
