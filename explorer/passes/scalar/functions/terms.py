"""`Term`: a value of the IR with Python's operators, so that a formula reads as one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from explorer.ir import Builder, OpDef, Value, const, ops
from explorer.passes.scalar.functions.precisions import PRECISIONS, Precision
from explorer.typeir import Scalar, u1


def _operator(kind: OpDef) -> Callable[[Term, Term | float], Term]:
    return lambda self, other: self.apply(kind, self, other)


def _reflected(kind: OpDef) -> Callable[[Term, float], Term]:
    return lambda self, other: self.apply(kind, other, self)


class Term:
    """A scalar or a vector. Each operator emits one op, and a plain number fills every lane."""

    def __init__(self, builder: Builder, value: Value) -> None:
        self.builder, self.value = builder, value

    __add__, __sub__, __mul__ = _operator(ops.ADD), _operator(ops.SUB), _operator(ops.MUL)
    __rsub__, __rtruediv__ = _reflected(ops.SUB), _reflected(ops.DIV)
    __truediv__, __lt__, __gt__ = _operator(ops.DIV), _operator(ops.LT), _operator(ops.GT)
    __and__, __or__, __xor__ = _operator(ops.AND), _operator(ops.OR), _operator(ops.XOR)
    __lshift__, __rshift__ = _operator(ops.SHL), _operator(ops.SHR)
    equals, differs = _operator(ops.EQ), _operator(ops.NE)

    def __abs__(self) -> Term:
        return self.apply(ops.ABS, self)

    def __invert__(self) -> Term:
        return self.apply(ops.NOT, self)

    def apply(self, kind: OpDef, *operands: Term | float) -> Term:
        """Emit an op whose plain numbers have this term's type."""
        values = [each.value if isinstance(each, Term) else self._like(each) for each in operands]
        type = u1 if kind in ops.PREDICATES else self.value.type
        return Term(self.builder, self.builder.value(kind, values, type, None, self.value.lanes))

    def _like(self, number: float) -> Value:
        lanes = self.value.lanes
        return const((number,) * lanes if lanes > 1 else number, self.value.type)

    def select(self, condition: Term, then: Term | float, otherwise: Term | float) -> Term:
        return self.apply(ops.SELECT, condition, then, otherwise)

    def unless(self, condition: Term, instead: Term | float) -> Term:
        return self.select(condition, instead, self)

    def clamped(self, lowest: float, highest: float) -> Term:
        """Unlike `min` and `max`, this keeps a NaN."""
        capped = self.unless(self > highest, highest)
        return capped.unless(capped < lowest, lowest)

    def muladd(self, factor: Term | float, addend: Term | float) -> Term:
        return self.apply(ops.MULADD, self, factor, addend)

    def polynomial(self, coefficients: Sequence[float]) -> Term:
        """By Horner's rule. The constant comes first."""
        total = self.muladd(coefficients[-1], coefficients[-2])
        for coefficient in coefficients[-3::-1]:
            total = total.muladd(self, coefficient)
        return total

    # A float and its bits

    @property
    def precision(self) -> Precision:
        return PRECISIONS[self.value.type.bits]

    def bits(self) -> Term:
        return self._as(self.precision.unsigned)

    def as_float(self) -> Term:
        return self._as(self.precision.type)

    def _as(self, type: Scalar) -> Term:
        return Term(self.builder, self.builder.cast(self.value, type, ops.BITCAST))

    def sign_bit(self) -> Term:
        return self.bits() & 1 << self.value.type.bits - 1

    def flipped(self, sign_bit: Term) -> Term:
        return (self.bits() ^ sign_bit).as_float()

    def leading_half(self) -> Term:
        """With the later half of its digits dropped. The product of two of these is exact."""
        return (self.bits() & -(1 << (self.precision.fraction + 2) // 2)).as_float()

    def or_library(self, unusual: Term, kind: OpDef, *operands: Term) -> Term:
        """This answer, but the maths library's in the lanes that are unusual."""
        b, is_vector = self.builder, self.value.lanes > 1

        def ask() -> list[Value]:
            answer = self.apply(kind, *operands)
            return [(self.unless(unusual, answer) if is_vector else answer).value]

        any_lane = b.value(ops.REDUCE, [unusual.value], u1, "or") if is_vector else unusual.value
        return Term(b, b.branch(any_lane, ask, lambda: [self.value], ops.RARELY)[0])
