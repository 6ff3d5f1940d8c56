"""The polynomial sin, cos, exp and log against NumPy's in double precision."""

import numpy as np
import pytest

import explorer as ex
from explorer.ir import ops, walk
from explorer.passes import run_pipeline


def arguments():
    """Every 4,099th f32 of either sign, those nearest to the zeros of sin and cos, and oddities."""
    spread = np.arange(0, 2**32, 4099, dtype=np.int64).astype(np.uint32).view(np.float32)
    zeros = (np.arange(1, 6000) * np.pi / 2).astype(np.float32)
    near_one = 1 + np.arange(-3000, 3000, dtype=np.float32) * np.float32(2**-24)
    odd = [
        0.0,
        -0.0,
        np.inf,
        -np.inf,
        np.nan,
        1e8,
        -1e30,
        88.72,
        88.73,
        -87.5,
        -103.9,
        -104.1,
        1e-45,
    ]
    dense = np.random.default_rng(0).uniform(-110, 110, 200_000)
    return np.concatenate([spread, zeros, -zeros, near_one, np.float32(odd), np.float32(dense)])


@pytest.mark.parametrize("name", ["sin", "cos", "exp", "log"])
def test_within_four_ulp_and_right_for_odd_arguments(name):
    function = getattr(ex, name)

    @ex.kernel
    def apply(x: ex.types.ndarray(), y: ex.types.ndarray()):
        for i in x:
            y[i] = function(x[i])

    x = arguments()
    y = np.zeros_like(x)
    apply(x, y)
    *_, last = run_pipeline(*apply.latest)
    assert any(
        op.kind is ops.MULADD and op.result.lanes > 1 for op in walk(last.program.kernel.body)
    )
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.float64))
        rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(y[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(y[x == 0]), np.signbit(rounded[x == 0]))
    ulps = np.abs(y[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))
    assert ulps.max() <= 4, x[finite][ulps.argmax()]
