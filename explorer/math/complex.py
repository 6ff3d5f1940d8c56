"""Complex numbers, held as vectors (real, imaginary)."""

from __future__ import annotations

from typing import Any

from explorer.language import Vector
from explorer.language.functions import atan2, exp, log, select, sqrt
from explorer.math.transforms import vdir


def cconj(z: Any) -> Any:
    """The conjugate."""
    return Vector([z[0], -z[1]])


def cmul(z1: Any, z2: Any) -> Any:
    """The product."""
    return Vector([z1[0] * z2[0] - z1[1] * z2[1], z1[0] * z2[1] + z1[1] * z2[0]])


def cinv(z: Any) -> Any:
    """The reciprocal."""
    return cconj(z) / z.norm_sqr()


def cdiv(z1: Any, z2: Any) -> Any:
    """The quotient."""
    return cmul(z1, cconj(z2)) / z2.norm_sqr()


def csqrt(z: Any) -> Any:
    """The square root whose real part is not negative."""
    size = z.norm()
    imaginary = sqrt((size - z[0]) / 2)
    return Vector([sqrt((size + z[0]) / 2), select(z[1] < 0, -imaginary, imaginary)])


def cexp(z: Any) -> Any:
    """e to the power `z`."""
    return exp(z[0]) * vdir(z[1])


def clog(z: Any) -> Any:
    """The logarithm whose imaginary part lies between -π and π."""
    return Vector([log(z.norm_sqr()) / 2, atan2(z[1], z[0])])


def cpow(z: Any, n: Any) -> Any:
    """`z` to a real power."""
    return select(z.norm_sqr() > 0, cexp(n * clog(z)), 0.0)
