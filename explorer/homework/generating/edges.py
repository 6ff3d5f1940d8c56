"""The numbers at which arithmetic stops behaving as it does at school, for each type."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from random import Random

import numpy as np

from explorer.ir.arithmetic import Number, fit
from explorer.typeir import SCALARS, Float, Int, Scalar

# The commonest first, which is how a counterexample gets its type.
TYPES = tuple(SCALARS[name] for name in "i32 f32 u32 i64 f64 i8 u8 i16 u16 u64 f16 u1".split())


def _fitted(numbers: Sequence[Number], type: Scalar) -> tuple[Number, ...]:
    # The text tells 0.0 from -0.0, and makes every NaN one.
    fitted = (fit(number, type) for number in numbers)
    return tuple({repr(number): number for number in fitted}.values())


@cache
def corners(type: Scalar) -> tuple[Number, ...]:
    """The few numbers that are worth trying in every pairing, the plainest first."""
    if isinstance(type, Int):
        return _fitted(
            [0, 1, -1, 2, 3, -3, 7, type.bits, type.max, type.min, type.max // 2 + 1], type
        )
    info = np.finfo(type.numpy)
    extremes = [math.inf, -math.inf, math.nan, float(info.max), float(info.smallest_subnormal)]
    return _fitted([0.0, 1.0, -1.0, -0.0, 3.0, 0.1, -2.5, *extremes], type)


@cache
def edges(type: Scalar) -> tuple[Number, ...]:
    """The corners, and the powers of two with their neighbours."""
    if isinstance(type, Int):
        numbers = [(1 << power) + step for power in range(type.bits) for step in (-1, 0, 1)]
        # Just past a tie between two floats, so that rounding twice differs from rounding once.
        numbers += [(1 << type.bits - 2) + (1 << type.bits - 26) + 1] if type.bits > 26 else []
        return _fitted([*corners(type), *numbers, *(-number for number in numbers)], type)
    info = np.finfo(type.numpy)
    powers = [-1, 0, 1, 2, 7, 8, 15, 16, 31, 32, 63, 64, info.nmant, info.nmant + 1]
    powers += [info.minexp, info.minexp // 2, info.maxexp // 2, info.maxexp - 1]
    round_numbers = [*(2.0 ** int(power) for power in powers), 1.5, 2.5, 10.0, 100.0, math.pi]
    near = [each for number in round_numbers for each in _float_neighbours(number, type)]
    near += [float(info.max), float(info.eps), 3 * float(info.smallest_subnormal)]
    return _fitted([*corners(type), *near, *(-number for number in near)], type)


def _float_neighbours(number: Number, type: Scalar) -> list[Number]:
    with np.errstate(all="ignore"):
        exact = type.numpy.type(number)
        sides = [np.nextafter(exact, type.numpy.type(side)) for side in (-math.inf, math.inf)]
    return [float(each) for each in (exact, *sides)]


def any_number(rng: Random, type: Scalar) -> Number:
    """A corner, an edge, an everyday number or any at all."""
    choice = rng.random()
    if choice < 0.3:
        return rng.choice(corners(type))
    if choice < 0.55:
        return rng.choice(edges(type))
    if choice < 0.8:
        return everyday_number(rng, type)
    if isinstance(type, Int):
        return fit(rng.getrandbits(type.bits), type)
    return fit(rng.uniform(-2, 2) * 2.0 ** rng.randint(-type.bits, type.bits), type)


def everyday_number(rng: Random, type: Scalar) -> Number:
    """A small number, with which nothing overflows."""
    if isinstance(type, Int):
        return fit(rng.randint(-9 if type.signed else 0, 20), type)
    return fit(rng.uniform(-10, 10) if rng.random() < 0.7 else rng.randint(-9, 20), type)


def related_number(rng: Random, number: Number, type: Scalar) -> Number:
    """The number itself, a neighbour, or one that a rule might pair with it."""
    if isinstance(type, Float):
        related = [*_float_neighbours(number, type), -number, 1 / number if number else 1.0]
    elif isinstance(type, Int) and math.isfinite(number):
        number = int(number)
        power = 1 << number % type.bits
        related = [number - 1, number + 1, -number, ~number, type.bits - number, power, power - 1]
        related += [number.bit_length() - 1, type.max - number + 1, type.max // (number or 1) + 1]
    else:
        return rng.choice(corners(type))
    return fit(number if rng.random() < 0.55 else rng.choice(related), type)
