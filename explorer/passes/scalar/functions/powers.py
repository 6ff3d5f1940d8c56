"""Exponentials and logarithms, and the functions that are made of them."""

from __future__ import annotations

import math

from explorer.ir import ops
from explorer.passes.scalar.functions.terms import Term

# An exponent multiplies the error of the logarithm. Beyond this one, that would show.
_LARGEST_EXPONENT = 128.0


def _doublings(x: Term, offset: int) -> tuple[Term, Term]:
    """The whole k that is nearest to x / ln 2, and an integer whose low bits are k + offset."""
    rounder = x.precision.rounder + offset
    rounded = x.muladd(1 / math.log(2), rounder)
    return rounded - rounder, rounded.bits()


def _less_doublings(x: Term, k: Term) -> Term:
    return k.muladd(-x.precision.ln2[1], k.muladd(-x.precision.ln2[0], x))


def _doubled(answer: Term, exponents: Term) -> Term:
    """2^k times the answer, given the bits of k plus twice the bias."""
    # 2^k may be too large or too small for a float, but its two halves are not.
    half = exponents >> 1
    for exponent in (half, exponents - half):
        answer *= (exponent << answer.precision.fraction).as_float()
    return answer


def exp(x: Term) -> Term:
    """With {} written as r + k ln 2, it is 2^k exp r, and a polynomial gives exp r."""
    p = x.precision
    x = x.clamped(*p.exp_range)
    k, exponents = _doublings(x, 2 * p.bias)
    return _doubled(_less_doublings(x, k).polynomial((1.0, 1.0, *p.exp)), exponents)


def _long_exp(leading: Term, rest: Term) -> Term:
    """exp(leading + rest). The small terms are added first, so that 10 ** 2 is exactly 100."""
    p = leading.precision
    x = leading + rest
    k, exponents = _doublings(x, 2 * p.bias)
    leading, rest = k.muladd(-p.ln2[0], leading), k.muladd(-p.ln2[1], rest)
    r = leading + rest
    answer = _doubled((r * r).muladd(r.polynomial(p.long_exp), rest) + leading + 1.0, exponents)
    lowest, highest = p.exp_range
    return answer.unless(x < lowest, 0.0).unless(x > highest, math.inf)


def tanh(x: Term) -> Term:
    """It is e / (e + 2), where e is exp 2|{}| − 1. A polynomial gives e with no 1 to subtract."""
    p = x.precision
    twice = abs(x) * 2.0
    twice = twice.unless(twice > 40.0, 40.0)  # The answer has been 1 for some time.
    k, exponent = _doublings(twice, p.bias)
    r, power = _less_doublings(twice, k), (exponent << p.fraction).as_float()
    less_one = power.muladd((r * r).muladd(r.polynomial(p.exp), r), power - 1.0)
    return (less_one / (less_one + 2.0)).flipped(x.sign_bit())


def _taken_apart(x: Term) -> tuple[Term, Term]:
    """k and f, where a positive x is 2^k (1 + f), and 1 + f is between √½ and √2."""
    p = x.precision
    is_denormal = x < 2.0 ** (1 - p.bias)
    bits = x.unless(is_denormal, x * 2.0**p.fraction).bits()
    shifted = bits + (p.bits_of(1.0) - p.bits_of(math.sqrt(0.5)))
    mantissa = (shifted & (1 << p.fraction) - 1) + p.bits_of(math.sqrt(0.5))
    # This converts the exponent to a float, which few processors can do to a vector of i64.
    offset_k = ((shifted >> p.fraction) | p.bits_of(p.rounder)).as_float()
    offset = x.select(is_denormal, p.rounder + p.bias + p.fraction, p.rounder + p.bias)
    return offset_k - offset, mantissa.as_float() - 1.0


def log(x: Term) -> Term:
    """With {} written as 2^k m, it is k ln 2 + log m, and a polynomial gives log m."""
    p = x.precision
    k, f = _taken_apart(x)
    s = f / (f + 2.0)  # log(1 + f) is 2 atanh s, and 2s is f − s f.
    square = s * s
    answer = s.muladd(square * square.polynomial(p.log) - f, f)
    answer = k.muladd(p.ln2[0], k.muladd(p.ln2[1], answer))
    answer = x.select(x < math.inf, answer, x)  # An infinity or a NaN stays.
    return answer.unless(x.equals(0.0), -math.inf).unless(x < 0.0, math.nan)


def _long_log(x: Term) -> tuple[Term, Term]:
    """The logarithm of a positive x, as a leading half and the rest, which hold extra digits."""
    p = x.precision
    k, f = _taken_apart(x)
    inverse = 1.0 / (f + 2.0)
    short_s, short_f = (f * inverse).leading_half(), f.leading_half()
    # What the division has left over. The products are exact, and their terms cancel.
    left = short_s.muladd(-2.0, f) - short_s * short_f - short_s * (f - short_f)
    rest_of_s = left * inverse
    s = short_s + rest_of_s
    square = s * s
    small = k.muladd(p.ln2[1], rest_of_s * 2.0)
    small = (s * square).muladd(square.polynomial(p.long_log), small)
    whole = k * p.ln2[0]
    leading = (short_s.muladd(2.0, whole) + small).leading_half()
    return leading, short_s.muladd(2.0, whole - leading) + small


def pow(x: Term, y: Term) -> Term:
    """It is exp({1} log |{0}|), with extra digits in between. The sign is put right afterwards."""
    size = abs(x)
    leading, rest = _long_log(size)
    short_y = y.leading_half()
    is_finite = size < math.inf
    log_or_end = size.select(is_finite, leading, size).unless(size.equals(0.0), -math.inf)
    # A denormal y has no leading half, which an infinite logarithm would turn into NaN.
    product = short_y.unless(short_y.equals(0.0), y) * log_or_end
    answer = _long_exp(product, (y - short_y).muladd(leading, y * rest))

    rounded = y + x.precision.rounder
    is_fraction = (rounded - x.precision.rounder).differs(y)
    is_odd = rounded.bits().unless(is_fraction, 0) << x.value.type.bits - 1
    answer = answer.flipped(x.bits() & is_odd)
    answer = answer.unless((x < 0.0) & is_finite & is_fraction, math.nan).unless(y.equals(0.0), 1.0)
    is_moderate = y.apply(ops.LE, abs(y), _LARGEST_EXPONENT)
    return answer.or_library(~is_moderate, ops.POW, x, y)
