"""Elementwise operators against NumPy, and a saved module's code against the same kernel live.

Run from the project's root: python -m benchmarks.elementwise
"""

import tempfile
import timeit
from functools import partial

import numpy as np

import explorer as ex

SHAPE = (2000, 2000)


def best(function):
    function()
    return min(timeit.repeat(function, number=3, repeat=7)) / 3


def main():
    rng = np.random.default_rng(0)
    a, b, c, out = (rng.standard_normal(SHAPE, np.float32) for _ in range(4))
    cases = {
        "RELU": ("RELU", [a], lambda: np.maximum(a, 0, out=out)),
        "EXP": ("EXP", [a], lambda: np.exp(a, out=out)),
        "FUSE_MUL_ADD3": (
            "FUSE_MUL_ADD3",
            [a, b, c],
            lambda: np.add(np.multiply(a, b, out=out), c, out=out),
        ),
        "ADD, a row broadcast": ("ADD", [a, b[0]], lambda: np.add(a, b[0], out=out)),
    }
    print(f"{'':22} {'ms':>6} {'/ NumPy':>8} {'loaded / live':>14}")
    for name, (mode, inputs, with_numpy) in cases.items():
        op = ex.elementwise(mode, ex.f32, ndim=2)
        with tempfile.TemporaryDirectory() as folder:
            loaded = ex.aot.load(op.save(folder)).kernels[op.symbol]
        live = best(partial(op, *inputs, out=out))
        saved = best(partial(loaded, *(np.broadcast_to(each, SHAPE) for each in inputs), out))
        print(f"{name:22} {live * 1e3:6.2f} {live / best(with_numpy):8.2f} {saved / live:14.2f}")


if __name__ == "__main__":
    main()
