"""A module with a bit of everything, and the answers that it must give.

`tests/data/module_v1` was saved from `build("kept", portable=True, threads=2)`, with values, by the
first release. It is never saved again: every later release must open it as it is.
"""

import numpy as np

import explorer as ex


def build(name="demo", **options):
    pos, total = ex.Vector.field(2, ex.f32, 4), ex.field(ex.i64, ())
    grid, items = ex.field(ex.i32), ex.field(ex.i16)
    ex.root.pointer(ex.ij, 4).bitmasked(ex.ij, 8).place(grid)
    ex.root.pointer(ex.i, 2).dynamic(ex.j, 64, chunk_size=4).place(items)
    pos.from_numpy(np.arange(8).reshape(4, 2))
    grid[1, 2], grid[30, 17] = 5, 7

    @ex.kernel
    def push(count: ex.i32):
        ex.loop_config(serialize=True)
        for n in range(count):
            items[1].append(ex.cast(n, ex.i16))

    @ex.kernel
    def scale(x: ex.template(), by: ex.template()):
        for index in ex.grouped(x):
            x[index] *= by

    @ex.kernel
    def scatter(cells: ex.types.ndarray(ex.i32, 2), amount: ex.i32):
        for n in range(cells.shape[0]):
            grid[cells[n, 0], cells[n, 1]] += amount

    @ex.kernel
    def add_up():
        for i, j in grid:
            total[None] += grid[i, j]

    @ex.kernel
    def norm(x: ex.types.ndarray(ex.f64, 1)) -> ex.f64:
        squares = ex.f64(0.0)
        for i in x:
            squares += x[i] ** 2
        return ex.sqrt(squares)

    push(10)
    cells = ex.graph.Arg(ex.graph.ArgKind.NDARRAY, "cells", ex.i32, ndim=2)
    amount = ex.graph.Arg(ex.graph.ArgKind.SCALAR, "amount", ex.i32)
    builder = ex.graph.GraphBuilder()
    step = builder.create_sequential()
    step.dispatch(scatter, cells, amount)
    builder.append(step)
    builder.append(step)
    builder.dispatch(add_up)

    module = ex.aot.Module(name=name, **options)
    fields = {"pos": pos, "total": total, "grid": grid, "items": items}
    for key, field in fields.items():
        module.add_field(key, field)
    module.add_kernel(push)
    module.add_kernel(norm)
    with module.add_kernel_template(scale) as template:
        template.instantiate(x=pos, by=0.5)
        template.instantiate(x=grid, by=3)
    graph = builder.compile()
    module.add_graph("step", graph)
    kernels = {"push": push, "norm": norm}
    kernels["scale[x=pos, by=0.5]"] = lambda: scale(pos, 0.5)
    kernels["scale[x=grid, by=3]"] = lambda: scale(grid, 3)
    return module, (fields, kernels, {"step": graph})


def exercise(fields, kernels, graphs):
    kernels["push"](3)
    kernels["scale[x=pos, by=0.5]"]()
    kernels["scale[x=grid, by=3]"]()
    graphs["step"].run({"cells": np.array([[1, 2], [9, 9], [9, 9]], np.int32), "amount": 10})
    active = sorted(fields["grid"].active_indices().tolist())
    return {
        "pos": fields["pos"].to_numpy().ravel().tolist(),
        "grid": [[*index, fields["grid"][index]] for index in active],
        "items": fields["items"].to_numpy()[1, :14].tolist(),
        "total": fields["total"][None],
        "norms": [kernels["norm"](np.ones(1_000_000)[::step]) for step in (1, -4)],
    }


ANSWERS = {
    "pos": [n / 2 for n in range(8)],
    "grid": [[1, 2, 35], [9, 9, 40], [30, 17, 21]],
    "items": [*range(10), 0, 1, 2, 0],
    "total": 96,
    "norms": [1000, 500],
}
