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
from explorer.fields import Storage, heap_blocks
from explorer.layouts import POINTER_BYTES

_HEADER = struct.Struct("=4Q")


def values_of(storage: Storage) -> tuple[bytes, int]:
    """A storage's values and active cells, and the number of its blocks."""
    layout, memory = storage.layout, storage.memory
    slots = heap_blocks.slots_in_blocks(layout)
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
    allocate = heap_blocks.allocator()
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
