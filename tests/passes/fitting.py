"""Derives the constants of `passes/scalar/functions/precisions.py`, in 80 decimal digits.

`python -m tests.passes.fitting` prints them.
"""

import math
from decimal import Decimal, localcontext

import numpy as np

_POINTS = 48
# How many coefficients each polynomial has in f32 and in f64.
_LENGTHS = {
    "sin": (4, 8),
    "tan": (6, 14),
    "asin": (5, 12),
    "atan": (8, 20),
    "exp": (5, 10),
    "long_exp": (6, 11),
    "log": (3, 7),
    "long_log": (4, 8),
}
# The bits in each piece of π but the last, and in the first piece of ln 2.
_PIECES = {np.float32: (11, 12), np.float64: (32, 32)}


def _sin_and_cos(x):
    sums, term = [Decimal(0)] * 4, Decimal(1)
    for n in range(80):
        sums[n % 4] += term
        term *= x / (n + 1)
    return sums[1] - sums[3], sums[0] - sums[2]


def _sin(x):
    return _sin_and_cos(x)[0]


def _tan(x):
    sine, cosine = _sin_and_cos(x)
    return sine / cosine


def _atan(x):
    angle = Decimal(math.atan(x))
    for _ in range(2):  # Each step cubes the error.
        sine, cosine = _sin_and_cos(angle)
        angle -= (sine - x * cosine) / (cosine + x * sine)
    return angle


def _asin(x):
    return _atan(x / (1 - x * x).sqrt())


def _twice_atanh(s):
    return ((1 + s) / (1 - s)).ln()


def _chebyshev_points(low, high):
    turns = ((n + 0.5) * math.pi / _POINTS for n in range(_POINTS))
    return [Decimal(low + (high - low) * (1 + math.cos(turn)) / 2) for turn in turns]


def _odd(function, limit, slope=1):
    """For `slope r + r³ P(r²)`: each point's z, what P should be, and what its error counts for."""
    for z in _chebyshev_points(0, limit**2):
        r = z.sqrt()
        exact = function(r)
        yield z, (exact - slope * r) / (r * z), r * z / exact


def _exp():
    """For `1 + r + r² P(r)`."""
    for r in _chebyshev_points(-0.348, 0.348):
        yield r, (r.exp() - 1 - r) / (r * r), r * r / r.exp()


def _first_of_least_squares(rows):
    """The first unknown, by elimination in the normal equations. A row ends with its target."""
    columns = list(zip(*rows, strict=True))
    system = np.array([[np.dot(a, b) for b in columns] for a in columns[:-1]])
    for last in range(len(system) - 1, 0, -1):
        system[:last] -= np.outer(system[:last, last] / system[last, last], system[last])
    return system[0, -1] / system[0, 0]


def _fit(points, length, type):
    """Least squares of the relative error at Chebyshev's points, which is close to minimax.

    Each coefficient is rounded in its turn, so that the later ones can make up for it.
    """
    found = []
    for first in range(length):
        rows = []
        for z, wanted, weight in points:
            left = wanted - sum(Decimal(c) * z**n for n, c in enumerate(found))
            rows.append([weight * z**n for n in range(first, length)] + [weight * left])
        found.append(float(type(_first_of_least_squares(rows))))
    return tuple(found)


def _pieces(number, count, bits, type):
    pieces = []
    for _ in range(count - 1):
        unit = Decimal(2) ** (math.frexp(number)[1] - bits)
        pieces.append(float(number // unit * unit))
        number -= Decimal(pieces[-1])
    return (*pieces, float(type(number)))


def constants(type):
    """For `np.float32` or `np.float64`."""
    with localcontext(prec=80):
        of_logs = list(_odd(_twice_atanh, 0.1716, slope=2))
        points = {
            "sin": list(_odd(_sin, math.pi / 2 + 0.001)),
            "tan": list(_odd(_tan, math.pi / 4 + 0.001)),
            "asin": list(_odd(_asin, 0.5)),
            "atan": list(_odd(_atan, 1)),
            "exp": list(_exp()),
            "long_exp": list(_exp()),
            "log": of_logs,
            "long_log": of_logs,
        }
        pi_bits, ln2_bits = _PIECES[type]
        found = {
            "pi": _pieces(4 * _atan(Decimal(1)), 4, pi_bits, type),
            "ln2": _pieces(Decimal(2).ln(), 2, ln2_bits, type),
        }
        for name, (single, double) in _LENGTHS.items():
            found[name] = _fit(points[name], single if type is np.float32 else double, type)
        return found


if __name__ == "__main__":
    for type in _PIECES:
        for name, numbers in constants(type).items():
            print(f"{name}=({', '.join(str(type(number)) for number in numbers)}),")
