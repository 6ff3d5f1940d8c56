"""Faults that corrupt data or kill the process in Taichi 1.7.4, most from public bug reports."""

import pytest

import explorer as ti


def test_bitmasked_ghost_value():
    # A deactivated bitmasked cell must read as zero, and must start from zero when written again.
    # Taichi's manual promises zero for inactive cells.
    ti.init(arch=ti.cpu)
    load = ti.field(ti.i32)
    mask = ti.root.bitmasked(ti.i, 8)
    mask.place(load)

    @ti.kernel
    def drop():
        ti.deactivate(mask, [3])

    @ti.kernel
    def add_one():
        load[3] += 1

    load[3] = 40
    drop()
    assert load[3] == 0
    add_one()
    assert load[3] == 1


def test_deactivate_mixed_axes():
    # Clearing a sparse tree must work when parent and child split different axes.
    # Reports: https://github.com/taichi-dev/taichi/issues/4025 and 6230
    ti.init(arch=ti.cpu)
    heat = ti.field(ti.i32)
    rows = ti.root.pointer(ti.i, 4)
    rows.bitmasked(ti.j, 6).place(heat)

    @ti.kernel
    def live() -> ti.i32:
        n = 0
        for _r, _c in heat:
            n += 1
        return n

    heat[2, 5] = 1
    heat[0, 1] = 1
    assert live() == 2
    rows.deactivate_all()
    assert live() == 0
    assert heat[2, 5] == 0


def test_divide_by_zero():
    # Integer division by zero must raise and leave the kernel callable.
    ti.init(arch=ti.cpu, debug=True)

    @ti.kernel
    def share(total: ti.i32, people: ti.i32) -> ti.i32:
        return total // people

    with pytest.raises(ZeroDivisionError):
        share(7, 0)
    assert share(7, 2) == 3


def test_dynamic_overflow():
    # Appending to a full dynamic list must be an error; its length must never exceed its capacity.
    # Reports: https://github.com/taichi-dev/taichi/issues/7245 and 6866
    ti.init(arch=ti.cpu, debug=True)
    items = ti.field(ti.i32)
    bag = ti.root.dynamic(ti.i, 8, chunk_size=4)
    bag.place(items)

    @ti.kernel
    def push(count: ti.i32):
        ti.loop_config(serialize=True)
        for n in range(count):
            ti.append(bag, [], n)

    @ti.kernel
    def size() -> ti.i32:
        return ti.length(bag, [])

    push(8)
    assert size() == 8
    with pytest.raises(ti.BoundsError):
        push(3)
    assert size() == 8


def test_field_after_reset():
    # A field left over from before a reset must raise, not take the process down.
    # Report: https://github.com/taichi-dev/taichi/issues/4468
    ti.init(arch=ti.cpu)
    old = ti.field(ti.f32, shape=3)
    old[1] = 2.5
    ti.reset()
    ti.init(arch=ti.cpu)
    with pytest.raises(ti.TreeError):
        old[1] = 4.0
    new = ti.field(ti.f32, shape=3)
    assert new[1] == 0


def test_impossible_size():
    # A field no machine can hold (4 PiB) must raise, and the runtime must stay usable afterwards.
    # Reports: https://github.com/taichi-dev/taichi/issues/2146 and 8608
    ti.init(arch=ti.cpu)
    with pytest.raises(MemoryError):
        giant = ti.field(ti.f32, shape=(2**17, 2**17, 2**16))
        giant[0, 0, 0] = 1
    small = ti.field(ti.i32, shape=2)
    small[1] = 3
    assert small[1] == 3


def test_mixed_width_neighbours():
    # Wide values that follow an odd number of narrow ones must not overlap them.
    # Report (about Vulkan): https://github.com/taichi-dev/taichi/issues/8803
    ti.init(arch=ti.cpu)
    flags = ti.field(ti.u8, shape=3)
    ids = ti.field(ti.i32, shape=5)
    mass = ti.field(ti.f64, shape=5)
    tag, charge = ti.field(ti.i16), ti.field(ti.f64)
    ti.root.dense(ti.i, 3).place(tag, charge)
    filled = [(flags, 255), (ids, -7), (mass, 0.5), (tag, -2), (charge, -1.25)]
    for field, value in filled:
        field.fill(value)
    for field, value in filled:
        assert (field.to_numpy() == value).all()


def test_place_after_other_use():
    # Using one field must not freeze an unrelated, half-built branch of the tree.
    # Report: https://github.com/taichi-dev/taichi/issues/8797
    ti.init(arch=ti.cpu)
    row = ti.root.dense(ti.i, 5)
    counter = ti.field(ti.i32, shape=())
    counter[None] = 8
    late = ti.field(ti.i32)
    row.place(late)
    late[4] = 6
    assert (late.shape, late[4], counter[None]) == ((5,), 6, 8)


def test_rebound_global():
    # After a captured global changes, a kernel must use the new value.
    # Report (the same trap in Triton): https://github.com/triton-lang/triton/pull/3762
    ti.init(arch=ti.cpu)
    step = 1
    total = ti.field(ti.i32, shape=())

    @ti.kernel
    def advance():
        total[None] += step

    advance()
    step = 10
    total = ti.field(ti.i32, shape=())
    advance()
    assert total[None] == 10


def test_rerun_cell_600_times():
    # Re-running a cell that declares a field must never exhaust a hidden quota.
    # Report: https://github.com/taichi-dev/taichi/issues/8355
    ti.init(arch=ti.cpu)

    @ti.kernel
    def stamp(f: ti.template(), value: ti.i32):
        for n in f:
            f[n] = value

    for run in range(600):
        data = ti.field(ti.i32, shape=2)
        stamp(data, run)
    assert data[1] == 599


def test_write_past_end():
    # A write past the end of one field must be an error and leave its neighbour alone.
    # Report: https://github.com/taichi-dev/taichi/issues/3928
    ti.init(arch=ti.cpu)
    short = ti.field(ti.i32, shape=4)
    neighbour = ti.field(ti.i32, shape=4)

    @ti.kernel
    def poke(where: ti.i32):
        short[where] = 99

    with pytest.raises(ti.BoundsError):
        poke(5)
    assert neighbour.to_numpy().tolist() == [0, 0, 0, 0]
    poke(3)
    assert short[3] == 99


def test_asking_an_array_for_its_dtype_does_not_recompile():
    @ti.kernel
    def fill(array: ti.types.ndarray()):
        array[0] = ti.cast(1.5, array.dtype)

    array = ti.ndarray(ti.i32, 1)
    fill(array)
    first = fill.latest
    fill(array)
    assert fill.latest is first and array[0] == 1
