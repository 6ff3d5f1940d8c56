"""The bytes of fields, against the memory budget, the layout and counts made in Python."""

import gc
import random
from types import SimpleNamespace

import numpy as np
import pytest

import explorer as ex
from explorer.fields import fields_of, heap_blocks, leaves_of
from explorer.kernels import translated
from explorer.runtime import memory
from tests.random_data import random_index, random_tree


def spent():
    gc.collect()
    return memory.CAPACITY - memory.budget.value


def by_name(use):
    return {row.name: row for row in use.rows}


@pytest.mark.parametrize("seed", range(16))
def test_the_rows_add_up_to_what_the_budget_was_charged(seed):
    rng = random.Random(seed)
    tree = random_tree(rng, packed=True)
    before = spent()
    fields = fields_of(tree)
    written = {}
    for name in rng.sample(sorted(fields), min(len(fields), 4)):
        written[name] = {random_index(rng, tree.places[name]) for _ in range(5)}
        for index in written[name]:
            fields[name][index] = 1
    use = ex.memory(fields)
    assert use.bytes == spent() - before
    assert {row.name for row in use.rows} == {f"fields[{name!r}]" for name in fields}
    assert [row.bytes for row in use.rows] == sorted((r.bytes for r in use.rows), reverse=True)
    for name, indices in written.items():
        row, site = by_name(use)[f"fields[{name!r}]"], tree.places[name]
        if row.full_by == "non-zero" and not site.word:
            assert row.full == len(indices) / (row.payload // site.node.dtype.width)
        elif row.full_by and not site.word:
            active = len(fields[name].active_indices())
            assert row.full == active / (row.payload // site.node.dtype.width)

    # Deactivating gives nothing back to the system.
    ex.deactivate_all_snodes()
    after = ex.memory(fields)
    assert after.bytes == use.bytes == spent() - before
    assert not any(row.blocks for row in after.rows) and len(after.rows) == len(fields)
    heap = leaves_of(next(iter(fields.values())))[0].storage.memory.reserved
    assert sum(row.free for row in after.rows) == heap


@pytest.mark.parametrize("rules", ["cpu", "spirv"])
@pytest.mark.parametrize("seed", range(15))
def test_without_blocks_the_columns_are_the_layouts(seed, rules):
    ex.init(layout=rules)
    tree = random_tree(random.Random(seed), kinds=("dense", "bitmasked"))
    rows, layout = ex.memory(fields_of(tree)).rows, ex.layout(tree, rules)
    for column in ("payload", "padding", "bookkeeping"):
        assert sum(getattr(row, column) for row in rows) == getattr(layout, column)


def test_fields_that_share_blocks_share_their_cost():
    mass, velocity = ex.field(ex.f32), ex.Vector.field(3, ex.f32)
    blocks = ex.root.pointer(ex.i, 16)
    blocks.dense(ex.i, 8).place(mass, velocity)
    mass[0] = mass[1] = mass[8] = mass[64] = 1
    velocity[0], velocity[2] = [1, 0, 0], [0, 0, 1]

    @ex.kernel
    def drop():
        ex.deactivate(blocks, 8)

    drop()
    use = ex.memory(ex.root)
    big, small = use.rows
    assert (big.name, small.name) == ("velocity", "mass")
    assert (big.payload, small.payload) == (2 * 8 * 12, 2 * 8 * 4)
    assert (big.bookkeeping, small.bookkeeping) == (240, 80)  # A table of 256, and two headers.
    assert (big.free, small.free) == (120, 40)
    assert (big.blocks, big.full, big.full_by, small.full) == (2, 2 / 16, "non-zero", 3 / 16)
    (node,) = use.nodes
    assert (node.active, node.cells, node.blocks, node.waiting) == (2, 16, 2, 1)
    alone = ex.memory(mass)
    assert alone.rows == [small] and alone.others == big.bytes
    assert ex.memory(blocks).bytes == use.bytes


def test_how_full_masks_and_lists_are():
    flags, items = ex.field(ex.u8), ex.field(ex.i32)
    ex.root.bitmasked(ex.i, 40).place(flags)
    ex.root.dense(ex.i, 3).dynamic(ex.j, 1000, chunk_size=4).place(items)
    flags[3] = flags[39] = 0  # They are active, though they are zero.

    @ex.kernel
    def fill():
        for _ in range(9):
            items[0].append(0)
        items[2].append(0)

    rows = by_name(ex.memory(fill))
    assert rows["items"].is_touched and rows["items"].blocks == 0
    fill()
    rows = by_name(ex.memory(ex.root))
    assert (rows["flags"].full, rows["flags"].full_by) == (2 / 40, "active")
    assert (rows["items"].full, rows["items"].full_by) == (10 / 16, "listed")
    assert (rows["items"].blocks, rows["items"].payload) == (4, 64)


def test_quantised_fields_take_their_bits():
    red, green = ex.field(ex.types.quant.int(5)), ex.field(ex.types.quant.int(9))
    word = ex.BitpackedFields(max_num_bits=16)
    word.place(red, green)
    ex.root.pointer(ex.i, 2).dense(ex.i, 800).place(word)
    alive = ex.field(ex.types.quant.int(1, False))
    ex.root.pointer(ex.i, 2).dense(ex.i, 10).quant_array(ex.i, 32, 32).place(alive)
    red[0] = red[1] = green[1] = alive[3] = alive[4] = alive[40] = 1
    rows = by_name(ex.memory(ex.root))
    assert [rows[name].payload for name in ("red", "green", "alive")] == [500, 900, 40]
    assert rows["red"].padding + rows["green"].padding == 200
    assert [rows[name].full for name in ("red", "green", "alive")] == [2 / 800, 1 / 800, 3 / 320]


def test_many_blocks_are_read_in_batches_with_no_kernel(monkeypatch):
    x = ex.field(ex.u8)
    ex.root.pointer(ex.i, 64).pointer(ex.i, 64).dense(ex.i, 1001).place(x)

    @ex.kernel
    def scatter():
        for i in range(0, 64 * 64 * 1001 // 7):
            x[7 * i] = 1

    scatter()
    monkeypatch.setattr(translated, "compile_program", None)
    (row,) = ex.memory(x).rows
    assert row.blocks == 4096 and row.full == pytest.approx(1 / 7)


def test_a_block_that_nothing_leads_to_is_still_counted():
    before = spent()
    x = ex.field(ex.f32)
    ex.root.pointer(ex.i, 4).place(x)
    x[0] = 1
    heap, slot = leaves_of(x)[0].storage.memory.heap, np.zeros(1, np.int64)
    assert heap_blocks.allocator()(heap, 1, 4, slot.ctypes.data)
    use = ex.memory(ex.root)
    assert use.bytes == spent() - before and by_name(use)["lost blocks"].bytes == 36


def test_a_field_that_is_not_in_use_stays_open():
    x, y = ex.field(ex.f32), ex.field(ex.f32)
    node = ex.root.dense(ex.i, 100).place(x)
    use = ex.memory(ex.root)
    assert use.bytes == 400 and not use.rows[0].is_allocated and "not allocated" in str(use)
    node.place(y)
    assert ex.memory(x).bytes == 400 and ex.memory(node).bytes == 800


def test_a_live_layouts_headline_has_its_heap():
    @ex.data_oriented
    class Solver:
        def __init__(self):
            self.grid = ex.field(ex.f32)
            ex.root.pointer(ex.i, 4).dense(ex.i, 1000).place(self.grid)

    solver, other = Solver(), Solver()
    assert "heap" not in str(ex.layout(solver))
    solver.grid[0] = solver.grid[1000] = other.grid[0] = 1
    block = 4000 + 32
    for thing, size, heap in [
        (solver, 64, 2 * block),
        (other, 64, block),
        (solver.grid, 128, 3 * block),
        (solver.grid.parent(), 128, 3 * block),
        (ex.root, 128, 3 * block),
    ]:
        layout = ex.layout(thing)
        assert (layout.size, layout.heap) == (size, heap)
        headline = f"{size + heap:,} bytes, of which {heap:,} are on the heap"
        assert headline in str(layout).splitlines()[0] and headline in layout._repr_html_()
    assert ex.memory(solver).bytes == 64 + 2 * block
    assert ex.layout(ex.Tree.of(solver)).heap == 0


# Arrays


def test_views_of_one_array_count_once():
    whole = np.zeros((100, 10))
    rows_only, turned, again = whole[:50], whole.T, np.broadcast_to(whole, (10**6, 100, 10))
    use = ex.memory([whole, rows_only, turned, again])
    assert use.bytes == use.rows[0].bytes == whole.nbytes and use.rows[0].name == "whole"
    assert all("`whole`" in row.note for row in use.rows[1:]) and len(use.rows) == 4


@pytest.mark.parametrize("seed", range(30))
def test_slices_have_the_bytes_that_they_cover(seed):
    rng, buffer = random.Random(seed), np.arange(120, dtype=np.int32).reshape(10, 12)

    def piece(size):
        low = rng.randrange(size)
        return slice(low, rng.randint(low, size), rng.randint(1, 3))

    views = [buffer[piece(10), piece(12)][:: rng.choice([1, -1])] for _ in range(3)]
    covered = {int(number) for view in views for number in view.flat}
    use = ex.memory(views)
    assert use.bytes == buffer.nbytes  # They keep all of it alive.
    assert sum(row.payload for row in use.rows) == 4 * len(covered)


def test_a_sliding_window_has_each_element_once():
    grid = np.zeros((100, 100))
    windows, odd = np.lib.stride_tricks.sliding_window_view(grid[::2, ::2], (5, 5)), grid[1::2]
    rows = by_name(ex.memory([windows, odd]))
    assert (rows["windows"].payload, rows["odd"].payload) == (50 * 50 * 8, odd.nbytes)


def test_ndarrays_tensors_records_and_views_of_fields():
    class Tensor:
        def __init__(self, array):
            self.__dlpack__ = array.__dlpack__

        def __dlpack__(self, **options):
            raise AssertionError("that of the instance is used")

    before = spent()
    x, points = ex.field(ex.f32, 1000), ex.Vector.ndarray(3, ex.f32, 100)
    view, tensor = x.to_numpy(copy=False)[10:], Tensor(points.numpy_view[:10])
    rows = by_name(use := ex.memory([view, points, tensor]))
    assert use.bytes == spent() - before == 5200
    assert (rows["x"].bytes, rows["view"].bytes, rows["view"].note) == (4000, 0, "a view of `x`")
    assert (rows["points"].bytes, rows["tensor"].bytes) == (1200, 0)
    records = np.zeros(7, [("a", "f4"), ("b", "O")])
    assert ex.memory(records).bytes == records.nbytes
    assert ex.memory([np.zeros(0), np.zeros(()), np.array([None, 1])]).bytes == 24


def test_tensors_on_other_devices_are_told_apart_by_their_storage():
    class Tensor:
        """As much of PyTorch's as is asked for."""

        dtype, __dlpack__ = "torch.bfloat16", None

        def __init__(self, device, start, count):
            self.device, self.shape, self.storage_offset = device, (count,), lambda: start
            self.element_size, self.stride = lambda: 2, lambda: (1,)
            self.untyped_storage = lambda: SimpleNamespace(nbytes=lambda: 200, data_ptr=lambda: 64)

    whole, tail, apart = Tensor("cuda:0", 0, 100), Tensor("cuda:0", 60, 40), Tensor("cuda:1", 0, 10)
    rows = ex.memory([tail, apart, whole]).rows
    assert {row.name: (row.payload, row.padding) for row in rows} == {
        "whole": (200, 0),
        "apart": (20, 180),
        "tail": (0, 0),
    }
    assert rows[-1].note == "on cuda:0, shares memory with `whole`"
