"""Moves a generated program to another type, or to other data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.errors import CompileError
from explorer.homework.editing import every_op
from explorer.homework.generating.edges import TYPES
from explorer.homework.generating.expressions import arity
from explorer.homework.generating.playgrounds import Playground, playground
from explorer.homework.generating.samples import Sample
from explorer.ir import (
    Access,
    Const,
    Function,
    Local,
    Loop,
    Op,
    Program,
    Region,
    Value,
    const,
    ops,
    verify,
)
from explorer.ir.arithmetic import cast
from explorer.ir.queries import index_of, values_of
from explorer.passes.custom import RuleBuilder
from explorer.typeir import Int, Scalar, i32, u1


def retyped(sample: Sample, old: Scalar, new: Scalar) -> Sample | None:
    """The sample with one type in place of another, if its ops can work on that."""
    data = sample.data
    if data.type is old:
        data = playground(new, data.size, data.is_aliased, data.kind)
    return copied(sample, data, old, new) if new is not u1 else None


def in_every_type(sample: Sample) -> list[Sample]:
    """The sample in each type, or in each pair if it works with two. The commonest come last."""
    indices = _indices(sample.program)
    values = [
        value for op in every_op(sample.program) for value in (*op.results, *op.operands[-1:])
    ]
    own = [value.type for value in values if value not in indices and value.type in TYPES[:-1]]
    found = [sample]
    for old in list(dict.fromkeys(own))[:2]:
        copies = (retyped(each, old, new) for each in found for new in TYPES if new is not old)
        found += list(filter(None, copies))
    return found[:0:-1]


def on_other_data(sample: Sample) -> list[Sample]:
    """The sample with a sparse field or an array, say, in place of each field that it has."""
    data = playground(sample.data.type, sample.data.size, True, sample.data.kind)
    aliased = copied(sample, data) or sample
    touched = [op.attr.target for op in every_op(aliased.program) if op.kind in ops.ON_ELEMENTS]
    return [
        Sample(data.program(_moved(aliased.program.kernel, old, new)), data)
        for old in dict.fromkeys(touched)
        for new in (data.x, data.sparse, data.a)
        if new != old
    ]


def _moved(kernel: Function, old: Any, new: Any) -> Region:
    def rule(op: Op, builder: RuleBuilder) -> Sequence[Value] | None:
        if op.kind not in ops.ON_ELEMENTS or op.attr.target != old:
            return None
        zero = const(0, i32)
        operands = (zero, *(index_of(op)[:1] or [zero]), *values_of(op))
        return builder.add(op._replace(operands=operands, attr=op.attr._replace(target=new)))

    return RuleBuilder(rule).function(kernel)


def copied(sample: Sample, data: Playground, old: Scalar = i32, new: Scalar = i32) -> Sample | None:
    """The sample on another playground, and perhaps with another type, if it makes sense there."""
    symbols = {each.name: each for each in (*data.symbols, data.a, data.b)}
    indices = _indices(sample.program)
    twins: dict[Value, Value] = {}

    def values(given: Sequence[Value]) -> tuple[Value, ...]:
        for value in given:
            if value.type is old and value not in twins and value not in indices:
                is_constant = isinstance(value, Const)
                twins[value] = _constant(value, new) if is_constant else Value(new, value.name)
        return tuple(twins.get(value, value) for value in given)

    def attribute(attr: Any) -> Any:
        if isinstance(attr, Access | Loop) and attr.target:
            return attr._replace(target=symbols[attr.target.name])
        return attr._replace(dtype=new) if isinstance(attr, Local) and attr.dtype is old else attr

    def copy(op: Op) -> Op:
        is_on_indices = op.kind.evaluate and not indices.isdisjoint(op.operands + op.results)
        kept = len(op.operands) if is_on_indices else _count_of_indices(op)
        operands = op.operands[:kept] + values(op.operands[kept:])
        regions = tuple(map(region, op.regions))
        return Op(op.kind, operands, values(op.results), attribute(op.attr), regions, None)

    def region(given: Region) -> Region:
        return Region(values(given.params), tuple(map(copy, given.ops)), values(given.yields))

    program = data.program(region(sample.program.kernel.body))
    try:
        verify(program)
    except CompileError:
        return None
    return (
        Sample(program, data) if all(_is_usual(op, data.type) for op in every_op(program)) else None
    )


def _count_of_indices(op: Op) -> int:
    """How many of an op's first operands say where, or how often. Those stay i32."""
    if op.kind in (ops.WRITE, ops.UPDATE, ops.CALL):
        return len(op.operands) - 1
    if op.kind in ops.LOGICAL:
        return len(op.operands)
    return 2 if op.kind in ops.ON_VARIABLES or op.kind is ops.FOR else 0


def _indices(program: Program) -> set[Value]:
    """The counters, and what indices and bounds are made from. None is a constant."""
    found: set[Value] = set()
    for op in reversed(every_op(program)):
        is_on_indices = op.kind.evaluate and op.result in found
        given = op.operands if is_on_indices else op.operands[: _count_of_indices(op)]
        found.update(each for each in given if each.type is i32 and not isinstance(each, Const))
        if op.kind in (ops.FOR, ops.EACH):
            found.add(op.regions[0].params[0])
    return found


def _is_usual(op: Op, type: Scalar) -> bool:
    """Whether the front end could have made an op that is well formed."""
    if op.kind in (ops.SET, ops.COMBINE) and op.operands[2].type is not type:
        return False
    if op.kind in (ops.UPDATE, ops.COMBINE):
        return bool(arity(ops.TABLE[op.attr.combine], op.result.type))
    if op.kind is ops.WITHIN:
        return isinstance(op.operands[0].type, Int)
    return op.kind not in (ops.CAST, ops.BITCAST) or op.operands[0].type is not op.result.type


def _constant(old: Any, type: Scalar) -> Const:
    """A constant in another type. The greatest number stays so, as does the highest bit's."""
    if isinstance(old.type, Int) and isinstance(type, Int):
        meanings = {old.type.max: type.max, old.type.bits - 1: type.bits - 1}
        meanings |= {old.type.min: type.min, 0: 0, old.type.bits: type.bits}
        return const(meanings.get(old.value, old.value), type)
    return const(cast(old.type, type, old.value), type)
