"""The values of a tree as bytes that hold no address, so that any process can take them back.

First comes the tree's buffer. Then, parents first, comes each block of a pointer or dynamic node:
four 64-bit words (its node, its size, its parent's number and the offset in the parent of the slot
that points to it) and its bytes. The buffer is number 0. Every slot is saved as null.
"""

from __future__ import annotations

import ctypes
import struct
from collections import deque

import numpy as np

from explorer.errors import AllocationError, FormatError
from explorer.fields import Storage
from explorer.layouts import CHUNK_CELLS_OFFSET, LIST_HEAD_OFFSET, POINTER_BYTES, TreeLayout
from explorer.runtime.memory import Array
from explorer.runtime.native import native
from explorer.trees import Site

Slots = dict[int, Array]  # The offsets of addresses, by the node whose blocks they point to.
_HEADER = struct.Struct("=4Q")
_ALLOCATE = ctypes.CFUNCTYPE(
    ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p
)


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


def _slots_in_blocks(layout: TreeLayout) -> dict[int, Slots]:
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


def values_of(storage: Storage) -> tuple[bytes, int]:
    """A storage's values and active cells, and the number of its blocks."""
    layout, memory = storage.layout, storage.memory
    slots = _slots_in_blocks(layout)
    pieces: list[bytes | memoryview] = []
    waiting = deque([(0, memory.address, layout.size, b"")])
    number = -1
    while waiting:
        node, address, size, header = waiting.popleft()
        number += 1
        data = np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)
        if slots[node]:
            data = data.copy()
            words = data[: size - size % POINTER_BYTES].view(np.uint64)
        for child, offsets in slots[node].items():
            child_size = layout.nodes[child].alloc_size or 0
            for slot in offsets[words[offsets // POINTER_BYTES] != 0].tolist():
                link = _HEADER.pack(child, child_size, number, slot)
                waiting.append((child, int(words[slot // POINTER_BYTES]), child_size, link))
                words[slot // POINTER_BYTES] = 0
        pieces += [header, data.data]
    return b"".join(pieces), number


def restore(storage: Storage, data: bytes, blocks: int) -> None:
    """Fill a new storage with what `values_of` gave."""
    layout, memory = storage.layout, storage.memory
    misfit = FormatError("the saved values do not fit their tree")
    if len(data) < layout.size:
        raise misfit
    memory.buffer[:] = np.frombuffer(data, np.uint8, layout.size)
    allocate = _ALLOCATE(native().symbols["explorer_allocate"])
    made, position = [(memory.address, layout.size)], layout.size
    for _ in range(blocks):
        if position + _HEADER.size > len(data):
            raise misfit
        node, size, parent, slot = _HEADER.unpack_from(data, position)
        position += _HEADER.size + size
        is_known = node < len(layout.nodes) and layout.nodes[node].alloc_size == size
        has_slot = parent < len(made) and slot + POINTER_BYTES <= made[parent][1]
        if not is_known or not has_slot or position > len(data):
            raise misfit
        block = allocate(ctypes.addressof(memory.heap), node, size, made[parent][0] + slot)
        if not block:
            raise AllocationError("there is not enough memory for the module's saved values")
        ctypes.memmove(block, data[position - size : position], size)
        made.append((block, size))
    if position != len(data):
        raise misfit
