"""Does `tune` find as good a layout as a person would pick, and is its claim true?

Each program starts from a poor layout. After `tune(...).apply()`, this script times the tuned
fields, the poor layout and every usual one with a clock of its own, in turns. Then it tunes
again from the best usual one, where it must find nothing to gain, or a gain that is real.

Run from the project's root: python -m benchmarks.tuning [program ...]
"""

import statistics
import sys
import time

import numpy as np

import explorer as ex


def apart(shape):
    """A function that gives each field an array of its own."""

    def place(*fields):
        for field in fields:
            ex.root.dense(ex.axes(*range(len(shape))), shape).place(field)

    return place


def together(count):
    return lambda *fields: ex.root.dense(ex.i, count).place(*fields)


def in_turns(count, size):
    def place(*fields):
        block = ex.root.dense(ex.i, count // size)
        for field in fields:
            block.dense(ex.i, size).place(field)

    return place


def grids(n, *orders):
    """For each field "ij" (rows), "ji" (columns) or the side of a tile."""

    def place(*fields):
        for field, order in zip(fields, orders, strict=True):
            if isinstance(order, int):
                ex.root.dense(ex.ij, n // order).dense(ex.ij, order).place(field)
            else:
                outer, inner = (getattr(ex, axis) for axis in order)
                ex.root.dense(outer, n).dense(inner, n).place(field)

    return place


def floats(count, place):
    fields = [ex.field(ex.f32, name=f"m{number}") for number in range(count)]
    place(*fields)
    for field in fields:
        field.from_numpy(np.random.default_rng(0).random(field.shape, np.float32))
    return fields


N = 1 << 20
PARTICLES = {"AoS": together(N), "SoA": apart((N,)), "AoSoA": in_turns(N, 8)}


def stream(place):
    """Two of a particle's 16 members."""
    members = floats(16, place)
    x, v = members[0], members[3]

    @ex.kernel
    def step():
        for i in x:
            x[i] += 0.01 * v[i]

    return step, members


def gather(place):
    """All 16 members of particles in a scattered order."""
    members, out = floats(16, place), np.zeros(N // 4, np.float32)
    chosen = np.random.default_rng(1).integers(N, size=N // 4, dtype=np.int32)

    @ex.kernel
    def kernel(chosen: ex.types.ndarray(), out: ex.types.ndarray()):
        for i in out:
            total = 0.0
            for member in ex.static(members):
                total += member[chosen[i]]
            out[i] = total

    return lambda: kernel(chosen, out), members


def stencil(place):
    """A five-point stencil, which starts in tiles."""
    old, new = floats(2, place)
    n = old.shape[0]

    @ex.kernel
    def step():
        for i, j in new:
            if 0 < i < n - 1 and 0 < j < n - 1:
                new[i, j] = 0.25 * (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1])

    return step, (old, new)


def columns(place):
    """A running sum down each column."""
    values, sums = floats(2, place)
    n = values.shape[0]

    @ex.kernel
    def step():
        for j in range(n):
            total = 0.0
            for i in range(n):
                total += values[i, j]
                sums[i, j] = total

    return step, (values, sums)


def transpose(place):
    a, b = floats(2, place)

    @ex.kernel
    def step():
        for i, j in b:
            b[i, j] = a[j, i]

    return step, (a, b)


def product(place):
    """The product of two matrices."""
    a, b, c = floats(3, place)
    n = a.shape[0]

    @ex.kernel
    def step():
        for i, j in c:
            total = 0.0
            for k in range(n):
                total += a[i, k] * b[k, j]
            c[i, j] = total

    return step, (a, b, c)


def mixed(place):
    """Streams over four members and gathers eight others, so neither AoS nor SoA suits."""
    members = floats(16, place)
    x, y, u, v = members[:4]

    @ex.kernel
    def step():
        for i in x:
            x[i] += 0.01 * u[i]
            y[i] += 0.01 * v[i]
        for i in range(N // 16):
            total = 0.0
            for member in ex.static(members[8:]):
                total += member[i * 20011 % N]
            x[i] = total

    return step, members


def split_by_use(*members):
    apart((N,))(*members[:8])
    together(N)(*members[8:])


def each_grid(n, *choices):
    return {" ".join(map(str, orders)): grids(n, *orders) for orders in choices}


# For each program, its usual layouts. The first is the poor one.
PROGRAMS = {
    stream: PARTICLES,
    gather: {name: PARTICLES[name] for name in ("SoA", "AoS", "AoSoA")},
    stencil: each_grid(2048, (8, 8), ("ij", "ij"), (32, 32)),
    columns: each_grid(2048, ("ij", "ij"), ("ji", "ji"), (8, 8)),
    transpose: each_grid(2048, ("ij", "ij"), ("ji", "ij"), (16, 16)),
    product: each_grid(256, ("ji", "ij", "ji"), ("ij",) * 3, ("ij", "ji", "ij"), (8, 8, 8)),
    mixed: PARTICLES | {"by use": split_by_use},
}


def medians(steps, rounds=12):
    """Seconds for each step. They take turns, and each warms the caches before it is timed."""
    samples = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            step()
            step()
            deadline = time.perf_counter() + 0.03
            while (start := time.perf_counter()) < deadline:
                step()
                samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


def main(names):
    passed = True
    for program, layouts in PROGRAMS.items():
        if names and program.__name__ not in names:
            continue
        ex.init()
        made = {name: program(place) for name, place in layouts.items()}
        poor = next(iter(layouts))
        tuned, _fields = program(layouts[poor])
        start = time.perf_counter()
        tuning = ex.tune(tuned)
        seconds = time.perf_counter() - start
        tuning.apply()
        times = medians({name: step for name, (step, _) in made.items()} | {"tuned": tuned})
        best = min(layouts, key=times.get)
        behind, afresh = times["tuned"] / times[best], times[poor] / times["tuned"]
        again = ex.tune(made[best][0])
        passed &= behind <= 1.1 and afresh >= 0.85 * tuning.speedup
        verdict = "nothing"
        if again.speedup > 1:  # That fails, but say whether the claim was true.
            passed = False
            again.apply()
            twin, _twin_fields = program(layouts[best])
            times = medians({"hand": twin, "tuned": made[best][0]})
            gain = times["hand"] / times["tuned"]
            verdict = f"claimed {again.speedup:.2f}x, afresh {gain:.2f}x, with {again.best.name}"
        print(
            f"{program.__name__}: from {poor} to {tuning.best.name} in {seconds:.0f} s; "
            f"claimed {tuning.speedup:.2f}x, afresh {afresh:.2f}x; "
            f"{behind:.2f} of the time of {best}; to gain from {best}: {verdict}",
            flush=True,
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
