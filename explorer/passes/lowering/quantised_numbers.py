"""Emits the arithmetic between a quantised number's bits and its value.

An integer keeps its low bits, so one that is too large wraps. Reading a signed one copies its top
bit upwards, by a shift left and an arithmetic shift right.

A fixed-point number is an integer that counts steps of a known size. In steps of 0.25, 1.3 is 5.2
steps, which rounds to 5 and reads back as 1.25. Its error is the same everywhere in its range.

A float is an f32 with the ends cut off. Its error is in proportion to its size:

    f32            sign | exponent (8) | fraction (23)
    float(5, 10)   sign | fraction (9) | exponent (5)

Adding half of the last kept digit before cutting rounds to nearest, and a carry out of the fraction
raises the exponent just as it should. The short exponent covers the middle of the long one's range.
Below that a number becomes zero. Above it the exponent spills into the digits, as in Taichi.

Floats that share an exponent use that of the largest. The others are shifted right to match, as
when adding by hand, so they no longer start with a one and the leading digit has to be stored. That
suits a vector, whose small components matter little beside its large ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from explorer.ir import Builder, Value, const, ops
from explorer.typeir import Int, Quant, f32, i32, i64, packing, u32, u64

_FRACTION = 23  # The bits of an f32 below its exponent.


def unsigned_for(bits: int) -> Int:
    return u32 if bits <= 32 else u64


def low_bits(b: Builder, value: Value, count: int) -> Value:
    return value if count >= value.type.bits else b.op(ops.AND, value, (1 << count) - 1)


def encode(b: Builder, types: Sequence[Quant], values: Sequence[Value]) -> Value:
    """The bits of a group of numbers. There may be rubbish above them."""
    type, unsigned = types[0], unsigned_for(packing.group_bits(types))
    if len(types) > 1:
        return _encode_shared(b, types, values, unsigned)
    if type.exponent:
        return _encode_float(b, type, values[0])
    return b.cast(values[0] if type.scale is None else _steps(b, type, values[0]), unsigned)


def decode(b: Builder, types: Sequence[Quant], bits: Value, member: int) -> Value:
    """The value of one member of a group."""
    type = types[member]
    if type.exponent:
        return b.cast(_decode_float(b, types, bits, member), type.computed)
    if type.signed:
        spare, signed = bits.type.bits - type.bits, i32 if bits.type is u32 else i64
        bits = b.op(ops.SHR, b.op(ops.SHL, b.cast(bits, signed), spare), spare)
    value = b.cast(b.cast(bits, type.whole_type), type.computed)
    return value if type.scale is None else b.op(ops.MUL, value, type.scale)


def _steps(b: Builder, type: Quant, value: Value) -> Value:
    assert type.scale
    scaled = b.op(ops.MUL, value, 1 / type.scale)
    half = b.op(ops.SELECT, b.op(ops.LT, scaled, 0), const(-0.5, value.type), 0.5)
    return b.cast(b.op(ops.ADD, scaled, half), type.whole_type)


# Floats


def _bits_of(b: Builder, value: Value) -> Value:
    return b.cast(b.cast(value, f32), u32, ops.BITCAST)


def _exponent_of(b: Builder, bits: Value) -> Value:
    return low_bits(b, b.op(ops.SHR, bits, _FRACTION), 8)


def _shortened(b: Builder, type: Quant, exponent: Value) -> Value:
    """An f32's exponent as the type stores it. Zero means too small."""
    return b.op(ops.SUB, b.op(ops.MAX, exponent, type.exponent_offset), type.exponent_offset)


def _with_sign(b: Builder, type: Quant, bits: Value, magnitude: Value) -> Value:
    if not type.signed:
        return magnitude
    return b.op(ops.OR, magnitude, b.op(ops.SHL, b.op(ops.SHR, bits, 31), type.precision))


def _encode_float(b: Builder, type: Quant, value: Value) -> Value:
    dropped = _FRACTION - type.precision
    bits = b.plus(_bits_of(b, value), (1 << dropped) // 2)
    exponent = _shortened(b, type, _exponent_of(b, bits))
    digits = _with_sign(b, type, bits, low_bits(b, b.op(ops.SHR, bits, dropped), type.precision))
    joined = b.op(ops.OR, b.op(ops.SHL, digits, type.exponent), exponent)
    return b.op(ops.SELECT, b.op(ops.EQ, exponent, 0), 0, joined)


def _encode_shared(
    b: Builder, types: Sequence[Quant], values: Sequence[Value], unsigned: Int
) -> Value:
    floats = [_bits_of(b, value) for value in values]
    exponents = [_exponent_of(b, bits) for bits in floats]
    largest = reduce(lambda left, right: b.op(ops.MAX, left, right), exponents)
    joined, position = b.cast(_shortened(b, types[0], largest), unsigned), types[0].exponent
    for type, bits, exponent in zip(types, floats, exponents, strict=True):
        whole = b.op(ops.OR, low_bits(b, bits, _FRACTION), 1 << _FRACTION)  # With its leading one.
        whole = b.op(ops.SELECT, b.op(ops.EQ, exponent, 0), 0, whole)
        aligned = b.op(ops.SHR, whole, b.op(ops.MIN, b.op(ops.SUB, largest, exponent), 31))
        # Here a carry has nowhere to go, so rounding stops at all ones.
        dropped = _FRACTION + 1 - type.precision
        rounded = b.op(ops.MIN, b.plus(aligned, (1 << dropped) // 2), (2 << _FRACTION) - 1)
        digits = _with_sign(b, type, bits, b.op(ops.SHR, rounded, dropped))
        joined = b.op(ops.OR, joined, b.op(ops.SHL, b.cast(digits, unsigned), position))
        position += type.digits
    return joined


def _decode_float(b: Builder, types: Sequence[Quant], bits: Value, member: int) -> Value:
    type = types[member]
    stored = low_bits(b, b.cast(bits, u32), type.exponent)
    exponent = b.op(ops.SELECT, b.op(ops.EQ, stored, 0), 0, b.plus(stored, type.exponent_offset))
    power = b.op(ops.SHL, exponent, _FRACTION)
    position = type.exponent + sum(earlier.digits for earlier in types[:member])
    digits = low_bits(b, b.cast(b.op(ops.SHR, bits, position), u32), type.digits)
    magnitude = low_bits(b, digits, type.precision)
    if len(types) > 1:
        steps = b.cast(b.cast(magnitude, i32), f32)
        # As in Taichi, a negative number with no digits left stays negative, by a quarter step.
        steps = b.op(ops.SELECT, b.op(ops.EQ, digits, 1 << type.precision), 0.25, steps)
        significand = b.op(ops.MUL, steps, 2.0 ** (1 - type.precision))
        value = b.op(ops.MUL, significand, b.cast(power, f32, ops.BITCAST))
    else:
        fraction = b.op(ops.SHL, magnitude, _FRACTION - type.precision)
        value = b.cast(b.op(ops.OR, power, fraction), f32, ops.BITCAST)
    if not type.signed:
        return value
    return b.op(ops.SELECT, b.op(ops.EQ, digits, magnitude), value, b.op(ops.NEG, value))
