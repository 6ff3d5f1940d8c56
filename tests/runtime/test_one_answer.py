"""What a kernel writes is found in the raw buffer, at the offset that the layout shows."""

import random

import numpy as np
import pytest

import explorer as ex
from explorer.fields.declare import fields_of
from tests.random_data import random_tree


@ex.kernel
def number_cells(field: ex.template(), start: ex.i32):
    for index in ex.grouped(field):
        number = 0
        for axis in ex.static(range(len(field.shape))):
            number = number * field.shape[axis] + index[axis] - field.origin[axis]
        field[index] = (start + number) % 101


@ex.kernel
def address_of(field: ex.template(), index: ex.template()) -> ex.u64:
    return ex.get_addr(field, index)


@pytest.mark.parametrize("seed", range(12))
def test_values_lie_where_the_layout_says(seed):
    rules = ("cpu", "cpu", "spirv")[seed % 3]
    ex.init(layout=rules)
    tree = random_tree(random.Random(seed), kinds=("dense",))
    fields = fields_of(tree)
    for start, field in enumerate(fields.values()):
        number_cells(field, start)

    layout = ex.layout(field, rules)
    memory = field._placements(True)[0].storage.memory
    assert len(memory.buffer) == layout.size
    for start, (name, field) in enumerate(fields.items()):
        expected = (start + np.arange(np.prod(field.shape))).reshape(field.shape) % 101
        expected = expected.astype(field.dtype.numpy)
        np.testing.assert_array_equal(field.to_numpy(), expected)
        for cell in np.ndindex(field.shape):
            index = tuple(np.add(cell, field.origin).tolist())
            offset = layout.locate(name, index).offset
            assert np.frombuffer(memory.buffer, field.dtype.numpy, 1, offset)[0] == expected[cell]
            assert field[index] == expected[cell]
    assert address_of(field, index) == memory.address + offset
    first_offsets = {row.offset for row in layout.rows}
    assert all(layout.offset(name) in first_offsets for name in fields)


def test_a_misaligned_member_is_updated_on_one_thread_and_spares_its_neighbour():
    ex.init(layout="spirv", cpu_max_num_threads=2)
    small, wide = ex.field(ex.u8), ex.field(ex.i32)
    ex.root.bitmasked(ex.i, 4).place(small, wide)

    @ex.kernel
    def count():
        for n in range(1_000_000):
            wide[n % 4] += 1

    for i in range(4):
        small[i] = 7
    count()
    assert ex.layout(wide, "spirv").locate("wide", 1).offset == 6
    assert (small.to_numpy().tolist(), wide.to_numpy().tolist()) == ([7] * 4, [250_000] * 4)


def test_the_spirv_layout_refuses_what_it_cannot_allocate():
    ex.init(layout="spirv")
    x = ex.field(ex.f32)
    ex.root.pointer(ex.i, 4).place(x)
    with pytest.raises(ex.TreeError, match="pointer node"):
        x[0] = 1
