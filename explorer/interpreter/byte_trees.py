"""A field tree in its real bytes, so that logical ops and lowered ones can share one memory."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from explorer.errors import RunError
from explorer.interpreter.memory import Array, Memory
from explorer.interpreter.places import Index, Places
from explorer.ir import PTR, failures
from explorer.layouts import (
    CHUNK_CELLS_OFFSET,
    LIST_HEAD_OFFSET,
    LIST_LENGTH_OFFSET,
    POINTER_BYTES,
    TreeLayout,
)
from explorer.trees import SPARSE_KINDS, Level, Place, Site
from explorer.typeir import SCALARS, Scalar, i32, packing, u8

# A base and an offset. The base is null if there is no block for what was looked for.
Address = tuple[int, int]
_NOWHERE = (0, 0)


class Cells(Sequence[Index]):
    """Indices in the order of memory: those with these `ranks`, or else all that `site` has."""

    def __init__(self, site: Site, ranks: Array | None = None) -> None:
        self.site = site
        self.ranks = range(site.total_cells) if ranks is None else ranks

    def __len__(self) -> int:
        return len(self.ranks)

    def __getitem__(self, number: Any) -> Any:
        rank, index = int(self.ranks[number]), [0] * len(self.site.axes)
        for level in reversed(self.site.levels):
            for digit in reversed(level.digits):
                rank, coordinate = divmod(rank, digit.extent)
                index[digit.position] += coordinate * digit.divisor
        return tuple(index)

    def number_of(self, index: Sequence[int]) -> int:
        """How many of these come before an index."""
        rank = 0
        for level in self.site.levels:
            rank = rank * level.site.node.cells + level.cell(index)
        return bisect.bisect_left(self.ranks, rank)


class ByteTree(Places):
    """The tree at `position` in a target, whose buffer is at `root` in `memory`."""

    def __init__(self, memory: Memory, position: int, layout: TreeLayout, root: int) -> None:
        self.memory = memory
        self.position = position
        self.layout = layout
        self.root = root

    # The way down

    def descend(self, levels: Sequence[Level], index: Index, activating: bool = False) -> Address:
        """The cell that an index picks at the last of some levels."""
        base, offset = self.root, 0
        for level in levels:
            container = base, offset + self.layout[level.site].offset
            base, offset = self._cell(level.site, container, level.cell(index), activating)
            if not base:
                return _NOWHERE
        return base, offset

    def _cell(self, site: Site, container: Address, number: int, activating: bool) -> Address:
        (base, offset), size = container, self.layout[site].cell_size
        if site.kind == "pointer":
            return self._follow(site, self._slot(site, container, number), activating), 0
        if site.kind == "dynamic":
            links, within = divmod(number, site.node.chunk_cells)
            chunk = self._follow(site, (base, offset + LIST_HEAD_OFFSET), activating)
            while links and chunk:
                chunk, links = self._follow(site, (chunk, 0), activating), links - 1
            if activating and self._length(site, container) <= number:
                self.memory.store(base, offset + LIST_LENGTH_OFFSET, i32, number + 1)
            return chunk, CHUNK_CELLS_OFFSET + within * size
        if site.kind == "bitmasked" and activating:
            self._set_bit(site, container, number, True)
        return base, offset + number * size

    def _slot(self, site: Site, container: Address, number: int) -> Address:
        base, offset = container
        return base, offset + (self.layout[site].table_offset or 0) + number * POINTER_BYTES

    def _follow(self, site: Site, slot: Address, activating: bool) -> int:
        """The block whose address is in a slot."""
        block: int = self.memory.load(*slot, PTR)
        if activating and not block:
            block = self.allocate(site, slot)
            if not block:
                raise failures.out_of_memory("activate this cell").raised(())
        return block

    def allocate(self, site: Site, slot: Address) -> int:
        """Put the address of a new block in a slot, if there is the memory for one."""
        parent, size = self.memory.blocks[slot[0]], self.layout[site].alloc_size or 0
        facts = {"tree": self.position, "site": site, "parent": parent, "slot": slot[1]}
        block = self.memory.allocate(block_name(site), size, **facts)
        self.memory.store(*slot, PTR, block)
        return block

    def _mask_byte(self, site: Site, container: Address, number: int) -> Address:
        base, offset = container
        return base, offset + (self.layout[site].table_offset or 0) + number // 8

    def _set_bit(self, site: Site, container: Address, number: int, is_on: bool) -> None:
        byte, bit = self._mask_byte(site, container, number), 1 << number % 8
        old = self.memory.load(*byte, u8)
        self.memory.store(*byte, u8, old | bit if is_on else old & ~bit)

    def _length(self, site: Site, container: Address) -> int:
        base, offset = container
        stored: int = self.memory.load(base, offset + LIST_LENGTH_OFFSET, i32)
        return min(stored, site.node.cells)

    def _container(self, levels: Sequence[Level], index: Index) -> Address:
        base, offset = self.descend(levels[:-1], index)
        return base, offset + self.layout[levels[-1].site].offset

    # Values

    def unit(self, site: Site) -> Scalar:
        """The type that is loaded to read a place: its own, or its word's."""
        if site.word:
            return SCALARS[f"u{8 * self.layout[site.word].container_size}"]
        assert isinstance(site.node, Place)
        return site.node.dtype

    def _bits(self, site: Site, index: Index) -> tuple[int, int]:
        """Where in its word a quantised group starts, and a mask that is as wide as the group."""
        size = packing.group_bits(site.group_types)
        first = (self.layout[site].first_bit or 0) + site.levels[-2].cell(index) * size
        return first, (1 << size) - 1

    def stored(self, site: Site, index: Index) -> Any:
        base, offset = self.descend(site.levels, index)
        value = self.memory.load(base, offset, self.unit(site)) if base else 0
        if site.word:
            first, mask = self._bits(site, index)
            return value >> first & mask
        return value

    def store(self, site: Site, index: Index, value: Any) -> None:
        address, unit = self.activate(site, index), self.unit(site)
        if site.word:
            first, mask = self._bits(site, index)
            value = self.memory.load(*address, unit) & ~(mask << first) | (value & mask) << first
        self.memory.store(*address, unit, value)

    # Activity

    def activate(self, site: Site, index: Index) -> Address:
        return self.descend(site.levels, index, activating=True)

    def deactivate(self, site: Site, index: Index) -> None:
        container, number = self._container(site.levels, index), site.levels[-1].cell(index)
        base, offset = container
        if not base:
            return
        if site.kind == "pointer":
            self.memory.store(*self._slot(site, container, number), PTR, 0)
        elif site.kind == "dynamic":
            self.memory.zero(base, offset, self.layout[site].container_size)
        elif site.kind == "bitmasked":
            size = self.layout[site].cell_size
            self._set_bit(site, container, number, False)
            self.memory.zero(base, offset + number * size, size)

    def is_active(self, site: Site, index: Index) -> bool:
        # An inactive cell holds only zeros, so the last sparse node speaks for those above it.
        levels = site.levels
        while levels and levels[-1].site.kind not in SPARSE_KINDS:
            levels = levels[:-1]
        if not levels:
            return True
        container, node = self._container(levels, index), levels[-1].site
        number = levels[-1].cell(index)
        if not container[0]:
            return False
        if node.kind == "pointer":
            return bool(self.memory.load(*self._slot(node, container, number), PTR))
        if node.kind == "dynamic":
            return bool(number < self._length(node, container))
        byte = self.memory.load(*self._mask_byte(node, container, number), u8)
        return bool(byte >> number % 8 & 1)

    def length(self, site: Site, index: Index) -> int:
        container = self._container(site.levels, index)
        return self._length(site, container) if container[0] else 0

    def active_cells(self, site: Site) -> Cells:
        if not site.is_sparse:
            return Cells(site)
        found = self._ranks(site.path, (self.root, 0), 0)
        return Cells(site, np.concatenate([np.zeros(0, np.int64), *found]))

    def _ranks(self, path: Sequence[Site], cell: Address, rank: int) -> Iterator[Array]:
        """The ranks of the active cells below one cell, whose own rank is given."""
        node, rest = path[0], path[1:]
        container = cell[0], cell[1] + self.layout[node].offset
        numbers, first = self._active_numbers(node, container), rank * node.node.cells
        if any(below.kind in SPARSE_KINDS for below in rest):
            for number in numbers.tolist():
                inner = self._cell(node, container, number, activating=False)
                yield from self._ranks(rest, inner, first + number)
        else:
            each = path[-1].total_cells // node.total_cells
            if (first + node.node.cells) * each >= 1 << 63:
                raise RunError("this tree has too many cells for the interpreter to number")
            yield ((first + numbers[:, None]) * each + np.arange(each)).ravel()

    def _active_numbers(self, node: Site, container: Address) -> Array:
        count, table = node.node.cells, container[1] + (self.layout[node].table_offset or 0)
        if node.kind == "pointer":
            data, start = self.memory.find(container[0], table, count * POINTER_BYTES)
            return np.flatnonzero(np.frombuffer(data, np.uint64, count, start))
        if node.kind == "bitmasked":
            size = -(-count // 8)
            data, start = self.memory.find(container[0], table, size)
            mask = np.frombuffer(data, np.uint8, size, start)
            return np.flatnonzero(np.unpackbits(mask, count=count, bitorder="little"))
        return np.arange(self._length(node, container) if node.kind == "dynamic" else count)


def block_name(site: Site) -> str:
    return f"a {'chunk' if site.kind == 'dynamic' else 'block'} of `{site.label}`"
