"""Where the language allows more than one answer, and so a pass may change it.

Some things have no defined answer: which zero is the smaller, the bits of a NaN, or a component
that a variable lacks. A run that depends on one proves nothing. Others may be rounded in more
than one way:

- a float sum or product that the iterations of a parallel loop share, since they have no order;
- `muladd`, which may round once or twice, and the last bit of an f64 from the maths library;
- with `fast_math`, and only in a parallel loop: the maths library's functions, by 4 ulp, and a
  sum that an inner loop carries.

A fixed tolerance would not do, since a later subtraction can make a small error large, and a
comparison can make it a different branch. So the program is run again with each such result nudged
as far as it may go, and the spread of those runs is the tolerance (stochastic arithmetic).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np

from explorer.errors import RunError
from explorer.ir import Op, OpDef, Program, Value, ops
from explorer.ir.arithmetic import Number
from explorer.ir.queries import is_parallel
from explorer.passes import Target, cost
from explorer.passes.rewriter import Results, Rewriter
from explorer.typeir import Float, Scalar, f32, f64

_UPDATES = (ops.UPDATE, ops.COMBINE, ops.MODIFY)
_ROUNDED = (ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.SQRT, *cost.LIBRARY_CALLS)


class Undefined(RunError):
    """A run has come to depend on something that has no one right answer."""


class Nudger(Rewriter):
    """A rewriter that adds the nudges, and stops a run that is undefined.

    `direction` gives each nudge's size, from -1 to 1. Unless `exact`, any float op may be rounded.
    """

    def __init__(self, target: Target, exact: bool, direction: Callable[[], float]) -> None:
        super().__init__()
        self.fast_math, self.exact, self.direction = target.fast_math, exact, direction
        self.in_parallel = False
        self.partials: set[Value] = set()  # The variables and values that hold part of a sum.
        self.sizes: dict[Value, int] = {}  # Of variables.
        self.nudges = 0

    def program(self, program: Program) -> Program:
        def body(function: Any) -> Any:
            self.in_parallel = function is not program.kernel  # A loop may be what calls it.
            return self.function(function)

        return program.rewritten(body)

    def visit(self, op: Op) -> Results:
        if op.regions:
            return self.nested(op)
        if op.kind is ops.SLOT:
            self.sizes[op.result] = op.attr.size
        elif op.kind in ops.ON_VARIABLES and (size := self.sizes.get(op.operands[0])):
            self.require(lambda component: 0 <= component < size, op.operands[1:2])
        if op.kind is ops.SLOT and op.attr.reduces:
            self.partials.add(op.result)
        elif op.kind is ops.GET and op.operands[0] in self.partials:
            self.partials.add(op.result)
        if not op.results or not op.operands:
            return None
        may_expand = self.fast_math and self.in_parallel and op.kind in cost.LIBRARY_CALLS
        if may_expand and op.result.type in (f32, f64):
            return self.rounded(op, ulps=4)
        if op.result.lanes > 1:
            return None
        if op.kind is ops.WITHIN:
            self.require(lambda x, low, high: low <= high, op.operands)
        elif op.kind is ops.BITCAST:
            self.require(lambda number: number == number, op.operands)
            self.require(lambda number: number == number, self.add(op))
            return op.results
        elif isinstance(op.result.type, Float):
            return self.update(op) if op.kind in _UPDATES else self.arithmetic(op)
        return None

    def nested(self, op: Op) -> Results:
        outer = self.in_parallel
        self.in_parallel |= is_parallel(op)
        if op.kind is ops.FOR and self.in_parallel and (self.fast_math or op.attr.reductions):
            self.partials.update(op.regions[0].params[1:])
        results = self.keep(op)
        self.in_parallel = outer
        return results

    def arithmetic(self, op: Op) -> Results:
        type = op.result.type
        if op.kind in (ops.MIN, ops.MAX):
            self.require(_are_not_both_zeros, op.operands)
            return None
        if op.kind in (ops.ADD, ops.MUL) and not self.partials.isdisjoint(op.operands):
            total, term = op.operands if op.operands[0] in self.partials else op.operands[::-1]
            self.add(op)
            nudged = self.op(op.kind, op.result, self.reordering(op.kind.name, total, term))
            self.partials.add(nudged)
            return [nudged]
        if op.kind is ops.MULADD or (op.kind in _ROUNDED and not self.exact):
            self.require(lambda *numbers: _are_moderate(numbers, type), op.operands)
            return self.rounded(op, ulps=4 if op.kind in cost.LIBRARY_CALLS else 1)
        return self.rounded(op, ulps=1) if op.kind in cost.LIBRARY_CALLS and type is f64 else None

    def rounded(self, op: Op, ulps: int) -> Results:
        def nudged(result: float, *operands: float) -> float:
            # Where terms cancel, the error is that of the terms.
            terms = operands if op.kind in (ops.ADD, ops.SUB) else ()
            if op.kind is ops.MULADD:
                terms = (operands[0] * operands[1], operands[2])
            size = max(map(abs, (result, *terms)))
            return result + ulps * self.ulp(size, op.result.type) if size else result

        return [self.computed(nudged, [*self.add(op), *op.operands])]

    def update(self, op: Op) -> Results:
        (old,), term = self.add(op), op.operands[-1]
        if op.attr.combine in ("min", "max"):
            self.require(_are_not_both_zeros, [old, term])
        elif self.in_parallel and not getattr(op.attr, "exclusive", False):
            nudge = self.reordering(op.attr.combine, old, term)
            self.value(op.kind, (*op.operands[:-1], nudge), old.type, op.attr)
        return op.results

    def reordering(self, combine: str, total: Value, term: Value) -> Value:
        """What to add to a sum, or to multiply a product by, to stand for another order."""
        type, info = total.type, np.finfo(total.type.numpy)
        weight = 0.0  # How large a partial result could be, in the worst order.

        def for_a_sum(total: float, term: float) -> float:
            nonlocal weight
            total, term = (abs(each) if math.isfinite(each) else 0.0 for each in (total, term))
            weight += term
            if total + weight > float(info.max):
                raise Undefined("whether this sum overflows depends on its order")
            return self.ulp(total + weight, type) if total + weight else -0.0

        def for_a_product(total: float, term: float) -> float:
            nonlocal weight
            weight += _exponent(term)
            if _exponent(total) + weight > -info.minexp:
                raise Undefined("whether this product overflows depends on its order")
            return 1 + self.ulp(1.0, type)

        return self.computed(for_a_sum if combine == "add" else for_a_product, [total, term])

    def ulp(self, size: float, type: Scalar) -> float:
        """At least one unit in the last place of a number of this size, up or down."""
        self.nudges += 1
        info = np.finfo(type.numpy)
        spacing = max(size * float(info.eps), float(info.smallest_subnormal))
        return self.direction() * spacing if math.isfinite(size) else 0.0

    def computed(self, function: Callable[..., Number], operands: Sequence[Value]) -> Value:
        """Emit an op of our own, which the interpreter runs by calling `function`."""
        kind = OpDef("leeway", lambda op: True, "pure", lambda _, __, *numbers: function(*numbers))
        return self.value(kind, operands, operands[0].type, lanes=operands[0].lanes)

    def require(self, holds: Callable[..., bool], operands: Sequence[Value]) -> None:
        def check(*numbers: Number) -> Number:
            if not holds(*numbers):
                raise Undefined("this has no one right answer")
            return 0

        self.computed(check, operands)


def _are_not_both_zeros(left: float, right: float) -> bool:
    return not (left == right == 0 and math.copysign(1, left) != math.copysign(1, right))


def _exponent(number: float) -> float:
    return abs(math.log2(abs(number))) if number and math.isfinite(number) else 0


def _are_moderate(numbers: Sequence[float], type: Scalar) -> bool:
    """Whether working with these in another order could neither overflow nor underflow."""
    return all(_exponent(number) <= np.finfo(type.numpy).maxexp // 4 for number in numbers)


def directions() -> list[Callable[[], float]]:
    """Every nudge up, every nudge down, and then some mixtures."""
    rng = Random(0)
    return [lambda: 1.0, lambda: -1.0, *[lambda: rng.choice((-1.0, 1.0))] * 6]
