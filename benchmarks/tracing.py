"""How many accesses a second `trace` records and models, and whether its memory is bounded.

The time is that of the whole call: copying, compiling, tracing, modelling and timing.

Run from the project's root: python -m benchmarks.tracing
"""

import resource
import sys
import time

import numpy as np

import explorer as ex

N, SIDE, TARGET = 1 << 22, 2048, 10e6


def peak_megabytes():
    unit = 1 << 20 if sys.platform == "darwin" else 1 << 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def main():
    x, y, order = ex.field(ex.f32, N), ex.field(ex.f32, N), ex.field(ex.i32, N)
    old, new = ex.field(ex.f32, (SIDE, SIDE)), ex.field(ex.f32, (SIDE, SIDE))
    order.from_numpy(np.random.default_rng(0).permutation(N))

    @ex.kernel
    def stream():
        for i in x:
            y[i] = y[i] + 2 * x[i]

    @ex.kernel
    def stencil():
        for i, j in ex.ndrange((1, SIDE - 1), (1, SIDE - 1)):
            new[i, j] = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]

    @ex.kernel
    def gather():
        for i in x:
            y[i] = x[order[i]]

    rates = []
    for kernel, times in ((stream, 3), (stencil, 3), (gather, 3), (stream, 24)):
        start = time.perf_counter()
        accesses = ex.trace(lambda k=kernel, n=times: [k() for _ in range(n)]).cache.accesses
        rates.append(accesses / (time.perf_counter() - start))
        print(
            f"{kernel.name:8} {accesses:>12,} accesses  {rates[-1] / 1e6:5.1f} million a second  "
            f"peak memory so far {peak_megabytes():.0f} MB"
        )
    return 0 if min(rates) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
