"""One store, asked for in each way that Python can ask, in the form of `workloads.py`.

All leave 3 in cell 3 of 16, so that they can be checked against each other.
"""

import numpy as np


def plain(ti):
    x = ti.field(ti.f32, shape=16)

    @ti.kernel
    def put(i: ti.i32, a: ti.f32, b: ti.f32):
        x[i] = a + b

    return (lambda: put(3, 1.0, 2.0)), x.to_numpy


def method(ti):
    @ti.data_oriented
    class Cells:
        def __init__(self):
            self.x = ti.field(ti.f32, shape=16)

        @ti.kernel
        def put(self, i: ti.i32, a: ti.f32, b: ti.f32):
            self.x[i] = a + b

    cells = Cells()
    return (lambda: cells.put(3, 1.0, 2.0)), cells.x.to_numpy


def _copy(ti, annotation, x, y):
    @ti.kernel
    def copy(i: ti.i32, target: annotation, source: annotation):
        target[i] = source[i]

    y[3] = 3.0
    return lambda: copy(3, x, y)


def two_templates(ti):
    x, y = (ti.field(ti.f32, shape=16) for _ in range(2))
    return _copy(ti, ti.template(), x, y), x.to_numpy


def two_ndarrays(ti):
    x, y = (ti.ndarray(ti.f32, shape=16) for _ in range(2))
    return _copy(ti, ti.types.ndarray(), x, y), x.to_numpy


def two_numpy_arrays(ti):
    x, y = (np.zeros(16, np.float32) for _ in range(2))
    return _copy(ti, ti.types.ndarray(), x, y), x.copy


def with_result(ti):
    x = ti.field(ti.f32, shape=16)

    @ti.kernel
    def put(i: ti.i32, a: ti.f32, b: ti.f32) -> ti.f32:
        x[i] = a + b
        return a * b

    return (lambda: put(3, 1.0, 2.0)), x.to_numpy


def element_read(ti):
    x = ti.field(ti.f32, shape=16)
    x[3] = 3.0
    return (lambda: x[3]), x.to_numpy


def element_write(ti):
    x = ti.field(ti.f32, shape=16)
    return (lambda: x.__setitem__(3, 3.0)), x.to_numpy


VARIANTS = (method, two_templates, two_ndarrays, two_numpy_arrays, with_result)
WORKLOADS = (plain, *VARIANTS, element_read, element_write)
