"""Quantised values that are measured on Taichi and on this package by the same code.

`python tests/quantised_cases.py`, where Taichi is installed, writes `data/quantised.npz`.
"""

import pathlib

import numpy as np

MEASURED = pathlib.Path(__file__).parent / "data" / "quantised.npz"
COUNT = 96

# By name: the word's bits, the types in it, and whether they share an exponent.
WORDS = {
    "integers": (32, lambda q, ti: [q.int(5), q.int(7, False), q.int(1, False), q.int(19)], False),
    "long integers": (64, lambda q, ti: [q.int(3), q.int(40, compute=ti.i64), q.int(21)], False),
    "whole word": (32, lambda q, ti: [q.int(32)], False),
    "fixed": (
        32,
        lambda q, ti: [q.fixed(8, scale=0.25), q.fixed(10, False, 3.0), q.fixed(14)],
        False,
    ),
    "long fixed": (
        64,
        lambda q, ti: [q.fixed(21, max_value=2.1), q.fixed(30, True, 900, ti.f64)],
        False,
    ),
    "floats": (32, lambda q, ti: [q.float(5, 10), q.float(6, 9, False)], False),
    "long float": (32, lambda q, ti: [q.float(8, 24)], False),
    "overflowing float": (32, lambda q, ti: [q.float(3, 10)], False),
    "shared": (32, lambda q, ti: [q.float(5, 9)] * 3, True),
    "long shared": (64, lambda q, ti: [q.float(7, 19)] * 3, True),
    "mixed shared": (32, lambda q, ti: [q.float(6, 12, False), q.float(6, 8)], True),
}


def inputs(name, columns):
    """Numbers of both signs and many sizes, with ties and both ends of the small ranges."""
    rng = np.random.default_rng(len(name))
    values = rng.normal(size=(COUNT, columns)) * 10.0 ** rng.uniform(-3, 2.5, (COUNT, 1))
    edges = [0, 0.125, -0.125, 0.375, -0.375, 1, -1, 15, 16, -16, -17, 31.875, 1.9999, 1e-6, 255.9]
    values[: len(edges)] = np.array(edges)[:, None]
    return np.trunc(values * 7) if "integers" in name or name == "whole word" else values


def measure(ti, name):
    """What is read back after a write, and after an addition to that."""
    ti.init(ti.cpu, fast_math=False)
    bits, types_of, is_shared = WORDS[name]
    types = types_of(ti.types.quant, ti)
    is_vector = name in ("shared", "long shared")
    if is_vector:
        vector = ti.Vector.field(len(types), types[0])
        fields = [vector.get_scalar_field(n) for n in range(len(types))]
    else:
        fields = [ti.field(type) for type in types]
    word = ti.BitpackedFields(bits)
    word.place(*fields, shared_exponent=is_shared)
    ti.root.dense(ti.i, COUNT).place(word)
    whole = ti.i64 if "integers" in name or name == "whole word" else ti.f64

    @ti.kernel
    def write_vector(given: ti.types.ndarray()):
        for i in range(COUNT):
            vector[i] = ti.cast(ti.Vector([given[i, 0], given[i, 1], given[i, 2]]), ti.f32)

    @ti.kernel
    def write(field: ti.template(), given: ti.types.ndarray(), column: ti.i32):
        for i in range(COUNT):
            field[i] = ti.cast(given[i, column], whole)

    @ti.kernel
    def add(field: ti.template(), given: ti.types.ndarray(), column: ti.i32):
        for i in range(COUNT):
            field[COUNT - 1 - i] += ti.cast(given[i, column], whole)

    def read():
        return [[field[i] for field in fields] for i in range(COUNT)]

    given = inputs(name, len(fields))
    if is_vector:
        write_vector(given)
    else:
        for column, field in enumerate(fields):
            write(field, given, column)
    written = read()
    add(fields[-1], given, 0)
    return np.array([written, read()], np.float64)


if __name__ == "__main__":
    import taichi

    np.savez_compressed(MEASURED, **{name: measure(taichi, name) for name in WORDS})
