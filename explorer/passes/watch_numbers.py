"""Makes a kernel report each NaN or infinity that it makes from finite values, and where it lands.

Every float gets a companion, its origin: an integer that says which event made it non-finite, or 0.
Origins flow wherever floats do, through variables, branches and calls, until one is stored:

    %q = div %a, %b         %q = div %a, %b
    %r = add %q, %c         %r = add %q, %c
                            %of_r = if %r is finite: 0, else:
                                %of_q = call origin(%q, %a, %b, %of_a, %of_b)
                                call origin(%r, %q, %c, %of_q, %of_c)
    write x[%i], %r         write x[%i], %r
                            if %of_r: call landed(%of_r)

A whole run of arithmetic is tested at once, since `%r` could not be finite unless `%q` was. Origins
are exact: a NaN that `select` throws away is never blamed for another one.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import partial, reduce

from explorer.ir import PTR, Access, Function, Local, Op, Program, Region, Value, const, ops
from explorer.ir.queries import uses, values_of
from explorer.passes.rewriter import Results, Rewriter
from explorer.typeir import Float, Scalar, f64, i32, i64

# An origin is the number of the event in its launch, from 1, above the number of the op.
OP_BITS = 24
_NONE = const(0, i64)
_LANDED = "landed.note"
# These give a finite result exactly when they are given a finite operand.
_PASSING_ON = (ops.NEG, ops.ABS, ops.FLOOR, ops.CEIL, ops.ROUND, ops.SIN, ops.COS)
# These never give a finite result unless all their operands are finite.
_STRICT = (*_PASSING_ON, ops.ADD, ops.SUB, ops.MUL, ops.SQRT, ops.LOG, ops.CAST)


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
    added = (*map(watcher.origin_function, watcher.types), watcher.landed_function())
    return done._replace(functions=(*done.functions, *added)), watcher.makers


def _is_float(value: Value) -> bool:
    return isinstance(value.type, Float)


def _never_hidden(op: Op) -> Sequence[Value]:
    """The operands that are sure to be finite if the result is."""
    if op.kind is ops.DIV:
        return op.operands[:1]
    return op.operands if op.kind in _STRICT else ()


def _can_make(op: Op) -> bool:
    if op.kind is ops.CAST:  # Only f16 is too small for an integer.
        source = op.operands[0]
        return op.result.type.bits < (source.type.bits if _is_float(source) else 32)
    return op.kind not in (*_PASSING_ON, ops.BITCAST)


class _Watcher(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self.makers: list[Op] = []
        self.origins: dict[Value, Value] = {}  # A variable of floats has a variable of them.
        self.types: dict[Scalar, None] = {}  # Those that need an `origin_function`.
        self.run: list[Op] = []
        self.uses = Counter(v for each in program.all_functions for v in uses(each.body))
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

    def inline(self, region: Region, arguments: Sequence[Value] = ()) -> tuple[Value, ...]:
        results = super().inline(region, arguments)
        self.end_run()
        return results

    def rewrite(self, region: Region) -> Region:
        params = self.with_new_origins(region.params)
        return self.region(params, lambda *_: self.with_origins(self.inline(region)))

    def visit(self, op: Op) -> Results:
        if op.kind.effect not in ("pure", "read"):
            self.end_run()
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
            self.run.append(op)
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
        self.uses[op.result] += 1
        self.visit(op)
        self.end_run()
        return op.result

    # Runs of arithmetic

    def end_run(self) -> None:
        """Test the arithmetic since the last time, and give origins to what is used after it."""
        run, self.run = self.run, []
        if not run:
            return
        within = Counter(operand for op in run for operand in op.operands)
        later = [op.result for op in run if self.uses[op.result] > within[op.result]]
        shown = {operand for op in run for operand in _never_hidden(op)}
        tests = [self.is_finite(op.result) for op in run if op.result not in shown]

        def follow() -> Sequence[Value]:
            event = self.op(ops.SHL, self.next_event(), OP_BITS)
            for op in run:
                self.origins[op.result] = self.origin_of_result(op, event)
            return [self.origins[value] for value in later]

        is_any_bad = self.op(ops.NOT, reduce(partial(self.op, ops.AND), tests))
        origins = self.branch(is_any_bad, follow, lambda: [_NONE] * len(later), ops.RARELY)
        self.origins.update(zip(later, origins, strict=True))

    def origin_of_result(self, op: Op, event: Value) -> Value:
        first, last = op.operands[0], op.operands[-1]
        if op.kind is ops.SELECT:
            return self.op(ops.SELECT, first, *map(self.origin, op.operands[1:]))
        if not _can_make(op):
            return self.origin(first)
        type = op.result.type if op.result.type is first.type else f64
        numbers = [self.cast(each, type) for each in (op.result, first, last)]
        known = (self.origin(first), self.origin(last), event, const(len(self.makers), i64))
        self.makers.append(op)
        self.types[type] = None
        return self.value(ops.CALL, (*numbers, *known), i64, f"origin.{type}")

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

    # The functions that it calls

    def origin_function(self, type: Scalar) -> Function:
        """A result that is not finite gets a new origin if both its operands were."""
        result, first, last = (Value(type) for _ in range(3))
        of_first, of_last, event, op = (Value(i64) for _ in range(4))

        def new() -> Sequence[Value]:
            origin = self.op(ops.OR, event, op)
            self.emit(ops.TRACE, (const(Note.MADE, i64), origin, result, first, last))
            return [origin]

        def inherited() -> Sequence[Value]:
            return [self.op(ops.SELECT, self.op(ops.NE, of_first, 0), of_first, of_last)]

        def not_finite() -> Sequence[Value]:
            are_finite = self.op(ops.AND, self.is_finite(first), self.is_finite(last))
            return self.branch(are_finite, new, inherited)

        def body(*_: Value) -> Sequence[Value]:
            return self.branch(self.is_finite(result), lambda: [_NONE], not_finite)

        region = self.region((result, first, last, of_first, of_last, event, op), body)
        return Function(f"origin.{type}", region, self.program.kernel.span)

    def landed_function(self) -> Function:
        def body(note: Value, origin: Value) -> None:
            self.emit(ops.TRACE, (note, origin))

        region = self.region((Value(i64), Value(i64)), body)
        return Function(_LANDED, region, self.program.kernel.span)
