"""Arrays that share memory give a saved kernel's loops their written order, from Python and C."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import explorer as ex
from tests.c_programs import braces, numbers, placed, run_c

Plane = ex.types.ndarray(ex.i32, 2)
START = np.arange(600, dtype=np.int32) % 7


def rows(x):
    return x.reshape(3, -1)


VIEWS = {
    "apart": lambda x: (rows(x[:300]), rows(x[300:])),
    "same": lambda x: (rows(x), rows(x)),
    "one ahead": lambda x: (rows(x[:300]), rows(x[1:301])),
    "one behind": lambda x: (rows(x[1:301]), rows(x[:300])),
    "touching": lambda x: (rows(x[:300]), rows(x[299:599])[::-1, ::-1]),
    "reversed": lambda x: (rows(x)[::-1, ::-1], rows(x)),
    "transposed": lambda x: (x[:576].reshape(24, 24).T, x[:576].reshape(24, 24)),
    "interleaved": lambda x: (rows(x[::2]), rows(x[1::2])),
    "window": lambda x: (rows(x[300:]), as_strided(x, (3, 100), (4, 4))),
    "one column": lambda x: (rows(x[300:]), as_strided(x, (3, 100), (4, 0))),
}


@ex.kernel
def add(source: Plane, result: Plane):
    for i, j in result:
        result[i, j] = result[i, j] // 2 + source[i, j] + 1


@ex.kernel
def shift(source: Plane, result: Plane):
    for i, j in ex.ndrange(result.shape[0], (1, result.shape[1])):
        result[i, j] = source[i, j - 1] + 1


def in_order(name, views):
    memory = START.copy()
    source, result = views(memory)
    for i, j in np.ndindex(result.shape):
        if name == "add":
            result[i, j] = result[i, j] // 2 + source[i, j] + 1
        elif j:
            result[i, j] = source[i, j - 1] + 1
    return memory.tolist()


@pytest.fixture
def folder(tmp_path):
    module = ex.aot.Module(name="m")
    module.add_kernel(add)
    module.add_kernel(shift)
    return module.save(tmp_path / "m")


def test_from_python(folder):
    for name, kernel in ex.aot.load(folder).kernels.items():
        for label, views in VIEWS.items():
            memory = START.copy()
            kernel(*views(memory))
            assert memory.tolist() == in_order(name, views), (name, label)


def test_from_c(folder):
    def descriptor(view):
        offset, strides = placed(view, START)
        return f"&(memref_i32_2d){{NULL, x, {offset}, {braces(view.shape)}, {braces(strides)}}}"

    calls = [(name, views) for name in ("add", "shift") for views in VIEWS.values()]
    steps = "".join(
        f"{{ int32_t x[] = {braces(START)}; "
        f"_mlir_ciface_{name}({', '.join(map(descriptor, views(START)))}); SHOW(x, 600) }}\n"
        for name, views in calls
    )
    lines = run_c(f'#include "m.h"\nint main(void) {{ {steps} }}', folder)
    assert [numbers(line).tolist() for line in lines] == [in_order(*call) for call in calls]


def test_only_calls_that_need_the_order_pay_for_it(folder):
    kernels = ex.aot.load(folder).kernels
    for label in ("apart", "same", "interleaved"):
        kernels["add"](*VIEWS[label](START.copy()))
    kernels["shift"](*VIEWS["same"](START.copy()))
    assert set(kernels["add"]._instances) == {"packed", "strided"}
    assert set(kernels["shift"]._instances) == {"overlapping"}
