"""The blocks of pointer and dynamic nodes, reached from Python with no kernel to compile."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from explorer.backend.interface import Heap
from explorer.errors import AllocationError
from explorer.fields.components import Leaf
from explorer.fields.storage import Storage
from explorer.layouts import CHUNK_CELLS_OFFSET, LIST_HEAD_OFFSET, POINTER_BYTES, TreeLayout
from explorer.runtime.memory import Array, Memory
from explorer.runtime.native import native
from explorer.trees import Site

Slots = dict[int, Array]  # The offsets of addresses, by the node whose blocks they point to.
# What `explorer_allocate` charges for a block beyond its size: our header, and the C library's.
BLOCK_OVERHEAD = 32
_NEXT_FREE_OFFSET = -8
_ALLOCATE = ctypes.CFUNCTYPE(
    ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p
)
_COPY_BLOCKS = ctypes.CFUNCTYPE(
    ctypes.c_int64, ctypes.c_void_p, ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64
)
_MOST_SLOTS = 1 << 20  # Whose addresses are listed at a time.


def allocator() -> Callable[..., int | None]:
    """Takes a heap, a node's number, a size, and the address of an empty slot, which it fills."""
    return _ALLOCATE(native().symbols["explorer_allocate"])


def _view(address: int, count: int, type: str) -> Array:
    interface = {"data": (address, True), "shape": (count,), "typestr": type, "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def read(addresses: Array, size: int) -> Array:
    """A row of `size` bytes from each address, which is that of a word in a block."""
    low = int(addresses.min())
    if len(addresses) == 1:  # It may be far too large to copy.
        return _view(low, size, "|u1")[None]
    # This spans all that lies between the blocks too, but only their own words are read.
    count = -(-size // POINTER_BYTES)
    words = _view(low, (int(addresses.max()) - low) // POINTER_BYTES + count, "<u8")
    rows: Array = words[(addresses[:, None] - low) // POINTER_BYTES + np.arange(count)]
    return rows.view(np.uint8)[:, :size]


def count_waiting(memory: Memory, node: int) -> int:
    """How many blocks are on a node's free list."""
    # A kernel in another thread may be changing the list, so there is a limit.
    count, most = 0, memory.reserved // BLOCK_OVERHEAD
    block = memory.heap[Heap.FREE_LISTS + node]
    while block and count < most:
        count, block = count + 1, ctypes.c_int64.from_address(block + _NEXT_FREE_OFFSET).value
    return count


def _repeated(slots: Slots, start: int, count: int, step: int) -> Slots:
    """The slots of `count` cells that lie `step` bytes apart, given those of one."""
    return {n: (start + step * np.arange(count)[:, None] + at).ravel() for n, at in slots.items()}


def _slots_in_cell(layout: TreeLayout, site: Site) -> Slots:
    """Where one cell of a node keeps addresses."""
    slots: Slots = {}
    for child in site.children:
        at, cells = layout[child], child.node.cells
        if child.kind == "pointer":
            slots[child.id] = at.offset + (at.table_offset or 0) + POINTER_BYTES * np.arange(cells)
        elif child.kind == "dynamic":
            slots[child.id] = np.array([at.offset + LIST_HEAD_OFFSET])
        else:
            slots |= _repeated(_slots_in_cell(layout, child), at.offset, cells, at.cell_size)
    return slots


def slots_in_blocks(layout: TreeLayout) -> dict[int, Slots]:
    """The slots of the buffer, which is node 0's, and those of each kind of block."""
    found = {}
    for site in layout.tree.sites:
        at = layout[site]
        if site.kind in ("root", "pointer"):
            found[site.id] = _slots_in_cell(layout, site)
        elif site.kind == "dynamic":
            cells = ((at.alloc_size or 0) - CHUNK_CELLS_OFFSET) // max(at.cell_size, 1)
            inner = _repeated(_slots_in_cell(layout, site), CHUNK_CELLS_OFFSET, cells, at.cell_size)
            found[site.id] = {site.id: np.array([0])} | inner  # A chunk starts with the next.
    return found


def branch_bytes(storage: Storage, top: Site) -> Array:
    """The part of the buffer that one child of the root has."""
    at = storage.layout[top]
    return storage.memory.buffer[at.offset : at.offset + at.container_size]


def is_empty(leaf: Leaf) -> bool:
    """Whether a sparse place is sure to have no active cell."""
    assert leaf.site and leaf.storage
    return leaf.site.is_sparse and not branch_bytes(leaf.storage, leaf.site.path[0]).any()


def copy_branch(source: Storage, old: Site, target: Storage, new: Site) -> None:
    """Copy a child of one root to an equal, empty child of another that has the same rules."""
    branch_bytes(target, new)[:] = branch_bytes(source, old)
    if not new.has_blocks:
        return
    slots, memory = slots_in_blocks(target.layout), target.memory
    copy_blocks = _COPY_BLOCKS(native().symbols["explorer_copy_blocks"])
    on_root = {node: at for node, at in slots[0].items() if target.tree.sites[node].path[0] is new}
    # Blocks that have been copied, but whose slots still point at the blocks of the source.
    waiting = [(np.array([memory.address], np.int64), on_root)]
    while waiting:
        blocks, own = waiting.pop()
        for node, offsets in own.items():
            size, at_once = target.layout.nodes[node].alloc_size, 1 + _MOST_SLOTS // len(offsets)
            for first in range(0, len(blocks), at_once):
                addresses = (blocks[first : first + at_once, None] + offsets).ravel()
                made = copy_blocks(memory.heap, node, size, addresses.ctypes.data, len(addresses))
                if made < 0:
                    raise AllocationError("there is no memory left for a copy of the active cells")
                if made:
                    waiting.append((addresses[:made].copy(), slots[node]))
