"""Counts the cells and blocks of a live tree, by reading its memory. Nothing is compiled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping

import numpy as np

from explorer.fields import heap_blocks
from explorer.fields.storage import Storage
from explorer.layouts import (
    CHUNK_CELLS_OFFSET,
    LIST_HEAD_OFFSET,
    LIST_LENGTH_OFFSET,
    POINTER_BYTES,
    TreeLayout,
)
from explorer.runtime.memory import Array
from explorer.trees import PACKED_KINDS, SPARSE_KINDS, Place, Site

_BATCH_BYTES = 1 << 20  # No more than this is copied at a time.


class Census:
    """The counts of one tree, by site. A tree that has no storage yet is empty.

    `blocks` are those in use, and `waiting` those on a free list. Places in `groups` have their
    values read too: `non_zero` counts the cells of a node in which any place of a group has a bit
    set, by the node and the group.
    """

    def __init__(
        self,
        layout: TreeLayout,
        storage: Storage | None,
        groups: Mapping[Site, Hashable] | None = None,
    ) -> None:
        self.layout, self._groups = layout, groups or {}
        self.active: Counter[Site] = Counter()
        self.blocks: Counter[Site] = Counter()
        self.waiting: Counter[Site] = Counter()
        self.non_zero: Counter[tuple[Site | None, Hashable]] = Counter()
        sparse = [site for site in layout.tree.sites if site.kind in SPARSE_KINDS]
        self._worth_reading = {step for site in [*sparse, *self._groups] for step in site.path}
        if storage:
            memory = storage.memory  # Held, so that its blocks outlive the reading.
            self._read_cells(layout.tree.sites[0], memory.buffer.reshape(1, layout.size))
            for site in sparse:
                if layout[site].alloc_size:
                    self.waiting[site] = heap_blocks.count_waiting(memory, site.id)

    def stored(self, site: Site) -> int:
        """How many cells of a node, or scalars of a place, have memory, active or not."""
        if site.kind in ("pointer", "dynamic"):
            return self.blocks[site] * (site.node.chunk_cells if site.kind == "dynamic" else 1)
        return self.stored(site.parent) * site.node.cells if site.parent else 1

    def block_cost(self, site: Site) -> int:
        """What one block of a node takes from the heap."""
        size = self.layout[site].alloc_size
        return size + heap_blocks.BLOCK_OVERHEAD if size else 0

    def heap_bytes(self, site: Site) -> int:
        """What all the blocks of one node take, in use or waiting."""
        return (self.blocks[site] + self.waiting[site]) * self.block_cost(site)

    # In what follows, `cells` and `containers` have a row of bytes for each.

    def _read_cells(self, site: Site, cells: Array) -> None:
        children = [child for child in site.children if child in self._worth_reading]
        step = _batch(cells.shape[1])
        for start in range(0, len(cells) if children else 0, step):
            batch = cells[start : start + step]
            self._read_values(site, batch)
            for child in children:
                if child.kind != "place":
                    at = self.layout[child]
                    self._read_containers(child, _columns(batch, at.offset, at.container_size))

    def _read_containers(self, site: Site, containers: Array) -> None:
        at, count = self.layout[site], site.node.cells
        if site.kind in PACKED_KINDS:
            self._read_values(site, containers)
        elif site.kind == "pointer":
            slots = _columns(containers, at.table_offset or 0, count * POINTER_BYTES).view(np.int64)
            addresses = slots[slots != 0]
            self.active[site] += len(addresses)
            self._read_blocks(site, addresses, 0)
        elif site.kind == "dynamic":
            lengths = _columns(containers, LIST_LENGTH_OFFSET, 4).view(np.int32)
            self.active[site] += int(np.minimum(lengths, count).sum(dtype=np.int64))
            heads = _columns(containers, LIST_HEAD_OFFSET, POINTER_BYTES).view(np.int64)
            self._read_blocks(site, _chunks(site, heads[heads != 0]), CHUNK_CELLS_OFFSET)
        else:
            if site.kind == "bitmasked":
                masks = _columns(containers, at.table_offset or 0, -(-count // 8))
                self.active[site] += int(np.bitwise_count(masks).sum(dtype=np.int64))
            if self._reads_inside(site):
                data = _columns(containers, 0, count * at.cell_size)
                self._read_cells(site, data.reshape(-1, at.cell_size))

    def _reads_inside(self, site: Site) -> bool:
        return not self._worth_reading.isdisjoint(site.children)

    def _read_blocks(self, site: Site, addresses: Array, first_cell: int) -> None:
        self.blocks[site] += len(addresses)
        at = self.layout[site]
        size = (at.alloc_size or 0) - first_cell
        for start in range(0, len(addresses) if self._reads_inside(site) else 0, _batch(size)):
            blocks = heap_blocks.read(addresses[start : start + _batch(size)] + first_cell, size)
            self._read_cells(site, blocks.reshape(-1, at.cell_size))

    def _read_values(self, site: Site, cells: Array) -> None:
        found: dict[Hashable, Array] = {}
        for place in site.children:
            if place in self._groups:
                group = self._groups[place]
                found[group] = found.get(group, False) | self._has_bits(place, cells)
        for group, flags in found.items():
            self.non_zero[site, group] += int(np.count_nonzero(flags))

    def _has_bits(self, place: Site, cells: Array) -> Array:
        assert isinstance(place.node, Place)
        at = self.layout[place]
        if place.word is None:
            scalars = _columns(cells, at.offset, at.container_size)
            return scalars.view(f"u{at.container_size}").astype(bool)
        bits, words = place.node.bits, cells.view(f"u{cells.shape[1]}")
        starts = [(at.first_bit or 0) + bits * cell for cell in range(place.word.node.cells)]
        masks = np.array([((1 << bits) - 1) << start for start in starts], words.dtype)
        return np.asarray(words & masks, bool)


def _batch(size: int) -> int:
    return max(_BATCH_BYTES // max(size, 1), 1)


def _columns(rows: Array, start: int, count: int) -> Array:
    return rows[:, start : start + count]


def _chunks(site: Site, heads: Array) -> Array:
    """The address of every chunk of some lists. Each chunk starts with that of the next."""
    found = [heads]
    while len(found[-1]) and len(found) * site.node.chunk_cells < site.node.cells:
        following = heap_blocks.read(found[-1], POINTER_BYTES).view(np.int64)
        found.append(following[following != 0])
    return np.concatenate(found)
