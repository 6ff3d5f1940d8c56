"""Checks a profile's estimates for lines against a measurement that shares nothing with them.

    python -m benchmarks.profile_lines

Each kernel is timed as a whole with one line and without it. The share of the time that goes away
is set beside the share that `ex.profile` estimates for the line. It exits with 1 if they are more
than 20 points apart.
"""

import sys
import timeit
from functools import partial

import numpy as np

import explorer as ex

TOLERANCE, SIZE, TABLE = 0.2, 1 << 18, 1 << 25


def kernel_with(case):
    x, y, bins = ex.field(ex.f32, SIZE), ex.field(ex.f32, SIZE), ex.field(ex.f32, 1 << 20)
    table, far = ex.field(ex.f32, TABLE if case == "cache misses" else 1), ex.field(ex.i32, SIZE)
    random = np.random.default_rng(0)
    x.from_numpy(np.sort(random.random(SIZE, np.float32)))
    far.from_numpy(random.integers(0, TABLE, SIZE, np.int32))
    table.fill(1)

    @ex.func
    def roots(v, turns):
        for _ in range(turns):
            v = ex.sqrt(v + 1) / (v + 2)
        return v

    @ex.kernel
    def step(never: ex.f32):
        for i in x:
            a = x[i]
            b = ex.tan(a) + ex.tanh(a)
            if ex.static(case == "library calls"):
                b += ex.atan2(a, 2.0) + ex.asin(a) + ex.acos(a) + ex.tanh(b)  # library calls
            if ex.static(case == "an inner loop"):
                b += roots(a, 60)  # an inner loop
            if ex.static(case == "a rare branch"):
                if a > 0.99 + never:
                    b += roots(a, 200)  # a rare branch
            if ex.static(case == "a usual branch"):
                if a > 0.1 + never:
                    b += roots(a, 200)  # a usual branch
            if ex.static(case == "cheap arithmetic"):
                b += a * a + 3 * a  # cheap arithmetic
            if ex.static(case == "updates"):
                bins[far[i] % 1024] += a  # updates
            if ex.static(case == "cache misses"):
                b += table[far[i]]  # cache misses
            y[i] = b

    step(0)
    return step


def main():
    ex.init(cpu_max_num_threads=1)
    cases = ["library calls", "an inner loop", "a rare branch", "a usual branch"]
    cases += ["cheap arithmetic", "updates", "cache misses"]
    plain, worst = kernel_with(None), 0.0
    print(f"{'the line':20} {'measured':>9} {'estimated':>9}")
    for case in cases:
        step = kernel_with(case)
        # Removing a branch changes how the rest is compiled, so it is only never taken.
        pair = partial(step if "branch" in case else plain, 1), partial(step, 0)
        turns = [[timeit.timeit(each, number=1) for each in pair] for _ in range(20)]
        without, whole = np.min(turns, axis=0)
        (loop,) = ex.profile(step, 0).loops
        estimated = sum(e.seconds for e in loop.lines if e.text.endswith(case)) / loop.seconds
        measured = 1 - without / whole
        print(f"{case:20} {measured:9.0%} {estimated:9.0%}", flush=True)
        worst = max(worst, abs(measured - estimated))
    return 1 if worst > TOLERANCE else 0


if __name__ == "__main__":
    sys.exit(main())
