"""What the IR's arithmetic means, on Python numbers. The folder and the interpreter share it.

Every operation is total: where hardware would trap or LLVM would give poison, there is an answer.
The front end adds a check wherever that answer would hide a mistake.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.typeir import Float, Int, Scalar

Number = int | float


_SINGLE, _HALF = struct.Struct("=f"), struct.Struct("=e")


def _rounded(value: float, format: struct.Struct) -> float:
    try:
        return float(format.unpack(format.pack(value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def fit(value: Any, type: Scalar) -> Number:
    """Round a number to a float type, or wrap it into an integer type."""
    if isinstance(type, Float):
        if type.bits == 64:
            return float(value)
        # Halves go through f32, as they do in the generated code.
        single = _rounded(float(value), _SINGLE)
        return single if type.bits == 32 else _rounded(single, _HALF)
    wrapped = int(value) & (1 << type.bits) - 1
    if isinstance(type, Int) and wrapped > type.max:
        return wrapped - (1 << type.bits)
    return wrapped


def through_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    """An evaluator that gives NaN and infinity where Python's own maths would raise."""

    def evaluate(source: Scalar, result: Scalar, *values: Number) -> float:
        with np.errstate(all="ignore"):
            return float(function(*(np.float64(value) for value in values)))

    return evaluate


def plain(function: Callable[..., Any]) -> Callable[..., Any]:
    """An evaluator that needs no types."""
    return lambda source, result, *values: function(*values)


def cast(source: Scalar, result: Scalar, value: Number) -> Any:
    if result.bits == 1:
        return value != 0
    if isinstance(source, Float) and isinstance(result, Int):
        return 0 if value != value else int(max(result.min, min(result.max, value)))
    if isinstance(source, Int) and isinstance(result, Float) and result.bits < 64:
        return float(np.array(value, source.numpy).astype(np.float32))  # One rounding, not two.
    return value


def bitcast(source: Scalar, result: Scalar, value: Number) -> Any:
    return np.array(value, source.numpy).view(result.numpy).item()


def quotient(left: int, right: int) -> int:
    """Division that rounds toward zero."""
    return 0 if right == 0 else abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def remainder(source: Scalar, result: Scalar, left: Any, right: Any) -> Any:
    """What is left by `quotient`: it has the sign of `left`."""
    if isinstance(source, Float):
        return through_numpy(np.fmod)(source, result, left, right)
    return 0 if right == 0 else left - right * quotient(left, right)


def minimum(left: Number, right: Number) -> Number:
    return left if left < right or right != right else right


def maximum(left: Number, right: Number) -> Number:
    return left if left > right or right != right else right


def round_half_away(value: float) -> float:
    if not math.isfinite(value):
        return value
    fraction, whole = math.modf(value)
    return whole + math.copysign(abs(fraction) >= 0.5, value)


def _bits(value: int, type: Scalar) -> int:
    return value & (1 << type.bits) - 1


def count_ones(source: Scalar, result: Scalar, value: int) -> int:
    return _bits(value, source).bit_count()


def leading_zeros(source: Scalar, result: Scalar, value: int) -> int:
    return source.bits - _bits(value, source).bit_length()


def trailing_zeros(source: Scalar, result: Scalar, value: int) -> int:
    return (value & -value).bit_length() - 1 if value else source.bits
