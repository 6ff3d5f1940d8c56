"""Builds regions of ops, one after another. The front end and every pass write IR through it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from explorer.errors import Span
from explorer.ir import ops
from explorer.ir.attributes import Failure, Local, Loop
from explorer.ir.nodes import PTR, Const, Op, OpDef, Region, Value, const
from explorer.typeir import Scalar, i32, u1

# Fills a region: it is given the region's parameters and returns what the region yields.
Body = Callable[..., Sequence[Value] | None]
SERIAL = Loop()


class Builder:
    """An emitter of ops into the region being built. Each takes `span` as its source position."""

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self.span: Span | None = None

    def emit(
        self,
        kind: OpDef,
        operands: Sequence[Value] = (),
        results: Sequence[Value] = (),
        attr: Any = None,
        regions: Sequence[Region] = (),
    ) -> tuple[Value, ...]:
        return self.add(Op(kind, tuple(operands), tuple(results), attr, tuple(regions), self.span))

    def add(self, op: Op) -> tuple[Value, ...]:
        """Append an op and return its results. A subclass may return others that equal them."""
        self.ops.append(op)
        return op.results

    def value(
        self, kind: OpDef, operands: Sequence[Value], type: Scalar, attr: Any = None, lanes: int = 1
    ) -> Value:
        """Emit an op with one result."""
        results = (Value(type, None, lanes),)
        return self.add(Op(kind, tuple(operands), results, attr, (), self.span))[0]

    def op(self, kind: OpDef, *operands: Value | float) -> Value:
        """Emit arithmetic or a comparison. Plain numbers take the other operands' type."""
        for model in operands[1:] if kind is ops.SELECT else operands:
            if isinstance(model, Value):
                break
        else:
            raise TypeError(f"`{kind.name}` needs an operand that is a value, to give it a type")
        type, lanes = model.type, model.lanes
        values = []
        for each in operands:
            if isinstance(each, Value):
                values.append(each)
            else:
                values.append(const((each,) * lanes if lanes > 1 else each, type))
        return self.value(kind, values, u1 if kind in ops.PREDICATES else type, None, lanes)

    def cast(self, value: Value, type: Scalar, kind: OpDef = ops.CAST) -> Value:
        if value.type is type:
            return value
        if isinstance(value, Const) and value.lanes == 1:
            assert kind.evaluate
            number = kind.evaluate(value.type, type, value.value)
            if kind is not ops.BITCAST or not math.isnan(
                number
            ):  # A constant NaN has its own bits.
                return const(number, type)
        return self.value(kind, (value,), type, None, value.lanes)

    def plus(self, left: Value, right: Value | int) -> Value:
        """Integer addition that emits nothing it need not."""
        if isinstance(right, Const):
            right = int(right.value)
        if isinstance(right, int):
            if isinstance(left, Const):
                return const(left.value + right, left.type)
            return self.op(ops.ADD, left, right) if right else left
        if isinstance(left, Const):
            return self.plus(right, left)
        return self.op(ops.ADD, left, right)

    def times(self, value: Value, factor: int) -> Value:
        """Integer multiplication that emits nothing it need not."""
        if isinstance(value, Const):
            return const(value.value * factor, value.type)
        return value if factor == 1 else self.op(ops.MUL, value, factor)

    def variable(self, name: str | None, local: Local) -> Value:
        """Declare a variable, which starts as zero, and return its slot."""
        return self.emit(ops.SLOT, (), [Value(PTR, name)], local)[0]

    def read_variable(self, slot: Value, type: Scalar) -> Value:
        return self.value(ops.GET, (slot, const(0, i32)), type)

    def write_variable(self, slot: Value, value: Value) -> None:
        self.emit(ops.SET, (slot, const(0, i32), value))

    def check(self, condition: Value, failure: Failure, *values: Value) -> None:
        self.emit(ops.CHECK, (condition, *values), (), failure)

    def region(self, params: Sequence[Value], body: Body | None) -> Region:
        outer, span = self.ops, self.span
        self.ops = []
        try:
            yields = body(*params) if body else None
            return Region(tuple(params), tuple(self.ops), tuple(yields or ()))
        finally:
            self.ops, self.span = outer, span

    def branch(
        self, condition: Value, then: Body, otherwise: Body | None = None, attr: Any = None
    ) -> tuple[Value, ...]:
        arms = (self.region((), then), self.region((), otherwise))
        return self.emit(ops.IF, (condition,), [v.twin() for v in arms[0].yields], attr, arms)

    def when(self, condition: Value, then: Callable[[], object]) -> None:
        """An `if` with one arm and no results."""
        self.branch(condition, _without_results(then))

    def switch(
        self, number: Value, cases: range, body: Callable[[int], Sequence[Value]]
    ) -> Sequence[Value]:
        """Run `body(number)` for a number among `cases`, by binary search if it is not known."""
        if isinstance(number, Const) or len(cases) == 1:
            return body(number.value if isinstance(number, Const) else cases[0])
        half = len(cases) // 2
        return self.branch(
            self.op(ops.LT, number, cases[half]),
            lambda: self.switch(number, cases[:half], body),
            lambda: self.switch(number, cases[half:], body),
        )

    def loop(
        self,
        begin: Value | int,
        end: Value | int,
        body: Body,
        carried: Sequence[Value] = (),
        attr: Loop = SERIAL,
        name: str | None = None,
    ) -> tuple[Value, ...]:
        bounds = [const(each, i32) if isinstance(each, int) else each for each in (begin, end)]
        region = self.region([Value(i32, name), *(v.twin() for v in carried)], body)
        return self.emit(ops.FOR, (*bounds, *carried), [v.twin() for v in carried], attr, (region,))

    def repeat(
        self,
        test: Callable[..., Value],
        body: Body,
        carried: Sequence[Value] = (),
        attr: Loop = SERIAL,
    ) -> tuple[Value, ...]:
        """A `while` loop whose test does not change the carried values."""
        regions = (
            self.region([v.twin() for v in carried], lambda *values: (test(*values), *values)),
            self.region([v.twin() for v in carried], body),
        )
        return self.emit(ops.WHILE, carried, [v.twin() for v in carried], attr, regions)

    def try_finally(self, body: Callable[[], object], cleanup: Callable[[], object]) -> None:
        """Run `cleanup` after `body`, even if the kernel fails or is stopped in there."""
        regions = [self.region((), _without_results(part)) for part in (body, cleanup)]
        self.emit(ops.TRY, regions=regions)


def _without_results(emit: Callable[[], object]) -> Body:
    def body() -> None:
        emit()

    return body
