"""The functions that shading languages have built in. Most work entry by entry."""

from __future__ import annotations

import math
from typing import Any

from explorer.language import as_matrix, functions, operate
from explorer.language.functions import cast, floor, select, sqrt


def mix(x: Any, y: Any, a: Any) -> Any:
    """`x` when `a` is 0, `y` when it is 1, and a straight line between."""
    return x * (1.0 - a) + y * a


def clamp(x: Any, xmin: Any, xmax: Any) -> Any:
    """`x`, held between two limits."""
    return functions.max(xmin, functions.min(xmax, x))


def step(edge: Any, x: Any) -> Any:
    """0.0 below `edge`, and 1.0 from it on."""
    return cast(x >= edge, float)


def smoothstep(edge0: Any, edge1: Any, x: Any) -> Any:
    """A smooth rise from 0 at `edge0` to 1 at `edge1`."""
    t = clamp(operate("/", x - edge0, edge1 - edge0), 0.0, 1.0)
    return t * t * (3.0 - 2.0 * t)


def sign(x: Any) -> Any:
    """-1.0, 0.0 or 1.0."""
    return cast(x > 0, float) - cast(x < 0, float)


def fract(x: Any) -> Any:
    """What lies above `floor(x)`."""
    return x - floor(x)


def mod(x: Any, y: Any) -> Any:
    """The remainder, as a float with the sign of `y`."""
    return x - y * floor(operate("/", x, y))


def degrees(x: Any) -> Any:
    """Radians to degrees."""
    return x * (180 / math.pi)


def radians(x: Any) -> Any:
    """Degrees to radians."""
    return x * (math.pi / 180)


def log2(x: Any) -> Any:
    """The logarithm to base 2."""
    return functions.log(x) / math.log(2)


def isnan(x: Any) -> Any:
    """Whether `x` is not a number."""
    return x != x


def isinf(x: Any) -> Any:
    """Whether `x` is infinite, of either sign."""
    return functions.abs(x) == math.inf


def length(x: Any) -> Any:
    """The length of a vector."""
    return as_matrix(x).norm()


def distance(x: Any, y: Any) -> Any:
    """The distance between two points."""
    return length(x - y)


def normalize(v: Any) -> Any:
    """The vector of length 1 in the same direction."""
    return v / length(v)


def dot(x: Any, y: Any) -> Any:
    """The dot product."""
    return as_matrix(x).dot(y)


def cross(x: Any, y: Any) -> Any:
    """The cross product: a vector in 3-D, and a scalar in 2-D."""
    return as_matrix(x).cross(y)


def determinant(m: Any) -> Any:
    """The determinant of a matrix of up to 4×4."""
    return as_matrix(m).determinant()


def inverse(mat: Any) -> Any:
    """The inverse of a matrix of up to 4×4."""
    return as_matrix(mat).inverse()


def reflect(x: Any, n: Any) -> Any:
    """The direction `x` after it bounces off a surface with unit normal `n`."""
    return x - 2.0 * dot(x, n) * n


def refract(x: Any, n: Any, eta: Any) -> Any:
    """The unit direction `x` after it enters a surface, or zeros if it is wholly reflected."""
    along = dot(x, n)
    squared = 1.0 - eta * eta * (1.0 - along * along)
    return select(
        squared < 0.0, 0.0, eta * x - (eta * along + sqrt(functions.max(squared, 0.0))) * n
    )
