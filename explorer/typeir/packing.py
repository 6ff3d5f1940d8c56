"""What the bits of quantised numbers mean, worked out on Python numbers.

The interpreter and the readers of raw bytes use this. `passes/lowering/lower_quantised.py` explains
the formats, and compiles them independently.

A group is one quantised number, or several floats that share an exponent. Its bits are the
exponent, if it has one, and then the digits of each member.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from explorer.typeir.scalars import Quant

Number = int | float


def group_bits(types: Sequence[Quant]) -> int:
    """How many bits a group takes."""
    return types[0].exponent + sum(type.digits for type in types)


def encode(types: Sequence[Quant], values: Sequence[Number]) -> int:
    """The bits of a group that holds these values, as nearly as it can."""
    if len(types) > 1:
        bits = _encode_shared(types, values)
    elif types[0].exponent:
        bits = _encode_float(types[0], values[0])
    elif types[0].scale is not None:
        bits = _steps(types[0], values[0])
    else:
        bits = int(values[0])
    return bits % (1 << group_bits(types))


def decode(types: Sequence[Quant], bits: int) -> list[Number]:
    """The value of each member of a group. Bits beyond the group's are ignored."""
    bits, exponent = divmod(bits, 1 << types[0].exponent)
    values = []
    for type in types:
        bits, digits = divmod(bits, 1 << type.digits)
        with np.errstate(all="ignore"):
            if type.exponent:
                values.append(_decode_float(type, exponent, digits, is_shared=len(types) > 1))
            else:
                values.append(_decode_whole(type, digits))
    return values


def _steps(type: Quant, value: Number) -> int:
    """The nearest whole number of a fixed-point type's steps. A half rounds away from zero."""
    assert type.scale
    real, whole = type.numpy.type, type.whole_type
    with np.errstate(all="ignore"):
        scaled = real(value) * real(1 / type.scale)
        rounded = float(scaled + real(-0.5 if scaled < 0 else 0.5))
    return 0 if math.isnan(rounded) else int(max(whole.min, min(whole.max, rounded)))


def _decode_whole(type: Quant, digits: int) -> Number:
    if type.signed and digits >> type.bits - 1:
        digits -= 1 << type.bits
    value = np.array(digits, type.whole_type.numpy).astype(type.numpy)
    return int(value) if type.scale is None else float(value * type.numpy.type(type.scale))


def _parts(value: Number, added: int = 0) -> tuple[int, int, int]:
    """The sign, exponent and fraction of an f32, once a number is added to its bits."""
    with np.errstate(all="ignore"):
        bits = int(np.float32(value).view(np.uint32)) + added
    return bits >> 31 & 1, bits >> 23 & 0xFF, bits & 0x7FFFFF


def _with_sign(type: Quant, sign: int, magnitude: int) -> int:
    return sign << type.precision | magnitude if type.signed else magnitude


def _encode_float(type: Quant, value: Number) -> int:
    dropped = 23 - type.precision
    sign, exponent, fraction = _parts(value, (1 << dropped) // 2)
    if exponent <= type.exponent_offset:
        return 0
    digits = _with_sign(type, sign, fraction >> dropped)
    return digits << type.exponent | exponent - type.exponent_offset


def _encode_shared(types: Sequence[Quant], values: Sequence[Number]) -> int:
    parts = [_parts(value) for value in values]
    largest = max(exponent for _, exponent, _ in parts)
    bits, position = max(largest - types[0].exponent_offset, 0), types[0].exponent
    for type, (sign, exponent, fraction) in zip(types, parts, strict=True):
        aligned = (1 << 23 | fraction) >> largest - exponent if exponent else 0
        dropped = 24 - type.precision
        magnitude = min(aligned + (1 << dropped) // 2, 0xFFFFFF) >> dropped
        bits |= _with_sign(type, sign, magnitude) << position
        position += type.digits
    return bits


def _decode_float(type: Quant, exponent: int, digits: int, is_shared: bool) -> float:
    sign, magnitude = divmod(digits, 1 << type.precision)
    power = (exponent + type.exponent_offset if exponent else 0) << 23
    if is_shared:
        steps = 0.25 if sign and not magnitude else magnitude  # As in Taichi.
        value = np.float32(steps / 2 ** (type.precision - 1)) * _float_of(power)
    else:
        value = _float_of(power | magnitude << 23 - type.precision)
    return float(-value if sign else value)


def _float_of(bits: int) -> np.float32:
    return np.uint32(bits).view(np.float32)
