"""Predicates from which the op table builds each op's signature.

A signature's docstring is the remedy that is shown for an op that does not fit it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from explorer.ir.attributes import MAX_FAILURE_VALUES, ArraySymbol, Message
from explorer.ir.nodes import PTR, Op, Value
from explorer.typeir import Float, Int, Scalar, i32, i64, u1, u64

Signature = Callable[[Op], bool]
Family = type[Scalar] | tuple[type[Scalar], ...]
_NUMBERS = (Int, Float)
_FAMILY_NAMES = {Int: "integer type", Float: "float type"}
_COUNTS = {1: "one operand", 2: "two operands", 3: "three operands"}


def _described(remedy: str, signature: Signature) -> Signature:
    signature.__doc__ = remedy
    return signature


def alike(left: Sequence[Value], right: Sequence[Value]) -> bool:
    """Whether two lists of values agree in length, types and lanes."""
    if len(left) != len(right):
        return False
    for number, value in enumerate(left):
        if value.type is not right[number].type or value.lanes != right[number].lanes:
            return False
    return True


def _are(values: Sequence[Value], types: Sequence[Scalar | None]) -> bool:
    """Whether the values are scalars of exactly these types. None stands for any value."""
    if len(values) != len(types):
        return False
    for number, type in enumerate(types):
        if type is not None and (values[number].type is not type or values[number].lanes != 1):
            return False
    return True


def _combines(name: str | None, type: Scalar) -> bool:
    """Whether an update or a reduction of this type can use the op of this name."""
    if name in ("and", "or", "xor"):
        return isinstance(type, Int)
    return name in ("add", "sub", "mul", "min", "max") and type is not PTR


def typed(operands: Sequence[Scalar | None], results: Sequence[Scalar | None]) -> Signature:
    """Exactly these types, None standing for any."""
    takes, gives = (
        ", ".join(type.name if type else "a value" for type in types) or "nothing"
        for types in (operands, results)
    )
    return _described(
        f"it takes {takes}, and gives {gives}",
        lambda op: _are(op.operands, operands) and _are(op.results, results),
    )


# Arithmetic


def same(count: int, family: Family = _NUMBERS) -> Signature:
    """`count` operands and a result, all of one type from `family`."""
    kind = _FAMILY_NAMES.get(family, "type")  # type: ignore[arg-type]
    return _described(
        f"it takes {_COUNTS[count]} and gives a result, all of one {kind}; `cast` converts",
        lambda op: (
            len(op.results) == 1
            and alike(op.operands, op.results * count)
            and isinstance(op.result.type, family)
        ),
    )


def predicate(count: int, family: Family = Scalar) -> Signature:
    """`count` operands of one type, giving a truth value."""
    kind = _FAMILY_NAMES.get(family, "type")  # type: ignore[arg-type]
    return _described(
        f"it takes {_COUNTS[count]} of one {kind}, and gives a u1 for each lane",
        lambda op: (
            alike(op.operands, op.operands[:1] * count)
            and isinstance(op.operands[0].type, family)
            and alike(op.results, [Value(u1, None, op.operands[0].lanes)])
        ),
    )


def conversion(op: Op) -> bool:
    """it takes one value and gives a number with as many lanes; an address only becomes a u64"""
    (value,), (result,) = op.operands, op.results
    is_allowed = result.type is u64 if value.type is PTR else result.type is not PTR
    return is_allowed and value.lanes == result.lanes


def bitcast(op: Op) -> bool:
    """it takes one number, and gives one with as many bits and lanes"""
    source = op.operands[0].type
    return conversion(op) and source is not PTR and source.bits == op.result.type.bits


def widen(op: Op) -> bool:
    """it takes an i32 and gives an i64"""
    return conversion(op) and op.operands[0].type is i32 and op.result.type is i64


def select(op: Op) -> bool:
    """it takes a u1, and then two values of its result's type"""
    condition, (result,) = op.operands[0], op.results
    return (
        condition.type is u1
        and condition.lanes in (1, result.lanes)
        and alike(op.operands[1:], [result, result])
    )


# Vectors


def splat(op: Op) -> bool:
    """it takes a scalar, and gives a vector of that type"""
    (result,) = op.results
    return result.lanes > 1 and _are(op.operands, [result.type])


def pack(op: Op) -> bool:
    """it takes a scalar for each lane of the vector that it gives"""
    (result,) = op.results
    return result.lanes > 1 and _are(op.operands, [result.type] * result.lanes)


def lane(op: Op) -> bool:
    """it takes a vector and an i32, and gives a scalar of the vector's type"""
    vector = op.operands[0]
    return vector.lanes > 1 and _are((*op.operands, *op.results), [None, i32, vector.type])


def shuffle(op: Op) -> bool:
    """it takes two vectors of one type, and names one of their lanes for each of its own"""
    first = op.operands[0]
    return (
        min(first.lanes, len(op.attr)) > 1
        and alike(op.operands, (first, first))
        and alike(op.results, [Value(first.type, None, len(op.attr))])
        and 0 <= min(op.attr) <= max(op.attr) < 2 * first.lanes
    )


def reduce(op: Op) -> bool:
    """it takes add, mul, min, max, and, or or xor, and a vector, and gives a scalar"""
    (vector,) = op.operands
    is_known = op.attr != "sub" and _combines(op.attr, vector.type)
    return is_known and vector.lanes > 1 and _are(op.results, [vector.type])


def first_lane(op: Op) -> bool:
    """it takes a vector of up to 32 u1, and gives an i32"""
    (mask,) = op.operands
    return mask.type is u1 and 1 < mask.lanes <= 32 and _are(op.results, [i32])


def masked(loads: bool, scattered: bool = False) -> Signature:
    """An address, a vector unless it `loads` one, and a mask."""

    def fits(op: Op) -> bool:
        base, offset, *stored, mask = op.operands
        (vector,) = (*stored, *op.results)
        wanted = Value(PTR), Value(i64, None, mask.lanes if scattered else 1)
        return (
            len(op.results) == loads
            and alike((base, offset), wanted)
            and mask.type is u1
            and vector.lanes == mask.lanes > 1
        )

    offsets = "an i64 for each lane" if scattered else "an i64"
    rest = "and a mask, and gives a vector" if loads else "a vector and a mask"
    return _described(f"it takes a ptr, {offsets}, {rest}", fits)


# Fields, arrays and memory


def _indices(values: Sequence[Value], count: int) -> bool:
    return len(values) == count and all(
        (v.type is i32 or v.type is i64) and v.lanes == 1 for v in values
    )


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
            and _are(values, [target.dtype] * len(values))
            and (not (takes_value and gives_value) or _combines(op.attr.combine, target.dtype))
        )

    does = " and ".join(["takes"] * takes_value + ["gives"] * gives_value)
    return _described(
        f"its index is of i32 or i64, and it {does} a value of its field's type", fits
    )


def on_bits(takes_values: bool, gives_value: bool) -> Signature:
    """An address, a number of bits, and perhaps a value for each field."""

    def fits(op: Op) -> bool:
        types = [field.types[field.member].computed for field in op.attr.fields]
        given = types if takes_values else []
        return (
            _are(op.operands, [PTR, i64, i32, *given])
            and _are(op.results, types if gives_value else [])
            and (len(types) == 1 or not gives_value)
            and (not (takes_values and gives_value) or _combines(op.attr.combine, types[0]))
        )

    return _described("its values have the types that its fields are computed in", fits)


def indexed(extra: int, *results: Scalar) -> Signature:
    """An index into the target, `extra` entries longer than the target has axes."""
    return _described(
        f"it takes an index of i32 or i64, and gives {results[0] if results else 'nothing'}",
        lambda op: _indices(op.operands, op.attr.target.ndim + extra) and _are(op.results, results),
    )


def size(op: Op) -> bool:
    """it names one of an array's axes, and gives an i32"""
    return not op.operands and _are(op.results, [i32]) and op.attr.axis < op.attr.array.ndim


def stride(op: Op) -> bool:
    """it names one of the axes of an array or of its elements, and gives an i64"""
    return not op.operands and _are(op.results, [i64]) and op.attr.axis < op.attr.array.rank


def changing(position: Scalar) -> Signature:
    """An address, a position from there, and a value to combine with what is found."""

    def fits(op: Op) -> bool:
        (old,) = op.results
        return (
            _are(op.operands[:2], [PTR, position])
            and alike(op.operands[2:], [old])
            and (old.lanes == 1 or not op.attr.atomic)
            and _combines(op.attr.combine, old.type)
        )

    return _described(f"it takes a ptr, an {position} and a number, and gives the old number", fits)


def swap(op: Op) -> bool:
    """it takes a ptr, an i64 and two integers of the type that it gives"""
    type = op.result.type
    is_word = isinstance(type, Int) and type is not u1
    return is_word and _are((*op.operands, *op.results), [PTR, i64, type, type, type])


# Reports


def _fills(values: Sequence[Value], message: Message) -> bool:
    return len(values) == len(message.specs) and all(value.lanes == 1 for value in values)


def reported(op: Op) -> bool:
    """it takes a scalar for each `{}` of its text, and gives nothing"""
    return _fills(op.operands, op.attr) and not op.results


def check(op: Op) -> bool:
    """it takes a u1, and a scalar for each `{}` of its message, up to 32"""
    values = op.operands[1:]
    return (
        _are(op.operands[:1], [u1])
        and _fills(values, op.attr.message)
        and len(values) <= MAX_FAILURE_VALUES
        and not op.results
    )


def record(op: Op) -> bool:
    """it takes the words of a record, and gives nothing"""
    return bool(op.operands) and not op.results


# Control


def call(op: Op) -> bool:
    """its operands and results are those in the head of its function"""
    return True  # Only the verifier, which has the whole program, can tell.


def branch(op: Op) -> bool:
    """it takes a u1, and both of its arms yield a value for each of its results"""
    return (
        _are(op.operands, [u1])
        and len(op.regions) == 2
        and all(not arm.params and alike(arm.yields, op.results) for arm in op.regions)
    )


def counted_loop(op: Op) -> bool:
    """its bounds are i32, and it starts `with`, yields and gives the same types"""
    (body,) = op.regions
    return _are((*op.operands[:2], body.params[0]), [i32] * 3) and all(
        alike(values, op.results) for values in (op.operands[2:], body.params[1:], body.yields)
    )


def conditional_loop(op: Op) -> bool:
    """`continue if` takes a u1 and then its results, and its body yields what it starts `with`"""
    test, body = op.regions
    return (
        _are(test.yields[:1], [u1])
        and all(alike(values, op.operands) for values in (test.params, body.yields))
        and all(alike(values, op.results) for values in (test.yields[1:], body.params))
    )


def field_loop(op: Op) -> bool:
    """it has a counter for each axis of a field or a node, and yields and gives nothing"""
    (body,), target = op.regions, op.attr.target
    has_cells = not isinstance(target, ArraySymbol)
    return has_cells and _are(body.params, [i32] * target.ndim) and not (op.results or body.yields)


def chunks(op: Op) -> bool:
    """its bounds are i32, and it yields and gives nothing"""
    (body,) = op.regions
    return _are((*op.operands, *body.params), [i32] * 5) and not (op.results or body.yields)


def try_finally(op: Op) -> bool:
    """it has a `finally`, and yields and gives nothing"""
    values = [*op.operands, *op.results, *(v for r in op.regions for v in (*r.params, *r.yields))]
    return len(op.regions) == 2 and not values
