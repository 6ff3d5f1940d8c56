"""Arithmetic on all the lanes at once.

A value is one of three things: a plain scalar, the same in every lane; a `Ramp`, which is how an
index is seen to run along memory; or a vector.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from explorer.ir import PTR, Const, Function, Local, Loop, Op, Value, const, ops
from explorer.ir.arithmetic import fit
from explorer.passes.analyses.cost import LIBRARY_CALLS
from explorer.passes.analyses.facts import Facts
from explorer.passes.rewriter import Numbering
from explorer.passes.target import Target
from explorer.passes.vectorise import shuffles
from explorer.typeir import Float, Int, Scalar, i32, i64, u1

MAX_LANES = 64  # That the IR's text allows.
TURNS = Loop(verdict="not vectorised: the lanes take turns")
_SMALL_STEP = 1 << 24
_FAR_FROM_WRAPPING = 1 << 30


class Ramp(NamedTuple):
    """Integers `base + steps[lane]`. The base is known to be a multiple of `multiple`."""

    base: Value
    steps: tuple[int, ...]
    multiple: int = 1

    @property
    def type(self) -> Scalar:
        return self.base.type


Lanes = Value | Ramp


def is_uniform(value: Lanes) -> bool:
    return isinstance(value, Value) and value.lanes == 1


def is_call(op: Op, target: Target) -> bool:
    """Whether an op is left to the maths library, which has no vector forms."""
    if op.kind in LIBRARY_CALLS:
        return not target.fast_math or op.result.type.bits == 16
    return op.kind is ops.REM and isinstance(op.result.type, Float)


class LaneBuilder(Numbering):
    """A builder of vector ops. `mask` has the running lanes: at any effect, at least one.

    `made` has what each value of the scalar loop became, but for the `hidden` ones, which only
    exist during a lane's turn. If the loop `overhangs`, its last lanes may be past its end.
    """

    def __init__(self, width: int, facts: Facts, varying: set[Value], target: Target) -> None:
        super().__init__(target.log)
        self.width = width
        self.facts = facts
        self.varying = varying
        self.target = target
        self.mask: Value | None = None
        self.overhangs = False
        self.needs_a_lane = False  # Whether what has been emitted is unsafe with every lane off.
        self.made: dict[Value, Lanes] = {}
        self.hidden: set[Value] = set()
        self.variables: dict[Value, Local] = {}  # To be declared before the loop.

    def because(self, subject: Op | Function, rule: str, reason: str, *particulars: object) -> None:
        """Ops are not always rebuilt in their order, so this says whose turn it is, too."""
        self.span = self.log.because(subject, rule, reason, *particulars)

    def kept_for_turns(self, vectors: Sequence[Value]) -> Callable[[Value], Value]:
        """Put up to four vectors in a variable, and give the way to get a lane's record of them."""
        type, length = vectors[0].type, len(vectors)
        if length > 2:
            parts = [row.vector for row in shuffles.rows_of(self, vectors)]
        else:
            parts = [shuffles.interleaved(self, vectors)]
        slot, start = self.reserve(type, len(parts) * parts[0].lanes)
        for n, part in enumerate(parts):
            self.emit(ops.SET, (slot, const(start + n * part.lanes, i32), part))

        def get(number: Value) -> Value:
            index = self.times(number, min(length, 2))
            if length > 2:
                row, along = self.op(ops.AND, number, 3), self.op(ops.AND, number, self.width - 4)
                index = self.plus(self.times(row, self.width), along)
            return self.value(ops.GET, (slot, self.plus(index, start)), type, lanes=length)

        return get

    def get(self, value: Value) -> Lanes:
        return self.made.get(value, value)

    def scalar(self, value: Value) -> Value:
        made = self.get(value)
        assert isinstance(made, Value) and made.lanes == 1
        return made

    def reserve(self, type: Scalar, count: int) -> tuple[Value, int]:
        """Room for some scalars: a variable, and the first of its components to use."""
        alike = (slot for slot, local in self.variables.items() if local.dtype is type)
        slot = next(alike, Value(PTR, "lanes"))
        start = self.variables[slot].size if slot in self.variables else 0
        self.variables[slot] = Local(type, (start + count,))
        return slot, start

    def vector(self, value: Lanes) -> Value:
        if isinstance(value, Ramp):
            steps = const(value.steps, value.type)
            return (
                steps if _is_zero(value.base) else self.op(ops.ADD, self.vector(value.base), steps)
            )
        if value.lanes > 1:
            return value
        if isinstance(value, Const):
            return const((value.value,) * self.width, value.type)
        return self.value(ops.SPLAT, [value], value.type, lanes=self.width)

    def lane(self, value: Lanes, number: Value) -> Value:
        if isinstance(value, Ramp) and isinstance(number, Const):
            return self.plus(value.base, value.steps[number.value])
        if isinstance(value, Value) and value.lanes == 1:
            return value
        return self.value(ops.LANE, (self.vector(value), number), value.type)

    def first(self, mask: Value | None) -> Value:
        """The number of the first lane that is on."""
        self.needs_a_lane |= mask is not None
        return const(0, i32) if mask is None else self.value(ops.FIRST_LANE, [mask], i32)

    def any(self, mask: Value) -> Value:
        return self.value(ops.REDUCE, [mask], u1, "or")

    def masked(self, condition: Value) -> Value:
        return condition if self.mask is None else self.op(ops.AND, self.mask, condition)

    def for_each_lane(self, scalar: Callable[[Value], object]) -> None:
        """A loop that does in each running lane what has no vector form."""

        def every_turn(number: Value) -> None:
            # The `and` tells LLVM that sums of the number cannot wrap, so they fold into addresses.
            scalar(self.op(ops.AND, number, self.width - 1))

        if self.mask is None:
            self.loop(0, self.width, every_turn, attr=TURNS, name="lane")
            return
        # A bit for each running lane. Testing each lane in turn would often be mispredicted.
        weights = const(tuple(1 << lane for lane in range(self.width)), i32)
        bits = self.value(ops.REDUCE, [self.op(ops.SELECT, self.mask, weights, 0)], i32, "or")

        def turn(left: Value) -> list[Value]:
            scalar(self.op(ops.AND, self.op(ops.CTZ, left), self.width - 1))
            return [self.op(ops.AND, left, self.plus(left, -1))]

        self.repeat(lambda left: self.op(ops.NE, left, 0), turn, [bits], TURNS)

    def lane_by_lane(self, type: Scalar, scalar: Callable[[Value], Value]) -> Value:
        """The same, for what gives a number."""
        slot, start = self.reserve(type, self.width)
        self.for_each_lane(lambda n: self.emit(ops.SET, (slot, self.plus(n, start), scalar(n))))
        return self.value(ops.GET, (slot, const(start, i32)), type, lanes=self.width)

    def arithmetic(self, op: Op, operands: Sequence[Lanes]) -> Lanes:
        """A pure op, at least one of whose operands varies."""
        type = op.result.type
        if isinstance(type, Int) and (ramp := self.as_ramp(op, operands)) is not None:
            reason = "Its lanes differ by constants, so one scalar stands for them all."
            self.because(op, "ramp", reason)
            return self.plus(ramp.base, ramp.steps[0]) if len(set(ramp.steps)) == 1 else ramp
        if is_call(op, self.target):
            reason = "`{}` is a call with no vector form, so the lanes take turns."
            self.because(op, "lane_by_lane", reason, op.kind.name)
            return self.lane_by_lane(
                type, lambda number: self.op(op.kind, *(self.lane(v, number) for v in operands))
            )
        self.because(op, "all_lanes", "It differs between iterations, so each has a lane.")
        result = Value(type, op.result.name, self.width)
        return self.emit(op.kind, [self.vector(each) for each in operands], [result])[0]

    def as_ramp(self, op: Op, operands: Sequence[Lanes]) -> Ramp | None:
        type = op.result.type
        if type not in (i32, i64) or not all(
            each.type in (i32, i64) and (isinstance(each, Ramp) or each.lanes == 1)
            for each in operands
        ):
            return None
        ramps = [each if isinstance(each, Ramp) else self.flat(each) for each in operands]
        if all(_is_zero(ramp.base) for ramp in ramps):
            assert op.kind.evaluate
            lanes = zip(*(ramp.steps for ramp in ramps), strict=True)
            steps = (op.kind.evaluate(ramps[0].type, type, *numbers) for numbers in lanes)
            ramp = Ramp(const(0, type), tuple(int(fit(step, type)) for step in steps), 0)
        elif (found := self.symbolic(op, ramps, operands)) is None:
            return None
        else:
            ramp = found
        return ramp if type is i64 or max(map(abs, ramp.steps)) < _SMALL_STEP else None

    def flat(self, value: Value) -> Ramp:
        if isinstance(value, Const) and abs(value.value) < _SMALL_STEP:
            return Ramp(const(0, value.type), (value.value,) * self.width, 0)
        return Ramp(value, (0,) * self.width)

    def symbolic(self, op: Op, ramps: Sequence[Ramp], operands: Sequence[Lanes]) -> Ramp | None:
        left, right = ramps[0], ramps[-1]
        if op.kind is ops.WIDEN:
            return left._replace(base=self.cast(left.base, i64, ops.WIDEN))
        if op.kind is ops.ADD or op.kind is ops.SUB:
            sign = 1 if op.kind is ops.ADD else -1
            steps = tuple(a + sign * b for a, b in zip(left.steps, right.steps, strict=True))
            base = self.plus(left.base, self.times(right.base, sign))
            return Ramp(base, steps, math.gcd(left.multiple, right.multiple))
        if op.kind is ops.MUL and isinstance(operands[0], Const):
            left, operands = right, operands[::-1]
        if not isinstance(operands[-1], Const):
            return None
        n = operands[-1].value
        if op.kind is ops.MUL:
            steps = tuple(step * n for step in left.steps)
            return Ramp(self.times(left.base, n), steps, abs(left.multiple * n))
        if op.kind in (ops.FLOORDIV, ops.MOD) and n > 0 and left.type is i32:
            low, high = self.facts.range(op.operands[0])
            if max(-low, high) < _FAR_FROM_WRAPPING:
                return self.divided(left, n, op.kind is ops.MOD)
        return None

    def divided(self, ramp: Ramp, n: int, wants_remainder: bool) -> Ramp | None:
        """An index of a blocked layout, if the lanes are known to sit squarely in their blocks."""
        if ramp.multiple % n == 0:
            if wants_remainder:
                return Ramp(const(0, i32), tuple(step % n for step in ramp.steps), 0)
            return Ramp(
                self.op(ops.FLOORDIV, ramp.base, n), tuple(step // n for step in ramp.steps)
            )
        if n % ramp.multiple or not all(0 <= step < ramp.multiple for step in ramp.steps):
            return None
        if wants_remainder:
            return ramp._replace(base=self.op(ops.MOD, ramp.base, n))
        return self.flat(self.op(ops.FLOORDIV, ramp.base, n))


def _is_zero(value: Value) -> bool:
    return isinstance(value, Const) and value.value == 0
