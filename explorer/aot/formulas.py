"""The elementwise modes, and the source of the kernel for each."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from explorer.typeir import Float, Scalar


class Mode(NamedTuple):
    """A formula of the operands `a` to `d`. One that integers can take has `on_integers` too."""

    operands: int
    on_floats: str
    on_integers: str | None = None


def _any_type(operands: int, formula: str) -> Mode:
    return Mode(operands, formula, formula)


# `real` is the type in which the formula is worked out. A NaN passes through, as in NumPy.
MODES = {
    "RELU": _any_type(1, "relu(a)"),
    "SIGMOID": Mode(1, "sigmoid(a)"),
    "EXP": Mode(1, "ex.exp(a)"),
    "NEGATE": _any_type(1, "-a"),
    "ROUND": Mode(1, "ex.round(a)"),
    "ABS": _any_type(1, "ex.abs(a)"),
    "H_SWISH": Mode(1, "a * ex.min(ex.max(a + 3, 0), 6) / 6"),
    "LOG": Mode(1, "ex.log(a)"),
    "SILU": Mode(1, "a * sigmoid(a)"),
    "ERF": Mode(1, "erf(a)"),
    "SQRT": Mode(1, "ex.sqrt(a)"),
    "SIN": Mode(1, "ex.sin(a)"),
    "COS": Mode(1, "ex.cos(a)"),
    "ADD": _any_type(2, "a + b"),
    "SUB": _any_type(2, "a - b"),
    "MUL": _any_type(2, "a * b"),
    "MAX": Mode(2, "ex.select((a > b) | (a != a), a, b)", "ex.max(a, b)"),
    "MIN": Mode(2, "ex.select((a < b) | (a != a), a, b)", "ex.min(a, b)"),
    "LEQ": _any_type(2, "a <= b"),
    "LT": _any_type(2, "a < b"),
    "FLOOR_DIV": Mode(2, "ex.floor(a / b)", "a // b"),
    "EQ": _any_type(2, "a == b"),
    "TRUE_DIV": Mode(2, "a / b"),
    "MOD": _any_type(2, "ex.raw_mod(a, b)"),
    "FUSE_ADD_RELU": _any_type(2, "relu(ex.cast(a + b, real))"),
    "FUSE_ADD_SIGMOID": Mode(2, "sigmoid(a + b)"),
    "FUSE_ADD_TANH": Mode(2, "ex.tanh(a + b)"),
    "FUSE_MUL_ADD3": _any_type(3, "a * b + c"),
    "FUSE_MUL_ADD4": _any_type(4, "a * b + c * d"),
}

_RELU = """\
@ex.func
def relu(x):
    return ex.select(x < 0, ex.zero(x), x)
"""
_SIGMOID = """\
@ex.func
def sigmoid(x):
    return 1 / (1 + ex.exp(-x))
"""
_ERF = """\
NEAR = {near}
FAR = {far}

@ex.func
def polynomial(coefficients: ex.template(), x):
    total = ex.zero(x)
    for coefficient in ex.static(coefficients):
        total = total * x + ex.cast(coefficient, real)
    return total

@ex.func
def erf(x):
    # Near zero, the Taylor series. Beyond 1, erfc(x) * exp(x * x) is smooth in 1 / x.
    size = ex.min(ex.abs(x), 6)
    far = 1 - ex.exp(-size * size) * polynomial(FAR, (12 / ex.max(size, 1) - 7) / 5)
    return ex.select(ex.abs(x) >= 1, ex.select(x < 0, -far, far), x * polynomial(NEAR, x * x))
"""


def _erf_source(real: Scalar) -> str:
    """The language has no `erf`, so it is two polynomials, with enough terms for the type."""
    terms, degree = (18, 24) if real.bits == 64 else (11, 10)
    scale = 2 / math.sqrt(math.pi)
    near = [scale * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(terms)]

    def scaled(t: float) -> float:
        x = 12 / (5 * t + 7)
        return math.erfc(x) * math.exp(x * x)

    chebyshev = np.polynomial.chebyshev
    far = chebyshev.cheb2poly(chebyshev.chebinterpolate(np.vectorize(scaled), degree)).tolist()
    return _ERF.format(near=tuple(near[::-1]), far=tuple(far[::-1]))


def kernel_source(symbol: str, mode: Mode, dtype: Scalar, real: Scalar, ndim: int) -> str:
    """A kernel that takes inputs `x0`, `x1`, ... and `out`, all of one shape, and what it calls."""
    formula = mode.on_floats if isinstance(dtype, Float) else str(mode.on_integers)
    inputs = [f"x{number}" for number in range(mode.operands)]
    index = ", ".join("ijklmnp"[:ndim]) or "None"
    helpers = [text for name, text in (("relu(", _RELU), ("sigmoid(", _SIGMOID)) if name in formula]
    helpers += [_erf_source(real)] if "erf(" in formula else []

    body = []
    for name in inputs if ndim else ():
        same = " and ".join(f"{name}.shape[{axis}] == out.shape[{axis}]" for axis in range(ndim))
        body.append(f'assert {same}, "`{name}` does not have the shape of `out`"')
    body += [f"for {index} in out:"] * bool(ndim)
    indent, widen = "    " * bool(ndim), "{}" if real is dtype else "ex.cast({}, real)"
    for operand, name in zip("abcd", inputs, strict=False):
        body.append(f"{indent}{operand} = {widen.format(f'{name}[{index}]')}")
    body.append(f"{indent}out[{index}] = ex.cast({formula}, ex.{dtype})")

    names = f"real = ex.{real}\nTensor = ex.types.ndarray(ex.{dtype}, ndim={ndim})\n"
    parameters = ", ".join(f"{name}: Tensor" for name in (*inputs, "out"))
    kernel = f"@ex.kernel\ndef {symbol}({parameters}):\n" + "".join(f"    {x}\n" for x in body)
    return "\n".join([names, *helpers, kernel])
