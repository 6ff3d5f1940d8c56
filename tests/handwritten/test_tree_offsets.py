"""The guard's idea of where a tree keeps addresses, against the one by which trees are copied."""

import explorer as ex
from explorer.fields.heap_blocks import slots_in_blocks
from explorer.ir import Builder, const
from explorer.kernels import bind
from explorer.passes.guard.tree_offsets import TreeOffsets
from explorer.typeir import i64


class Calculator(Builder):
    """Works each op out, instead of emitting it."""

    def add(self, op):
        numbers = (each.value for each in op.operands)
        answer = op.kind.evaluate(op.operands[0].type, op.result.type, *numbers)
        return (const(answer, op.result.type),)


def test_every_byte_of_a_deep_tree():
    a, b, c, d, e = (ex.field(dtype) for dtype in (ex.u8, ex.f64, ex.i16, ex.f32, ex.u8))
    rows = ex.root.dense(ex.i, 2)
    rows.place(a)
    masked = rows.bitmasked(ex.i, 3).place(b)
    blocks = masked.pointer(ex.i, 2).place(c)
    blocks.dense(ex.i, 2).dynamic(ex.j, 4, 2).place(d)
    blocks.pointer(ex.i, 3).place(e)
    (layout,) = bind([a, b, c, d, e])[0].layouts
    tests, sites, slots = (
        TreeOffsets(Calculator(), layout),
        layout.tree.sites,
        slots_in_blocks(layout),
    )
    assert len(slots) == 4
    for holder, held in ((sites[number], held) for number, held in slots.items()):
        size = tests.size(holder)
        offsets = [const(number, i64) for number in range(-9, size + 9)]
        for node in (sites[number] for number in slots if number):
            found = [at.value for at in offsets if tests.holds_address(holder, node, at).value]
            assert found == list(held.get(node.id, ()))
        addresses = {
            int(start) + n for starts in held.values() for start in starts for n in range(8)
        }
        free = set(range(size)) - addresses
        for count in 1, 4, 16:
            for at in offsets:
                is_free = free.issuperset(range(at.value, at.value + count))
                is_data = tests.is_data(holder, at, count, guards_masks=False).value
                # A long access that runs from one cell into the next may be refused.
                assert is_data == is_free if count == 1 else is_data <= is_free
