"""What the passes make of typical loops. That the results are right is tested elsewhere too."""

import numpy as np
import pytest

import explorer as ex
from explorer.ir import ops, walk
from explorer.passes import run_pipeline


def lowered(kernel, *args):
    *_, last = run_pipeline(*kernel.plan(*args))
    return last.program.kernel.body


def kinds(*regions):
    return {op.kind for op in walk(*regions)}


def vector_loop(body):
    (loop,) = (op for op in walk(body) if op.kind is ops.FOR and op.attr.lanes > 1)
    return loop


def verdicts(body):
    return [op.attr.verdict for op in walk(body) if op.kind is ops.FOR and op.attr.verdict]


def reductions(body):
    return [op.attr for op in walk(body) if op.kind is ops.REDUCE]


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


DIVISIONS = {ops.FLOORDIV, ops.MOD, ops.QUOT, ops.REM}


def test_a_blocked_loop_has_no_division_and_no_check():
    x, y = ex.field(ex.f32), ex.field(ex.f32)
    for each in (x, y):
        ex.root.dense(ex.ij, 5).dense(ex.ij, (3, 8)).place(each, offset=(-4, 2))

    @ex.kernel
    def copy():
        for i, j in x:
            y[i, j] = x[i, j]

    assert kinds(lowered(copy)).isdisjoint({*DIVISIONS, ops.CHECK})


def test_a_loop_follows_memory_order():
    x = ex.field(ex.f32, shape=(40, 64), order="ji")

    @ex.kernel
    def clear():
        for i, j in x:
            x[i, j] = 0

    assert vector_loop(lowered(clear)).regions[0].params[0].name == "i"


@pytest.mark.parametrize("shape", [(0, 0), (1, 50), (2, 2), (3, 3), (40, 37)])
def test_a_guard_becomes_the_bounds_even_when_sizes_arrive_at_run_time(shape):
    @ex.kernel
    def blur(a: ex.types.ndarray(), b: ex.types.ndarray()):
        for i, j in a:
            if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1:
                b[i, j] = a[i - 1, j] + a[i, j + 1]

    a, b, expected = noise(*shape), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    blur(a, b)
    expected[1:-1, 1:-1] = a[:-2, 1:-1] + a[1:-1, 2:]
    np.testing.assert_array_equal(b, expected)
    body = lowered(blur, a, b)
    assert not any("edges" in verdict for verdict in verdicts(body))
    assert ops.MASKED_STORE not in kinds(body)


@pytest.mark.parametrize("wraps", [False, True])
def test_clamped_and_wrapped_neighbours_are_adjacent_in_the_interior(wraps):
    n = 203
    x, y = ex.field(ex.f32, shape=n), ex.field(ex.f32, shape=n)

    @ex.kernel
    def spread():
        for i in x:
            if ex.static(wraps):
                y[i] = x[(i - 2) % n] - x[(i + n + 1) % n]
            else:
                y[i] = x[max(i - 2, 0)] - x[min(i + 1, n - 1)]

    x.from_numpy(noise(n))
    spread()
    padded = np.pad(noise(n), 2, "wrap" if wraps else "edge")
    np.testing.assert_array_equal(y.to_numpy(), padded[:-4] - padded[3:-1])
    assert kinds(*vector_loop(lowered(spread)).regions).isdisjoint(
        {ops.GATHER, ops.PACK, *DIVISIONS}
    )


@pytest.mark.parametrize("shape", [(100_000,), (300, 300)])
def test_an_interior_that_does_nothing_is_gone_and_not_called_vectorised(shape):
    x = ex.field(ex.i32, shape)

    @ex.kernel
    def border():
        for cell in ex.grouped(x):
            if cell[len(shape) - 1] < 2:
                x[cell] += 1

    border()
    assert x.to_numpy()[..., :2].all() and not x.to_numpy()[..., 2:].any()
    compiled = ex.inspect(border)
    final = [op for op in walk(compiled.stages[-1].program.kernel.body) if op.kind is ops.FOR]
    assert all(ops.STORE in kinds(*op.regions) for op in final)
    (loop,) = compiled.loops
    assert not loop.vectorised
    assert len(shape) > 1 or "only its first or last few iterations" in loop.verdict


def test_interior_blocks_use_whole_vector_loads():
    x, y = ex.field(ex.f32), ex.field(ex.f32)
    for each in (x, y):
        ex.root.dense(ex.ij, (2, 32)).dense(ex.ij, 8).place(each)

    @ex.kernel
    def slope():
        for i, j in x:
            if 0 < j < 255:
                y[i, j] = x[i, j + 1] - x[i, j - 1]

    x.from_numpy(data := noise(16, 256))
    slope()
    np.testing.assert_array_equal(y.to_numpy()[:, 1:-1], data[:, 2:] - data[:, :-2])
    inner = kinds(*vector_loop(lowered(slope)).regions)
    assert ops.SHUFFLE in inner
    assert inner.isdisjoint({ops.IF, ops.GATHER, ops.PACK})


def test_a_sparse_loop_finds_each_block_once():
    x = ex.field(ex.f32)
    ex.root.pointer(ex.i, 64).dense(ex.i, 32).place(x)

    @ex.kernel
    def grow():
        for i in x:
            x[i] += 1

    body = lowered(grow)
    assert sum(op.kind is ops.LOAD and op.attr.label == "pointer" for op in walk(body)) == 1
    assert kinds(body).isdisjoint({ops.ALLOCATE, ops.MODIFY, ops.SCRATCH})


def test_a_reduction_updates_shared_memory_once_a_chunk():
    ex.init(cpu_max_num_threads=2)
    x, total = ex.field(ex.f32, shape=1024), ex.field(ex.f32, shape=())

    @ex.kernel
    def add_up():
        for i in x:
            total[None] += x[i]

    loop = vector_loop(body := lowered(add_up))
    assert reductions(body) == ["add"]
    assert ops.MODIFY not in kinds(*loop.regions)


@pytest.mark.parametrize("order", ["ij", "ji"])
def test_a_product_is_vectorised_along_whichever_loop_follows_memory(order):
    a = ex.field(ex.f32, shape=(70, 90), order=order)
    x, y = ex.field(ex.f32, shape=90), ex.field(ex.f32, shape=70)

    @ex.kernel
    def multiply():
        for i in y:
            total = 1.0
            for k in range(90):
                total += a[i, k] * x[k]
            y[i] = total

    a.from_numpy(noise(70, 90))
    x.from_numpy(noise(90))
    multiply()
    np.testing.assert_allclose(y.to_numpy(), 1 + noise(70, 90) @ noise(90), rtol=1e-5)
    assert vector_loop(lowered(multiply)).regions[0].params[0].name == {"ij": "k", "ji": "i"}[order]


def test_a_sum_for_each_row_is_a_reduction_too():
    x, rows = ex.field(ex.i32, shape=(9, 64)), ex.field(ex.i32, shape=9)

    @ex.kernel
    def add_rows():
        for i, j in x:
            rows[i] += x[i, j]

    x.from_numpy(data := np.arange(9 * 64).reshape(9, 64))
    add_rows()
    np.testing.assert_array_equal(rows.to_numpy(), data.sum(axis=1))
    loop = vector_loop(body := lowered(add_rows))
    assert reductions(body) == ["add"]
    assert ops.MODIFY not in kinds(*loop.regions)


def test_a_reduction_that_never_happens_touches_nothing():
    @ex.kernel
    def add_if(out: ex.types.ndarray(), where: ex.i32, n: ex.i32):
        for i in range(100):
            if i < n:
                out[where] += i

    out = np.zeros(2, np.int32)
    add_if(out, 2**30, 0)
    add_if(out, 1, 4)
    assert out.tolist() == [0, 6]


def test_components_that_lie_side_by_side_move_together():
    pos, vel = ex.Vector.field(3, ex.f32), ex.Vector.field(3, ex.f32)
    ex.root.dense(ex.i, 1000).place(pos, vel)

    @ex.kernel
    def move(dt: ex.f32):
        for p in pos:
            pos[p] += dt * vel[p]

    body = lowered(move)
    assert [op.operands[2].lanes for op in walk(body) if op.kind is ops.STORE] == [3]
    assert verdicts(body) == [
        "not vectorised: its lanes' elements are too far apart in memory for it to pay"
    ]


def test_a_failing_lane_names_its_own_index():
    x, y, where = ex.field(ex.f32, 64), ex.field(ex.f32, 64), ex.field(ex.i32, 64)

    @ex.kernel
    def gather():
        for i in where:
            if i % 2:
                y[i] = ex.exp(x[where[i]])

    where[20], where[21] = -5, 700
    assert vector_loop(lowered(gather))
    with pytest.raises(ex.BoundsError, match=r"`x\[700\]` is out of bounds"):
        gather()


def test_a_long_masked_loop_survives_its_polls():
    steps = ex.field(ex.i32, shape=64)

    @ex.kernel
    def count():
        for i in steps:
            n, x = 0, 0.0
            while x < 3000.0 * i:
                n, x = n + 1, x + 1.0
            steps[i] = n

    count()
    assert vector_loop(lowered(count))
    np.testing.assert_array_equal(steps.to_numpy(), 3000 * np.arange(64))


def test_a_loop_that_prints_says_why_it_is_left_alone():
    @ex.kernel
    def talk():
        for i in range(64):
            print(i)

    body = lowered(talk)
    assert verdicts(body) == ["not vectorised: it prints"]
    assert "prints" in body.ops[0].attr.serial_because


def test_a_product_in_either_order_is_worked_out_once():
    @ex.kernel
    def both(a: ex.f32, b: ex.f32) -> ex.f32:
        return a * b + b * a

    assert both(3, 5) == 30
    assert ex.inspect(both).stages[-1].text.count(" = mul ") == 1
