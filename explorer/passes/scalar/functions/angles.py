"""The trigonometric functions and their inverses."""

from __future__ import annotations

import math
from collections.abc import Sequence

from explorer.ir import ops
from explorer.passes.scalar.functions.terms import Term


def _less_periods(x: Term, periods: Term, period: Sequence[float]) -> Term:
    """The period is in pieces, so short that their products are exact (Cody and Waite)."""
    for piece in period:
        x = periods.muladd(-piece, x)
    return x


def _odd_polynomial(r: Term, square: Term, coefficients: Sequence[float]) -> Term:
    """r + r³ P(r²). Adding r last hides the rounding of the rest."""
    return (r * square).muladd(square.polynomial(coefficients), r)


def _sine_after(x: Term, periods: Term, rounded: Term) -> Term:
    """The sine of x less some periods of π, negated if the whole number in `rounded` is odd."""
    p = x.precision
    r = _less_periods(x, periods, p.pi)
    answer = r * (r * r).polynomial((1.0, *p.sin))
    answer = answer.clamped(-1.0, 1.0)  # Or `acos` of it could be NaN.
    return answer.flipped(rounded.bits() << p.type.bits - 1)


def _is_huge(angle: Term) -> Term:
    return abs(angle) > angle.precision.largest_angle


def sin(x: Term) -> Term:
    """With {} written as r + kπ, its sine is ±sin r, which a polynomial gives."""
    rounder = x.precision.rounder
    rounded = x.muladd(1 / math.pi, rounder)
    return _sine_after(x, rounded - rounder, rounded).or_library(_is_huge(x), ops.SIN, x)


def cos(x: Term) -> Term:
    """With {} written as r + (k − ½)π, its cosine is ±sin r, which a polynomial gives."""
    rounder = x.precision.rounder
    rounded = x.muladd(1 / math.pi, 0.5) + rounder
    return _sine_after(x, rounded - rounder - 0.5, rounded).or_library(_is_huge(x), ops.COS, x)


def tan(x: Term) -> Term:
    """With {} written as r + kπ/2, it is tan r or −1 / tan r, and a polynomial gives tan r."""
    p = x.precision
    rounded = x.muladd(2 / math.pi, p.rounder)
    r = _less_periods(x, rounded - p.rounder, [piece / 2 for piece in p.pi])
    answer = _odd_polynomial(r, r * r, p.tan)
    is_odd = (rounded.bits() & 1).equals(1)
    return answer.unless(is_odd, -1.0 / answer).or_library(_is_huge(x), ops.TAN, x)


def _small_arcsine(x: Term) -> tuple[Term, Term]:
    """Whether |x| is over ½. If so asin √((1 − |x|) / 2), which is acos |x| / 2; else asin |x|."""
    size = abs(x)
    is_large = size > 0.5
    square = (x * x).unless(is_large, size.muladd(-0.5, 0.5))
    r = size.unless(is_large, square.apply(ops.SQRT, square))
    return is_large, _odd_polynomial(r, square, x.precision.asin)


def asin(x: Term) -> Term:
    """A polynomial gives asin {} up to ½, and the half-angle formula does the rest."""
    is_large, angle = _small_arcsine(x)
    return angle.unless(is_large, angle.muladd(-2.0, math.pi / 2)).flipped(x.sign_bit())


def acos(x: Term) -> Term:
    """The arccosine of {} follows from an arcsine of at most ½, which a polynomial gives."""
    is_large, angle = _small_arcsine(x)
    signed = angle.flipped(x.sign_bit())
    near_an_end = signed.muladd(2.0, x.select(x < 0.0, math.pi, 0.0))
    return (math.pi / 2 - signed).unless(is_large, near_an_end)


def atan2(y: Term, x: Term) -> Term:
    """({1}, {0}) is reflected to within π/4 of the x axis, and a polynomial gives the angle."""
    up, across = abs(y), abs(x)
    is_steep = up > across
    slope = up.unless(is_steep, across) / across.unless(is_steep, up)
    # Two zeros or two infinities have no quotient.
    slope = slope.unless(up.equals(across), up.select(up > 0.0, 1.0, 0.0))
    angle = _odd_polynomial(slope, slope * slope, x.precision.atan)
    angle = angle.unless(is_steep, math.pi / 2 - angle)
    angle = angle.unless(x.sign_bit().differs(0), math.pi - angle)
    return angle.flipped(y.sign_bit())
