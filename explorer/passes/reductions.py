"""Gives each chunk of a parallel loop its own copy of what the loop sums."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from explorer.ir import PTR, Const, Local, Memory, Op, Program, Region, Value, const, ops, walk
from explorer.passes.promote import promoted
from explorer.passes.rewriter import Results, Rewriter, defined_values, is_parallel, used_values
from explorer.passes.target import Target
from explorer.typeir import SCALARS, Int, Scalar
from explorer.typeir.scalars import i32

_FIRST = const(0, i32)


def privatise_reductions(program: Program, target: Target) -> Program:
    """When a loop's iterations all add to the same place, it keeps a partial result in a register
    and updates the shared one once a chunk. Minima, maxima and the other updates go likewise."""
    reducer = _Reducer()
    kernel = program.kernel._replace(body=reducer.function(program.kernel))
    return (
        program._replace(kernel=kernel._replace(body=promoted(kernel)))
        if reducer.partials
        else program
    )


def identity(combine: str, type: Scalar) -> Const:
    """The value that changes nothing when it is combined."""
    if isinstance(type, Int):
        return const({"mul": 1, "and": -1, "min": type.max, "max": type.min}.get(combine, 0), type)
    # A minimum or maximum passes over NaN.
    return const({"add": -0.0, "mul": 1.0}.get(combine, math.nan), type)


def blind_updates(body: Region) -> dict[Any, list[Op]]:
    """For each area or variable that the region only ever updates, in one way and without looking
    at the old value, its updates."""
    touching: dict[Any, list[Op]] = defaultdict(list)
    for op in walk(body):
        if op.kind in (ops.CALL, ops.ZERO, ops.RELEASE):
            return {}
        if isinstance(op.attr, Memory):
            touching[op.attr.area].append(op)
        elif op.kind in (ops.GET, ops.SET, ops.COMBINE):
            touching[op.operands[0]].append(op)
    used = used_values(body) if touching else set()
    return {
        area: group
        for area, group in touching.items()
        if all(op.kind in (ops.MODIFY, ops.COMBINE) and op.result not in used for op in group)
        and len({(op.attr.combine, id(op.result.type)) for op in group}) == 1
    }


class _Reducer(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.partials: dict[Value, Value] = {}  # From an update's result to its variable.

    def visit(self, op: Op) -> Results:
        if op.kind is ops.CHUNKS:
            (body,) = op.regions
            chunk = self.region(
                body.params, lambda *_: self.around(body, partial(self.inline, body))
            )
            return self.add(op._replace(regions=(chunk,)))
        if is_parallel(op):
            return self.around(op.regions[0], partial(self.keep, op))
        if op.kind not in (ops.MODIFY, ops.COMBINE) or op.result not in self.partials:
            return None
        slot = self.partials[op.result]
        old = self.value(ops.GET, (slot, _FIRST), op.result.type)
        self.emit(ops.SET, (slot, _FIRST, self.op(ops.TABLE[op.attr.combine], old, op.operands[2])))
        return [old]

    def around(self, body: Region, emit: Callable[[], Results]) -> Results:
        """Emit a loop between making and flushing a partial result for each fixed place in it."""
        groups = blind_updates(body).values()
        inside = defined_values(body) if groups else set()
        by_address: dict[tuple[Value, ...], list[Op]] = defaultdict(list)
        for update in (each for group in groups for each in group):
            if inside.isdisjoint(update.operands[:2]) and update.result not in self.partials:
                by_address[update.operands[:2]].append(update)
        for updates in by_address.values():
            type, combine = updates[0].result.type, updates[0].attr.combine
            (slot,) = self.emit(ops.SLOT, (), [Value(PTR, "partial")], Local(type, (), combine))
            self.emit(ops.SET, (slot, _FIRST, identity(combine, type)))
            self.partials |= {update.result: slot for update in updates}
        results = emit()
        for updates in by_address.values():
            self.flush(updates[0])
        return results

    def flush(self, update: Op) -> None:
        type, self.span = update.result.type, update.span
        total = self.value(ops.GET, (self.partials[update.result], _FIRST), type)
        # If no update ran, its address was never checked. Bits are compared, for NaN and -0.0.
        bits = type if isinstance(type, Int) else SCALARS[f"i{type.bits}"]
        pair = (
            self.cast(v, bits, ops.BITCAST) for v in (total, identity(update.attr.combine, type))
        )
        operands = (*update.operands[:2], total)
        self.when(
            self.op(ops.NE, *pair), lambda: self.value(update.kind, operands, type, update.attr)
        )
