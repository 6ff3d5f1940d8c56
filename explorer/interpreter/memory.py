"""Bytes for the interpreter, in blocks. Every address is checked before it is used.

The IR gives an address as a base and an offset, and has no arithmetic on bases. So a base must be
one that was handed out, and the bytes at the offset must lie inside its block.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import BoundsError, counted
from explorer.interpreter.journal import Journal
from explorer.ir import PTR
from explorer.trees import Site
from explorer.typeir import Scalar

Array = np.ndarray[Any, Any]
# What one run may allocate. Past this, `allocate` and `scratch` give null, as they do natively.
MOST_ALLOCATED = 1 << 30
_CODES = dict(
    zip("u1 i8 u8 i16 u16 i32 u32 i64 u64 f16 f32 f64".split(), "?bBhHiIqQefd", strict=True)
)


class WildAddress(BoundsError):
    """An op reached for bytes that are not in the block which its address came from."""


class Block(NamedTuple):
    """A tree's buffer, a block of its heap, an array, or scratch memory.

    Offsets count from `base`, which is byte `lead` of `data`: an array's strides may be negative.
    A block of a tree belongs to the node `site`, and unless that is the root, its address is kept
    in the block `parent`, at the offset `slot`.
    """

    name: str
    base: int
    data: Any
    lead: int = 0
    tree: int | None = None
    site: Site | None = None
    parent: Block | None = None
    slot: int = 0

    @property
    def bytes(self) -> Array:
        return np.frombuffer(self.data, np.uint8)


def bytes_at(address: int, size: int, owner: object) -> Any:
    """Bytes that exist already. They keep their `owner` alive."""
    data: Any = (ctypes.c_char * size).from_address(address)
    data.owner = owner
    return data


def new_block(name: str, size: int, **facts: Any) -> Block:
    # NumPy's zeros cost nothing until they are touched. Words keep them aligned.
    words = np.zeros(size // 8 + 1, np.uint64)
    address = words.ctypes.data
    return Block(name, address, bytes_at(address, size, words), **facts)


@cache
def _format(type: Scalar, lanes: int) -> struct.Struct:
    return struct.Struct(f"={lanes}{'Q' if type is PTR else _CODES[type.name]}")


class Memory:
    """The blocks that a program may touch, by their bases."""

    def __init__(self) -> None:
        self.blocks: dict[int, Block] = {}
        self.journal = Journal()
        self.allocated = 0

    def add(self, block: Block) -> int:
        self.blocks[block.base] = block
        return block.base

    def allocate(self, name: str, size: int, **facts: Any) -> int:
        """The base of a new block of zeros, or null. It is never freed, so never becomes wild."""
        if not 0 <= size <= MOST_ALLOCATED - self.allocated:
            return 0
        self.allocated += size
        return self.add(new_block(name, size, **facts))

    def find(self, base: int, offset: int, size: int) -> tuple[Any, int]:
        """The data that holds some bytes, and where in it they start."""
        block = self.blocks.get(base) if isinstance(base, int) else None
        if block is None:
            what = "null" if base == 0 else "not that of a tree, an array or a block"
            raise WildAddress(f"this access is wild: its base address is {what}")
        start = block.lead + offset
        if size < 0 or start < 0 or start + size > len(block.data):
            raise WildAddress(
                f"this access is wild: it is of {counted(size, 'byte')} at offset {offset:,} of "
                f"{block.name}, which has {counted(len(block.data), 'byte')}",
                help="check the index before the access, and the arithmetic of the offset",
            )
        return block.data, start

    def load(self, base: int, offset: int, type: Scalar, lanes: int = 1) -> Any:
        """A number, or a tuple of those that lie side by side."""
        format = _format(type, lanes)
        numbers = format.unpack_from(*self.find(base, offset, format.size))
        if type.bits == 1:
            numbers = tuple(map(int, numbers))
        return numbers if lanes > 1 else numbers[0]

    def store(self, base: int, offset: int, type: Scalar, value: Any) -> None:
        numbers: Sequence[Any] = value if isinstance(value, tuple) else (value,)
        format = _format(type, len(numbers))
        data, start = self.find(base, offset, format.size)
        self.journal.set(data, slice(start, start + format.size), format.pack(*numbers))

    def zero(self, base: int, offset: int, size: int) -> None:
        data, start = self.find(base, offset, size)
        self.journal.set(data, slice(start, start + size), bytes(size))
