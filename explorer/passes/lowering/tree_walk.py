"""Emits the walk from a tree's root to a cell: the arithmetic of the layout, as IR.

One invariant keeps it short: an inactive cell holds only zeros. So a read need not test a mask or
a list's length, and only a null pointer makes it stop early.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from explorer.ir import PTR, Const, HeapBlock, Memory, Value, const, failures, ops
from explorer.layouts import (
    CHUNK_CELLS_OFFSET,
    LIST_HEAD_OFFSET,
    LIST_LENGTH_OFFSET,
    POINTER_BYTES,
    TreeLayout,
)
from explorer.passes.rewriter import Numbering
from explorer.trees import Level, Place, Site
from explorer.typeir import Scalar, i32, i64, u8

NULL = const(0, PTR)
_NO_OFFSET = const(0, i64)


class Address(NamedTuple):
    """An address, `base + offset + fixed`. With the constant apart, neighbours share the rest."""

    base: Value
    offset: Value = _NO_OFFSET
    fixed: int = 0

    def moved(self, by: int) -> Address:
        return Address(self.base, self.offset, self.fixed + by)


# Emits what is done once a cell is reached, and returns the values that come of it.
AtCell = Callable[[Address], Sequence[Value]]


class TreeWalk:
    """The walks of one tree. An index here is a list of i32 values counted from zero."""

    def __init__(self, builder: Numbering, tree: int, layout: TreeLayout, threaded: bool) -> None:
        self.b = builder
        self.tree = tree
        self.layout = layout
        self.threaded = threaded

    # Arithmetic

    def root(self) -> Address:
        return Address(self.b.value(ops.TREE, (), PTR, self.tree))

    def container(self, site: Site, parent_cell: Address) -> Address:
        return parent_cell.moved(self.layout[site].offset)

    def operands(self, address: Address) -> tuple[Value, Value]:
        return address.base, self.b.plus(address.offset, address.fixed)

    def widen(self, coordinate: Value) -> Value:
        return self.b.cast(coordinate, i64, ops.WIDEN)

    def step(self, address: Address, count: Value, size: int) -> Address:
        """`count` (an i64) steps of `size` bytes further on."""
        if isinstance(count, Const):
            return address.moved(count.value * size)
        b, start = self.b, address.offset
        offset = b.once((start, count, size), lambda: b.plus(start, b.times(count, size)))
        return Address(address.base, offset, address.fixed)

    def cell_number(self, level: Level, index: Sequence[Value], leaf: Site) -> Value:
        key = (level.digits, leaf.shape, *index)  # An element's components have it in common.
        return self.b.once(key, lambda: self._sum_of_digits(level, index, leaf))

    def _sum_of_digits(self, level: Level, index: Sequence[Value], leaf: Site) -> Value:
        number: Value = _NO_OFFSET
        for digit in level.digits:
            if digit.extent == 1:
                continue
            coordinate = index[digit.position]
            if digit.divisor > 1:
                coordinate = self.b.op(ops.FLOORDIV, coordinate, digit.divisor)
            if digit.divisor * digit.extent < leaf.shape[digit.position]:
                coordinate = self.b.op(ops.MOD, coordinate, digit.extent)
            number = self.b.plus(number, self.b.times(self.widen(coordinate), digit.stride))
        return number

    def cell(self, site: Site, container: Address, number: Value) -> Address:
        """A cell of a dense or bitmasked container, or of a chunk."""
        return self.step(container, number, self.layout[site].cell_size)

    def inside(
        self, leaf: Site, levels: Sequence[Level], index: Sequence[Value], cell: Address
    ) -> Address:
        """Descend through `levels`, none of which has blocks of its own."""
        for level in levels:
            container = self.container(level.site, cell)
            cell = self.cell(level.site, container, self.cell_number(level, index, leaf))
        return cell

    def pointer_slot(self, site: Site, container: Address, number: Value) -> Address:
        return self.step(self.table(site, container), number, POINTER_BYTES)

    def table(self, site: Site, container: Address) -> Address:
        return container.moved(self.layout[site].table_offset or 0)

    def mask_bit(self, site: Site, container: Address, number: Value) -> tuple[Address, Value]:
        """The byte that holds a cell's mask bit, and that bit within it."""
        b = self.b
        byte = self.step(self.table(site, container), b.op(ops.SHR, number, 3), 1)
        return byte, b.op(ops.SHL, 1, b.cast(b.op(ops.AND, number, 7), u8))

    def chunk_and_cell(self, site: Site, number: Value) -> tuple[Value, Value]:
        size = site.node.chunk_cells
        if size >= site.node.cells:
            return const(0, i32), number
        chunk = self.b.cast(self.b.op(ops.FLOORDIV, number, size), i32)
        return chunk, self.b.op(ops.MOD, number, size)

    # Memory

    def memory(self, site: Site, combine: str | None = None, atomic: bool = False) -> Memory:
        node = site.node
        if isinstance(node, Place):
            unit = site.word or site  # What is loaded and stored.
            align = self.layout[unit].container_size
            if self.layout.rules != "cpu":
                # The `spirv` layout does not align, so see what the offsets and strides allow.
                for step in site.path:
                    align = math.gcd(align, self.layout[step].offset, self.layout[step].cell_size)
            label = "word" if site.word else node.name
            return Memory(label, (self.tree, unit.id), align, combine, atomic)
        # A mask may start at any byte.
        label, align = ("mask", 1) if site.kind == "bitmasked" else (site.kind, 4)
        return Memory(label, (self.tree, site.id), align, combine, atomic)

    def load(self, site: Site, address: Address, type: Scalar) -> Value:
        return self.b.value(ops.LOAD, self.operands(address), type, self.memory(site))

    def store(self, site: Site, address: Address, value: Value) -> None:
        self.b.emit(ops.STORE, (*self.operands(address), value), (), self.memory(site))

    def modify(self, site: Site, address: Address, combine: str, value: Value) -> Value:
        """Change a mask or a length, which other threads may be changing too."""
        memory = self.memory(site, combine, self.threaded)
        return self.b.value(ops.MODIFY, (*self.operands(address), value), value.type, memory)

    def block(self, site: Site) -> HeapBlock:
        return HeapBlock(site.kind, (self.tree, site.id), self.layout[site].alloc_size or 0)

    def length(self, site: Site, container: Address) -> Value:
        """A list's length, which an append that is about to fail may have raised too far."""
        stored = self.load(site, container.moved(LIST_LENGTH_OFFSET), i32)
        return self.b.op(ops.MIN, stored, site.node.cells)

    def is_set(self, site: Site, byte: Address, bit: Value) -> Value:
        return self.b.op(ops.NE, self.b.op(ops.AND, self.load(site, byte, u8), bit), 0)

    def unless_null(self, block: Value, then: AtCell, missing: Sequence[Value]) -> Sequence[Value]:
        present = self.b.op(ops.NE, block, NULL)
        return self.b.branch(present, lambda: then(Address(block)), lambda: missing)

    def find_chunk(self, site: Site, container: Address, chunk: Value) -> Value:
        """The address of a list's chunk with this number, or null."""
        b = self.b
        head = self.load(site, container.moved(LIST_HEAD_OFFSET), PTR)
        if isinstance(chunk, Const) and chunk.value == 0:
            return head
        return b.repeat(
            lambda at, left: b.op(ops.AND, b.op(ops.GT, left, 0), b.op(ops.NE, at, NULL)),
            lambda at, left: (self.load(site, Address(at), PTR), b.plus(left, -1)),
            (head, chunk),
        )[0]

    # Walks

    def find(
        self,
        leaf: Site,
        levels: Sequence[Level],
        index: Sequence[Value],
        start: Address,
        then: AtCell,
        missing: Sequence[Value] = (),
    ) -> Sequence[Value]:
        """Descend through `levels` and run `then` at the cell, or give `missing` if it has none."""
        if not levels:
            return then(start)
        site = levels[0].site
        container, number = self.container(site, start), self.cell_number(levels[0], index, leaf)

        def below(cell: Address) -> Sequence[Value]:
            return self.find(leaf, levels[1:], index, cell, then, missing)

        if site.kind == "pointer":
            block = self.load(site, self.pointer_slot(site, container, number), PTR)
            return self.unless_null(block, below, missing)
        if site.kind == "dynamic":
            chunk, within = self.chunk_and_cell(site, number)
            return self.unless_null(
                self.find_chunk(site, container, chunk),
                lambda found: below(self.cell(site, found.moved(CHUNK_CELLS_OFFSET), within)),
                missing,
            )
        return below(self.cell(site, container, number))

    def find_block(self, leaf: Site, levels: Sequence[Level], index: Sequence[Value]) -> Value:
        """The address of a block of the pointer node with which `levels` ends, or null."""
        last = levels[-1]

        def at_parent(cell: Address) -> list[Value]:
            container, number = self.container(last.site, cell), self.cell_number(last, index, leaf)
            return [self.load(last.site, self.pointer_slot(last.site, container, number), PTR)]

        return self.find(leaf, levels[:-1], index, self.root(), at_parent, [NULL])[0]

    def activate(
        self, leaf: Site, levels: Sequence[Level], index: Sequence[Value], cell: Address
    ) -> Address:
        """Descend through `levels`, activating each cell on the way, and return the last."""
        for level in levels:
            container = self.container(level.site, cell)
            cell = self.activate_cell(level.site, container, self.cell_number(level, index, leaf))
        return cell

    def activate_cell(self, site: Site, container: Address, number: Value) -> Address:
        b = self.b
        if site.kind == "pointer":
            return Address(self.block_in(site, self.pointer_slot(site, container, number)))
        if site.kind == "dynamic":
            chunk, within = self.chunk_and_cell(site, number)
            found = self.block_in(site, container.moved(LIST_HEAD_OFFSET))
            if not isinstance(chunk, Const) or chunk.value:
                (found,) = b.loop(
                    0, chunk, lambda _, at: [self.block_in(site, Address(at))], [found]
                )
            length, needed = container.moved(LIST_LENGTH_OFFSET), b.plus(b.cast(number, i32), 1)
            is_short = b.op(ops.LT, self.load(site, length, i32), needed)
            b.when(is_short, lambda: self.modify(site, length, "max", needed))
            return self.cell(site, Address(found).moved(CHUNK_CELLS_OFFSET), within)
        if site.kind == "bitmasked":
            byte, bit = self.mask_bit(site, container, number)
            is_off = b.op(ops.NOT, self.is_set(site, byte, bit))
            b.when(is_off, lambda: self.modify(site, byte, "or", bit))
        return self.cell(site, container, number)

    def block_in(self, site: Site, slot: Address) -> Value:
        """The block whose address is stored at `slot`, allocated first if there is none."""
        b = self.b
        present = self.load(site, slot, PTR)

        def allocate() -> list[Value]:
            block = b.value(ops.ALLOCATE, self.operands(slot), PTR, self.block(site))
            b.check(b.op(ops.NE, block, NULL), failures.out_of_memory("activate this cell"))
            return [block]

        return b.branch(b.op(ops.EQ, present, NULL), allocate, lambda: [present], ops.RARELY)[0]

    def is_active(self, site: Site, container: Address, number: Value) -> Value:
        if site.kind == "pointer":
            block = self.load(site, self.pointer_slot(site, container, number), PTR)
            return self.b.op(ops.NE, block, NULL)
        if site.kind == "dynamic":
            return self.b.op(ops.LT, self.b.cast(number, i32), self.length(site, container))
        return self.is_set(site, *self.mask_bit(site, container, number))
