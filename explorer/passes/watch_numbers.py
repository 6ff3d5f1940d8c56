"""Makes a kernel report each NaN or infinity that it makes from finite values, and where it lands.

Every float gets a companion, its origin: an integer that says which event made it non-finite, or 0.
Origins flow wherever floats do, through variables, branches and calls, until one is stored:

    %r = div %a, %b         %r = div %a, %b
                            %o = if %r is finite: 0, else: call made(%a, %b, %r, origins of both)
    write x[%i], %r         write x[%i], %r
                            if %o: call landed(%o)

So a NaN that `select` throws away is never blamed for another one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum

from explorer.ir import PTR, Access, Function, Local, Op, Program, Region, Value, const, ops
from explorer.ir.queries import values_of
from explorer.passes.rewriter import Results, Rewriter
from explorer.typeir import Float, f64, i32, i64

# An origin is the number of the event in its launch, from 1, above the number of the op.
OP_BITS = 24
_NONE = const(0, i64)
_MADE, _LANDED = "made.note", "landed.note"
# These give a finite result exactly when they are given a finite operand.
_PASSING_ON = (ops.NEG, ops.ABS, ops.FLOOR, ops.CEIL, ops.ROUND, ops.SIN, ops.COS)


class Note(IntEnum):
    """The kinds of record that are not accesses. They take the place of a probe's number."""

    MADE = -1  # Its origin, its value, and two operands.
    LANDED = -2  # Its origin. The access before this stored it.
    RETURNED = -3  # Its origin.
    WILD = -4  # The probe of an access that was out of bounds, and skipped.


def watch_numbers(program: Program) -> tuple[Program, list[Op]]:
    """The program with a `trace` op for each note, and the ops that origins count among."""
    watcher = _Watcher(program)
    done = program.rewritten(watcher.function)
    added = (watcher.made_function(), watcher.landed_function())
    return done._replace(functions=(*done.functions, *added)), watcher.makers


def _is_float(value: Value) -> bool:
    return isinstance(value.type, Float)


class _Watcher(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self.makers: list[Op] = []
        self.origins: dict[Value, Value] = {}  # A variable of floats has a variable of them.
        self.events = Value(PTR, "events")  # The variable that counts them.

    def origin(self, value: Value) -> Value:
        """What comes from memory, from an argument or from a constant was not made here."""
        return self.origins.get(value, _NONE)

    def with_origins(self, values: Sequence[Value]) -> tuple[Value, ...]:
        return (*values, *map(self.origin, filter(_is_float, values)))

    def with_new_origins(self, values: Sequence[Value]) -> tuple[Value, ...]:
        for value in filter(_is_float, values):
            self.origins[value] = Value(i64, "origin")
        return self.with_origins(values)

    # Regions hand origins on beside their values

    def function(self, function: Function) -> Region:
        self.span = function.span
        if function is self.program.kernel:
            return self.region(function.body.params, lambda *_: self.kernel_body(function.body))
        params = (*self.with_new_origins(function.body.params), Value(i64, "events"))
        return self.region(params, lambda *_: self.function_body(function.body, params[-1]))

    def function_body(self, body: Region, events: Value) -> Sequence[Value]:
        """A real function is given the count of events, and gives it back."""
        self.events = self.variable("events", Local(i64))
        self.write_variable(self.events, events)
        return (*self.with_origins(self.inline(body)), self.read_variable(self.events, i64))

    def kernel_body(self, body: Region) -> Sequence[Value]:
        self.events = self.variable("events", Local(i64))
        results = self.inline(body)
        for result in results:
            self.land(result, Note.RETURNED)
        return results

    def rewrite(self, region: Region) -> Region:
        params = self.with_new_origins(region.params)
        return self.region(params, lambda *_: self.with_origins(self.inline(region)))

    def visit(self, op: Op) -> Results:
        if op.regions or op.kind is ops.CALL:
            operands, results = self.with_origins(op.operands), self.with_new_origins(op.results)
            if op.kind is ops.CALL:
                operands, results = (*operands, self.next_event()), (*results, Value(i64))
            self.keep(op._replace(operands=operands, results=results))
            if op.kind is ops.CALL:
                self.write_variable(self.events, results[-1])
            return op.results
        self.add(op)
        if op.kind is ops.SLOT and isinstance(op.attr.dtype, Float):
            self.origins[op.result] = self.variable("origins", Local(i64, op.attr.element_shape))
        elif op.kind in ops.ON_VARIABLES:
            self.follow_variable(op)
        elif op.kind in (ops.WRITE, ops.UPDATE) and isinstance(op.operands[-1].type, Float):
            for value in values_of(op):
                self.land(self.combined(op) if op.kind is ops.UPDATE else value, Note.LANDED)
        elif op.kind.evaluate and isinstance(op.result.type, Float):
            self.origins[op.result] = self.origin_of_result(op)
        return op.results

    def follow_variable(self, op: Op) -> None:
        slot, component, *_ = op.operands
        if not isinstance((op.results or op.operands)[-1].type, Float):
            return
        place = (self.origin(slot), component)
        if op.results:
            self.origins[op.result] = self.value(ops.GET, place, i64)
        if op.kind is not ops.GET:
            stored = self.combined(op) if op.kind is ops.COMBINE else op.operands[-1]
            self.emit(ops.SET, (*place, self.origin(stored)))

    def combined(self, update: Op) -> Value:
        """What an update has stored, worked out again so that it too is watched."""
        operands = (update.result, update.operands[-1])
        op = Op(
            ops.TABLE[update.attr.combine], operands, (operands[0].twin(),), None, (), self.span
        )
        self.visit(op)
        return op.result

    # Making and landing

    def origin_of_result(self, op: Op) -> Value:
        first, last = op.operands[0], op.operands[-1]
        if op.kind is ops.SELECT:
            return self.op(ops.SELECT, first, *map(self.origin, op.operands[1:]))
        if op.kind is ops.CAST:  # Only f16 is too small for an integer.
            is_float = isinstance(first.type, Float)
            can_overflow = op.result.type.bits < (first.type.bits if is_float else 32)
        else:
            can_overflow = op.kind not in (*_PASSING_ON, ops.BITCAST)
        if not can_overflow:
            return self.origin(first)

        def call() -> Sequence[Value]:
            numbers = [self.cast(each, f64) for each in (op.result, first, last)]
            known = (const(len(self.makers), i64), self.origin(first), self.origin(last))
            self.makers.append(op)
            return [self.value(ops.CALL, (*numbers, *known, self.next_event()), i64, _MADE)]

        is_not_finite = self.op(ops.NOT, self.is_finite(op.result))
        return self.branch(is_not_finite, call, lambda: [_NONE], ops.RARELY)[0]

    def next_event(self) -> Value:
        operands = (self.events, const(0, i32), const(1, i64))
        return self.plus(self.value(ops.COMBINE, operands, i64, Access(None, "add")), 1)

    def is_finite(self, value: Value) -> Value:
        return self.op(ops.LT, self.op(ops.ABS, value), math.inf)

    def land(self, value: Value, note: Note) -> None:
        def call() -> None:
            self.emit(ops.CALL, (const(note, i64), origin), (), _LANDED)

        if (origin := self.origin(value)) is not _NONE:
            self.branch(self.op(ops.NE, origin, 0), call, None, ops.RARELY)

    def made_function(self) -> Function:
        """It gives a non-finite result its origin: a new one if both operands were finite."""
        result, first, last = (Value(f64) for _ in range(3))
        op, of_first, of_last, event = (Value(i64) for _ in range(4))

        def new() -> Sequence[Value]:
            origin = self.op(ops.OR, self.op(ops.SHL, event, OP_BITS), op)
            self.emit(ops.TRACE, (const(Note.MADE, i64), origin, result, first, last))
            return [origin]

        def inherited() -> Sequence[Value]:
            return [self.op(ops.SELECT, self.op(ops.NE, of_first, 0), of_first, of_last)]

        def body(*_: Value) -> Sequence[Value]:
            are_finite = self.op(ops.AND, self.is_finite(first), self.is_finite(last))
            return self.branch(are_finite, new, inherited)

        params = (result, first, last, op, of_first, of_last, event)
        return Function(_MADE, self.region(params, body), self.program.kernel.span)

    def landed_function(self) -> Function:
        def body(note: Value, origin: Value) -> None:
            self.emit(ops.TRACE, (note, origin))

        region = self.region((Value(i64), Value(i64)), body)
        return Function(_LANDED, region, self.program.kernel.span)
