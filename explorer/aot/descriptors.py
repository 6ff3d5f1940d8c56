"""The memref descriptor of a NumPy array or view."""

from __future__ import annotations

import ctypes
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from explorer.display import Displayable
from explorer.errors import ArgumentError
from explorer.kernels.arguments import array_of
from explorer.layouts import buffer_bounds
from explorer.runtime.memory import Array
from explorer.typeir import Scalar, scalar_of_numpy


@dataclass(frozen=True, repr=False, eq=False)
class Descriptor(Displayable):
    """Element (i, j) is `aligned[offset + i * strides[0] + j * strides[1]]`, counted in elements.

    `extent` is the number of elements in the buffer at `aligned`. A descriptor keeps its `array`
    alive, and ctypes passes it as a pointer to its bytes.
    """

    array: Array
    dtype: Scalar
    allocated: int
    aligned: int
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    extent: int

    def __bytes__(self) -> bytes:
        words = (self.allocated, self.aligned, self.offset, *self.sizes, *self.strides)
        return struct.pack(f"=2Q{len(words) - 2}q", *words)

    @cached_property
    def _as_parameter_(self) -> Any:
        return (ctypes.c_int64 * (3 + 2 * len(self.sizes))).from_buffer_copy(bytes(self))


def memref(array: Any) -> Descriptor:
    """The descriptor of an array or a view. Its offset counts from the start of what it views."""
    array = array_of(array, "`memref`")
    if (dtype := scalar_of_numpy(array.dtype)) is None:
        raise ArgumentError(
            f"a memref cannot hold {array.dtype}",
            help="convert it to an integer or float type in this machine's byte order",
        )
    width = dtype.width
    if any(step % width for step, size in zip(array.strides, array.shape, strict=True) if size > 1):
        raise ArgumentError(
            f"a memref's strides count elements, and {array.strides} are not multiples of {width}",
            help="pass a copy",
        )
    first = array.ctypes.data
    low, high = buffer_bounds(array)
    # A member of a record may start part of an element into its buffer.
    offset = (first - low) // width
    aligned = first - offset * width
    strides = tuple(step // width for step in array.strides)
    extent = (high - aligned) // width
    return Descriptor(array, dtype, low, aligned, offset, array.shape, strides, extent)
