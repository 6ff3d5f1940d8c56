"""Emits tests of what lies at an offset into a tree's buffer, or into one of its blocks.

Later kernels, and Python, trust a tree's bookkeeping: that the address in a pointer or dynamic node
is null or that of one of the node's blocks, and that a mask has no bit set past its last cell. So
being inside the buffer is not enough for a write. A `holder` is the root, or a node with blocks.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from explorer.ir import Builder, Value, ops
from explorer.layouts import CHUNK_CELLS_OFFSET, LIST_HEAD_OFFSET, POINTER_BYTES, TreeLayout
from explorer.trees import Site


def has_bookkeeping(site: Site) -> bool:
    """Whether a node, or one below it, has bytes that an ordinary store must not touch."""
    return site.has_blocks or _has_spare_bits(site) or any(map(has_bookkeeping, site.children))


def _has_spare_bits(site: Site) -> bool:
    return site.kind == "bitmasked" and site.node.cells % 32 != 0


class TreeOffsets:
    """The tests for one tree. An offset may be a vector, and then so is the answer."""

    def __init__(self, builder: Builder, layout: TreeLayout) -> None:
        self.b = builder
        self.layout = layout

    def size(self, holder: Site) -> int:
        return (self.layout[holder].alloc_size or 0) if holder.parent else self.layout.size

    def between(self, offset: Value, count: int, start: int, end: int) -> Value:
        """Whether `count` bytes from `offset` lie between `start` and `end`."""
        return self.b.op(ops.WITHIN, offset, start, max(start, end - count + 1))

    def all(self, *tests: Value) -> Value:
        return reduce(lambda left, right: self.b.op(ops.AND, left, right), tests)

    def any(self, *tests: Value) -> Value:
        return reduce(lambda left, right: self.b.op(ops.OR, left, right), tests)

    def never(self, offset: Value) -> Value:
        return self.b.op(ops.NE, offset, offset)

    def is_multiple(self, offset: Value, step: int) -> Value:
        return self.b.op(ops.EQ, self.b.op(ops.AND, offset, step - 1), 0)

    def in_cell(self, site: Site, offset: Value, start: int, cells: int) -> tuple[Value, Value]:
        """Whether an offset is among a node's cells from `start`, and how far into one it is."""
        size = self.layout[site].cell_size
        within = self.b.op(ops.MOD, self.b.op(ops.SUB, offset, start), size)
        return self.between(offset, 1, start, start + cells * size), within

    # Data

    def is_data(self, holder: Site, offset: Value, count: int, guards_masks: bool = True) -> Value:
        """Whether these bytes of a buffer or block are free of bookkeeping."""
        if holder.kind != "dynamic":
            return self.is_data_in_cell(holder, offset, count, guards_masks)
        if not any(map(has_bookkeeping, holder.children)):
            return self.between(offset, count, CHUNK_CELLS_OFFSET, self.size(holder))
        inside, within = self.in_cell(holder, offset, CHUNK_CELLS_OFFSET, holder.node.chunk_cells)
        return self.all(inside, self.is_data_in_cell(holder, within, count, guards_masks))

    def is_data_in_cell(self, site: Site, offset: Value, count: int, guards_masks: bool) -> Value:
        tests, start = [], 0
        for child in sorted(site.children, key=lambda child: self.layout[child].offset):
            for low, high, is_cells in self.special_stretches(child, guards_masks):
                if low - start >= count:
                    tests.append(self.between(offset, count, start, low))
                if is_cells:
                    inside, within = self.in_cell(child, offset, low, child.node.cells)
                    is_data = self.is_data_in_cell(child, within, count, guards_masks)
                    tests.append(self.all(inside, is_data))
                start = high
        return self.any(*tests, self.between(offset, count, start, self.layout[site].cell_size))

    def special_stretches(self, site: Site, guards_masks: bool) -> Iterator[tuple[int, int, bool]]:
        """Where a container has bookkeeping, or else cells that have some, in its parent's cell."""
        at, cells = self.layout[site], site.node.cells
        table, end = at.offset + (at.table_offset or 0), at.offset + at.container_size
        if site.kind == "pointer":
            yield table, end, False
        elif site.kind == "dynamic":
            yield at.offset + LIST_HEAD_OFFSET, end, False
        else:
            if any(map(has_bookkeeping, site.children)):
                yield at.offset, at.offset + cells * at.cell_size, True
            if guards_masks and _has_spare_bits(site):
                yield table + cells // 8, end, False

    def may_be_zeroed(self, holder: Site, offset: Value, count: int) -> Value:
        """Zeros are good bookkeeping, but half of an address is not."""
        is_data = self.is_data(holder, offset, count, guards_masks=False)
        if count % POINTER_BYTES:
            return is_data
        inside = self.between(offset, count, 0, self.size(holder))
        return self.any(is_data, self.all(inside, self.is_multiple(offset, POINTER_BYTES)))

    # Bookkeeping

    def in_container(self, holder: Site, node: Site, offset: Value) -> tuple[Value, Value]:
        """Whether an offset is in a cell that has a `node`, and how far it is past that node."""
        b, steps = self.b, node.path[holder.depth : -1]
        is_above = holder is node.parent or (bool(steps) and steps[0].parent is holder)
        if not is_above or any(step.kind in ("pointer", "dynamic") for step in steps):
            return self.never(offset), offset
        tests = [self.between(offset, 1, 0, self.size(holder))]
        if holder.kind == "dynamic":
            inside, offset = self.in_cell(
                holder, offset, CHUNK_CELLS_OFFSET, holder.node.chunk_cells
            )
            tests.append(inside)
        for step in steps:
            inside, offset = self.in_cell(step, offset, self.layout[step].offset, step.node.cells)
            tests.append(inside)
        return self.all(*tests), b.op(ops.SUB, offset, self.layout[node].offset)

    def holds_address(self, holder: Site, node: Site, offset: Value) -> Value:
        """Whether this is where the address of one of `node`'s blocks is kept."""
        if holder is node and node.kind == "dynamic":
            return self.b.op(ops.EQ, offset, 0)  # A chunk starts with the address of the next.
        inside, within = self.in_container(holder, node, offset)
        if node.kind == "dynamic":
            return self.all(inside, self.b.op(ops.EQ, within, LIST_HEAD_OFFSET))
        at = self.layout[node]
        in_table = self.between(within, POINTER_BYTES, at.table_offset or 0, at.container_size)
        return self.all(inside, in_table, self.is_multiple(within, POINTER_BYTES))

    def is_last_of_mask(self, holder: Site, node: Site, offset: Value) -> Value:
        """Whether this is the byte of a mask in which its cells end."""
        inside, within = self.in_container(holder, node, offset)
        last = (self.layout[node].table_offset or 0) + node.node.cells // 8
        if not node.node.cells % 8:
            return self.never(offset)
        return self.all(inside, self.b.op(ops.EQ, within, last))
