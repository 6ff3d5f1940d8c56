"""Predicates from which the op table builds each op's signature."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from explorer.ir.nodes import PTR, Op, Value
from explorer.typeir import Float, Int, Scalar, i32, i64, u1

Signature = Callable[[Op], bool]


def alike(left: Sequence[Value], right: Sequence[Value]) -> bool:
    """Whether two lists of values agree in length, types and lanes."""
    return len(left) == len(right) and all(
        a.type is b.type and a.lanes == b.lanes for a, b in zip(left, right, strict=True)
    )


def same(count: int, family: type[Scalar] | tuple[type[Scalar], ...] = (Int, Float)) -> Signature:
    """`count` operands and a result, all of one type from `family`."""
    return lambda op: alike(op.operands, op.results * count) and isinstance(op.result.type, family)


def predicate(count: int) -> Signature:
    """`count` operands of one type, giving a truth value."""
    return lambda op: (
        alike(op.operands, op.operands[:1] * count)
        and op.result.type is u1
        and op.result.lanes == op.operands[0].lanes
    )


def typed(operands: Sequence[Scalar | None], results: Sequence[Scalar | None]) -> Signature:
    """Exactly these types, None standing for any."""

    def fits(values: Sequence[Value], types: Sequence[Scalar | None]) -> bool:
        return len(values) == len(types) and all(
            type is None or value.type is type for value, type in zip(values, types, strict=True)
        )

    return lambda op: fits(op.operands, operands) and fits(op.results, results)


def conversion(op: Op) -> bool:
    return len(op.operands) == 1 and op.operands[0].lanes == op.result.lanes


def bitcast(op: Op) -> bool:
    return conversion(op) and op.operands[0].type.bits == op.result.type.bits


def select(op: Op) -> bool:
    return op.operands[0].type is u1 and alike(op.operands[1:], op.results * 2)


def splat(op: Op) -> bool:
    return alike(op.operands, [Value(op.result.type)])


def pack(op: Op) -> bool:
    return alike(op.operands, [Value(op.result.type)] * op.result.lanes)


def shuffle(op: Op) -> bool:
    first = op.operands[0]
    return (
        alike(op.operands, (first, first))
        and alike(op.results, [Value(first.type, None, len(op.attr))])
        and all(0 <= lane < 2 * first.lanes for lane in op.attr)
    )


def _indices(values: Sequence[Value], count: int) -> bool:
    return len(values) == count and all(v.type is i32 or v.type is i64 for v in values)


def element(takes_value: bool, gives_value: bool) -> Signature:
    """A component, an index, and perhaps a value of the target's type."""

    def fits(op: Op) -> bool:
        target = op.attr.target
        count = 1 + target.ndim
        values = (*op.operands[count:], *op.results)
        allowed = [int(takes_value)]
        if takes_value and not gives_value and getattr(target, "stored", None):
            allowed.append(math.prod(target.element_shape))
        return (
            _indices(op.operands[:count], count)
            and len(op.operands) - count in allowed
            and len(op.results) == gives_value
            and all(value.type is target.dtype for value in values)
        )

    return fits


def on_bits(takes_values: bool, gives_value: bool) -> Signature:
    """An address, a number of bits, and perhaps a value for each field."""

    def fits(op: Op) -> bool:
        types = [field.types[field.member].computed for field in op.attr.fields]
        given = types if takes_values else []
        return typed([PTR, i64, i32, *given], types if gives_value else [])(op)

    return fits


def indexed(extra: int, *results: Scalar) -> Signature:
    """An index into the target, `extra` entries longer than the target has axes."""
    return lambda op: (
        _indices(op.operands, op.attr.target.ndim + extra)
        and tuple(value.type for value in op.results) == results
    )


def reported(op: Op) -> bool:
    return len(op.operands) == len(op.attr.specs)


def check(op: Op) -> bool:
    condition, *values = op.operands
    return (
        condition.type is u1
        and len(values) == len(op.attr.message.specs)
        and all(value.lanes == 1 for value in op.operands)
    )


def branch(op: Op) -> bool:
    return (
        alike(op.operands, [Value(u1)])
        and len(op.regions) == 2
        and all(not arm.params and alike(arm.yields, op.results) for arm in op.regions)
    )


def counted_loop(op: Op) -> bool:
    (body,) = op.regions
    return alike((*op.operands[:2], body.params[0]), [Value(i32)] * 3) and all(
        alike(values, op.results) for values in (op.operands[2:], body.params[1:], body.yields)
    )


def conditional_loop(op: Op) -> bool:
    test, body = op.regions
    return (
        alike(test.yields[:1], [Value(u1)])
        and all(alike(values, op.operands) for values in (test.params, body.yields))
        and all(alike(values, op.results) for values in (test.yields[1:], body.params))
    )


def field_loop(op: Op) -> bool:
    return alike(op.regions[0].params, [Value(i32)] * op.attr.target.ndim) and not op.results


def chunks(op: Op) -> bool:
    return alike((*op.operands, *op.regions[0].params), [Value(i32)] * 5) and not op.results


def try_finally(op: Op) -> bool:
    values = [*op.operands, *op.results, *(v for r in op.regions for v in (*r.params, *r.yields))]
    return len(op.regions) == 2 and not values


def addressed(*rest: Scalar | None, gives_value: bool) -> Signature:
    """A base address and a byte offset, then `rest`."""
    return typed((PTR, i64, *rest), (None,) if gives_value else ())
